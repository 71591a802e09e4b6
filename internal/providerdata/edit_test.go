package providerdata

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAResizedClassHasTheNewSizeInEachDialect(t *testing.T) {
	for provider, data := range map[string]string{
		"proxmox":  `{cores: 2, sockets: 2, memory: 4096, disk_size: 40, storage_selector: 'name == "ssd"'}`,
		"vsphere":  "{cpu: 2, memory: 4096, disk_size: 40, datacenter: lab, resource_pool: main, datastore: ssd, template: talos}",
		"nutanix":  "{cpu: 2, cores: 2, memory_mb: 4096, disk_gb: 40, cluster_name: east, container_name: ssd}",
		"libvirt":  "{cores: 2, memory: 4096, disk_size: 40, storage_pool: ssd}",
		"kubevirt": "{cores: 2, memory: 4096, disk_size: 40}",
	} {
		t.Run(provider, func(t *testing.T) {
			read := Dialects()[provider]
			want, err := read(data)
			require.NoError(t, err)
			want.CPUs, want.Memory = 7, 9216

			resized, err := Resize(data, 7, 9<<30)
			require.NoError(t, err)
			got, err := read(resized)
			require.NoError(t, err)
			assert.Equal(t, want, got)
		})
	}
	_, err := Resize("{vcpus: 2, ram: 4096}", 7, 9<<30)
	assert.ErrorContains(t, err, "has no cpus and memory")
}

func TestAPinnedClassDiffersOnlyInItsNode(t *testing.T) {
	const data = `{node: "", cores: 2, sockets: 1, memory: 4096, disk_size: 40, storage_selector: 'name == "ssd"', pci_devices: [{mapping: gpu}]}`
	for _, node := range []string{"alpha", "007", "true", "null", "1e3"} {
		want, err := Proxmox(data)
		require.NoError(t, err)
		want.Node = node

		pinned, err := Pin(data, node)
		require.NoError(t, err)
		got, err := Proxmox(pinned)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, "gpu-pin-x", UnpinnedName(PinnedName("gpu-pin-x", node)))
	}
	_, err := Pin("", "alpha")
	assert.ErrorContains(t, err, "cannot be pinned")
}
