package nutanixsim

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// startLab has two hosts with 65 GiB for VMs, of which one has a GPU, and room for 500 GiB of disks.
func startLab(t *testing.T, change func(*Cluster)) *Prism {
	lab := Cluster{
		Name: "lab", Pool: 1000 * GiB, Containers: []Container{{Name: "vms", ReplicationFactor: 2}},
		Hosts: []Host{
			{Name: "a", Memory: 97 * GiB, System: 32 * GiB, Threads: 8, GPUs: []string{"T4"}},
			{Name: "b", Memory: 97 * GiB, System: 32 * GiB, Threads: 8},
		},
	}
	change(&lab)
	prism, err := Start(Config{Clusters: []Cluster{lab}})
	require.NoError(t, err)
	t.Cleanup(prism.Close)
	return prism
}

func class(memoryGiB int, more string) string {
	return fmt.Sprintf("{cpu: 1, cores: 2, memory_mb: %d, disk_gb: 100, cluster_name: lab, container_name: vms, %s}", memoryGiB*1024, more)
}

func TestHowManyVMsStart(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Cluster)
		class  string
		want   int
	}{
		"a VM needs its memory on one host": {func(*Cluster) {}, class(40, ""), 2},
		"HA keeps a host's worth free":      {func(c *Cluster) { c.ReservesForHA = true }, class(16, ""), 4},
		"a host in maintenance takes none":  {func(c *Cluster) { c.Hosts[0].InMaintenance = true }, class(16, ""), 4},
		"a GPU goes to one VM":              {func(*Cluster) {}, class(1, "gpu: [T4]"), 1},
		"a vGPU takes its card":             {func(c *Cluster) { c.VMs = []VM{{Host: "a", VGPU: "T4-2Q"}} }, class(1, "gpu: [T4]"), 0},
		"others migrate to make room": {func(c *Cluster) {
			c.VMs = []VM{{Host: "a", Memory: 30 * GiB}, {Host: "b", Memory: 30 * GiB}}
		}, class(60, ""), 1},
	} {
		prism, started := startLab(t, c.change), 0
		for started < 100 && prism.Build("request", c.class) == nil {
			started++
		}
		assert.Equal(t, c.want, started, name)
	}
}

func TestThinDisksAreNeverRefused(t *testing.T) {
	prism := startLab(t, func(*Cluster) {})
	require.NoError(t, prism.Build("first", class(1, "additional_disks: [{size: 400}]")))
	require.NoError(t, prism.Overfull(0))
	require.NoError(t, prism.Build("second", class(1, "")))
	assert.ErrorContains(t, prism.Overfull(0), "would hold 1228800 MiB")
}
