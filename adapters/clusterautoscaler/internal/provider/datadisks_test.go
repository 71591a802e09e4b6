package provider

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/fleet"
)

func TestAGroupWithADataDiskIsWarnedOfOnce(t *testing.T) {
	t.Parallel()
	f := start(t, smallGroup("plain", 0, 2), Group{Spec: fleet.Spec{Group: "keepers", Class: "storage"}, Max: 2})
	f.AddClassWithDataDisk("storage")
	for range 2 {
		_, err := f.provider.Refresh(t.Context(), nil)
		require.NoError(t, err)
	}
	assert.Equal(t, 1, strings.Count(f.Logged(), "has a data disk"))
	assert.Contains(t, f.Logged(), "group=keepers class=storage")
}
