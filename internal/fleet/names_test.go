package fleet

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSetIDsFitEveryPlaceThatTheyGo(t *testing.T) {
	for _, cluster := range []string{"a", strings.Repeat("a", maxCluster-1), strings.Repeat("a", maxCluster)} {
		require.NoError(t, CheckClusterName(cluster))
		for _, group := range []string{"", "GPU_nodes.", strings.Repeat("x", 63)} {
			name := Names{cluster}.New(group)
			assert.LessOrEqual(t, len(name), maxSetID)
			assert.Regexp(t, "^"+cluster+"-[a-z0-9-]*[a-z0-9]$", name)
			assert.Regexp(t, ourRequest, name+"-abc123")
		}
	}
	assert.Error(t, CheckClusterName("Prod"))
	assert.NotEqual(t, LabelValue("a b"), LabelValue("a  b"))
}
