package fleet

import (
	"testing"

	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/stretchr/testify/assert"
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
