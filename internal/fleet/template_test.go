package fleet

import (
	"strings"
	"testing"

	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAClassMayNotWriteAnAddressIntoMeta(t *testing.T) {
	class := func(key uint32, value string) Class {
		provision := &specs.MachineClassSpec_Provision{MetaValues: []*specs.MetaValue{{Key: key, Value: value}}}
		return Class{Name: "metal", spec: &specs.MachineClassSpec{AutoProvision: provision}}
	}
	assert.ErrorContains(t, class(0x0a, "addresses: [{address: 192.0.2.10/24}]").checkMetaValues(), "class metal gives every machine")
	assert.ErrorContains(t, class(0x0a, "hostnames: [{hostname: one}]").checkMetaValues(), "class metal gives every machine")
	assert.NoError(t, class(0x0a, "{addresses: [], resolvers: [{dnsServers: [192.0.2.53]}]}").checkMetaValues())
	assert.NoError(t, class(0x0c, "addresses: [some]").checkMetaValues())
}

func TestSetIDsFitEveryPlaceThatTheyGo(t *testing.T) {
	for _, cluster := range []string{"a", strings.Repeat("a", maxCluster-1), strings.Repeat("a", maxCluster)} {
		require.NoError(t, CheckClusterName(cluster))
		for _, group := range []string{"", "GPU_nodes.", strings.Repeat("x", 63)} {
			name := (&Cluster{name: cluster}).NewName(group)
			assert.LessOrEqual(t, len(name), maxSetID)
			assert.Regexp(t, "^"+cluster+"-[a-z0-9-]*[a-z0-9]$", name)
			assert.Regexp(t, ourRequest, name+"-abc123")
		}
	}
	assert.Error(t, CheckClusterName("Prod"))
	assert.NotEqual(t, LabelValue("a b"), LabelValue("a  b"))
}
