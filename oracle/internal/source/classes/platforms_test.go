package classes_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
	"github.com/headroom-oracle/headroom/oracle/internal/platform/truenas"
	"github.com/headroom-oracle/headroom/oracle/internal/source/classes"
	"github.com/headroom-oracle/headroom/oracle/internal/source/declared"
)

var (
	onTrueNAS       = classes.Platforms{Default: truenas.Platform{}}
	onEveryPlatform = classes.Platforms{Default: truenas.Platform{}, ByProvider: map[string]platform.Platform{
		"proxmox": (&declared.Section{Provider: "proxmox"}).Platform(),
		"libvirt": (&declared.Section{Provider: "libvirt"}).Platform(),
		"vsphere": (&declared.Section{Provider: "vsphere"}).Platform(),
	}}
)

func TestOtherProvidersData(t *testing.T) {
	want := model.Shape{CPUs: 4, Memory: 8 * model.GiB, Disks: []model.Disk{{Size: 20 * model.GiB}, {Size: 5 * model.GiB}}}
	for provider, data := range map[string]string{
		"proxmox": "{cores: 2, sockets: 2, memory: 8192, disk_size: 20, additional_disks: [{disk_size: 5}]}",
		"libvirt": "{cores: 4, memory: 8192, disk_size: 20, additional_disks: [{size: 5, type: nvme}]}",
	} {
		shape, err := onEveryPlatform.Of(provider).ReadRequest(data)
		require.NoError(t, err)
		assert.Equal(t, want, shape)
	}
	for data, field := range map[string]string{"{cpu: 2}": "memory", "{cpus: 2, memory: 1}": "cpu", "{cpu: 2, memory: 1, disk_size: -1}": "disk_size"} {
		assert.Contains(t, onEveryPlatform.Of("vsphere").ReadClass(data).Problem, "above 0 at "+field+",")
	}
	assert.Contains(t, onEveryPlatform.Of("vsphere").ReadClass("{cpu: 2, memory: 8Gi}").Problem, "8Gi")
}

func FuzzProviderData(f *testing.F) {
	f.Add("cpus: 2\nmemory: 4096\nmin_memory: 1024\npool: a\ndataset_prefix: b/c\nadditional_disks: [{size: 5}]")
	f.Add(`{"cores": 2, "sockets": 9223372036854775807, "memory": 1, "additional_disks": [{"disk_size": 1}]}`)
	f.Fuzz(func(t *testing.T, data string) {
		if class := onEveryPlatform.FromSpec("c", provisioned(data)); class.Problem == "" {
			require.GreaterOrEqual(t, class.Shape.Memory, model.GiB)
		}
		for _, provider := range []string{"truenas", "proxmox"} {
			if shape, err := onEveryPlatform.Of(provider).ReadRequest(data); err == nil {
				require.Positive(t, shape.CPUs)
				require.Positive(t, shape.Memory)
			}
		}
	})
}

func FuzzClassFile(f *testing.F) {
	f.Add("metadata: {type: MachineClasses.omni.sidero.dev, id: a}\nspec: {autoprovision: {providerid: p, providerdata: 'cpus: 1'}}\n---\nmetadata: {id: b}\nspec: {matchlabels: ['a in (b)']}")
	path := filepath.Join(f.TempDir(), "classes.yaml")
	f.Fuzz(func(t *testing.T, text string) {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		loaded, err := onTrueNAS.LoadFiles(path)
		require.NotEqual(t, err != nil, len(loaded) > 0, "there are classes, or an error")
		for _, class := range loaded {
			require.True(t, class.Problem != "" || class.ReadyMade || class.Shape.Memory > 0)
		}
	})
}
