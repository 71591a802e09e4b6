package providerdata

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVSphereMachine(t *testing.T) {
	machine, err := VSphere(`{cpu: 2, memory: 4096, disk_size: 20, datacenter: lab, resource_pool: ./main/Resources/,
		datastore: san, template: talos/, pci_devices: [{label: gpu}]}`)
	require.NoError(t, err)
	assert.Equal(t, Machine{
		CPUs: 2, Memory: 4096, Disks: []Volume{{Size: 20, Storage: "san"}}, Group: "lab/main/Resources", Template: "./talos", Devices: []string{"gpu"},
	}, machine)
}

func TestVSphereRefusalsAndDoubts(t *testing.T) {
	const sized, placed = "cpu: 2, memory: 4096, disk_size: 20, datastore: san, ", "datacenter: lab, resource_pool: Resources, "
	for data, want := range map[string]string{
		"datacenter: lab, template: t":          "both datacenter and resource_pool",
		"resource_pool: Resources, template: t": "both datacenter and resource_pool",
		placed:                                  "either a template, or",
		placed + "template: t, library_item: i": "either a template, or",
		placed + "library_item: i":              "only one of content_library and library_item",
		placed + "template: t, pci_devices: [{label: a, address: b}]": "either a label or an address",
	} {
		machine, err := VSphere("{" + sized + data + "}")
		require.NoError(t, err)
		assert.Contains(t, machine.Refusal, want)
	}
	for data, want := range map[string]string{
		"content_library: l, library_item: i":      "only disk_size is counted",
		"template: t, pci_devices: [{address: b}]": "name it by a label",
	} {
		machine, err := VSphere("{" + sized + placed + data + "}")
		require.NoError(t, err)
		assert.Empty(t, machine.Refusal)
		require.Len(t, machine.Doubts, 1)
		assert.Contains(t, machine.Doubts[0], want)
	}
}
