package nutanix_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source/nutanix"
	"github.com/headroom-oracle/headroom/oracle/internal/source/remote"
)

const reserve = "memory: {systemReserve: 36Gi}"

func load(t *testing.T, login, policy string) (config.Config, error) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"key": "\ufeffs3cret\r\n", "reply": `{"apiKey": "s3cret"}`,
		"headroom.yaml": "hosts: [{name: pc, providerID: nutanix-pc, nutanix: {url: pc.lan, " + login + "}, " + policy + "}]",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return config.Load(filepath.Join(dir, "headroom.yaml"), func(string) string { return "" })
}

func TestLogins(t *testing.T) {
	for login, want := range map[string]remote.Login{
		"apiKeyFile: key":                     {Secret: "s3cret"},
		"username: viewer, passwordFile: key": {User: "viewer", Secret: "s3cret"},
	} {
		cfg, err := load(t, login, reserve)
		require.NoError(t, err)
		host := cfg.Sources["pc"].(remote.Host)
		assert.Equal(t, want, host.Login)
		assert.Equal(t, "https://pc.lan:9440", host.Origin)
		assert.Zero(t, cfg.Ledger.Hosts[0].ARCFloor)
	}
}

func TestMistakes(t *testing.T) {
	for _, c := range []struct{ login, policy, want string }{
		{"apiKeyFile: key", "", "needs memory.systemReserve"},
		{"", reserve, "nutanix.apiKeyFile: is missing"},
		{"apiKeyFile: reply", reserve, "put only the key in the file"},
		{"apiKeyFile: key, username: viewer", reserve, "has both apiKeyFile and a user"},
		{"username: viewer", reserve, "nutanix.passwordFile: is missing"},
		{"passwordFile: key", reserve, "nutanix.username: is missing"},
	} {
		_, err := load(t, c.login, c.policy)
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestClass(t *testing.T) {
	class := new(nutanix.Section).Platform().ReadClass("{cpu: 2, cores: 3, memory_mb: 4096, disk_gb: 20, " +
		"cluster_name: lab, container_name: vms, additional_disks: [{size: 1}], gpu: [T4, T4]}")
	assert.Equal(t, model.Class{Shape: model.Shape{
		CPUs: 6, Memory: 4 * model.GiB, Disks: []model.Disk{{Pool: "vms", Size: 20 * model.GiB}, {Pool: "vms", Size: model.GiB}},
		Siting: model.Siting{Group: "lab", Devices: []string{"T4", "T4"}},
	}}, class)
}

func TestClassesThatCannotBeBuiltOrCounted(t *testing.T) {
	const place = "cluster_name: lab, container_name: vms, "
	for data, want := range map[string]string{
		"container_name: vms, memory_mb: 512, disk_gb: 5":            "set cluster_name or cluster_uuid",
		"cluster_name: lab, memory_mb: 512, disk_gb: 5":              "has no container_name or container_uuid",
		place + "memory_mb: 511, disk_gb: 5":                         "memory_mb under 512",
		place + "memory_mb: 512, disk_gb: 4":                         "disk_gb under 5",
		place + "memory_mb: 512, disk_gb: 5, gpus: [{device_id: 1}]": "list the GPUs' names under gpu",
	} {
		assert.Contains(t, new(nutanix.Section).Platform().ReadClass("{cpu: 1, cores: 1, "+data+"}").Problem, want)
	}
}
