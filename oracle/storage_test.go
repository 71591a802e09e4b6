package oracle

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/sim/providersim"
)

// The simulated provider and host are the judge: a class fits if, and only if, they build a machine of it.
func TestAClassFitsOnlyIfItCanBeBuilt(t *testing.T) {
	t.Parallel()
	host := nassim.Config{
		Cores:    300,
		Datasets: []nassim.Dataset{{Name: "tank/k8s"}, {Name: "tank/replica", ReadOnly: true}, {Name: "tank/vault", Locked: true}},
		Zvols:    []nassim.Zvol{{Name: "tank/iscsi", Size: 100 * nassim.TiB, Sparse: true}},
	}
	settings := []string{
		"", "cpus: 255", "cpus: 256", "boot_method: UEFI", "boot_method: BIOS", "architecture: x86_64", "encrypted: true", "encrypted: maybe",
		"extensions: [siderolabs/zfs]", "extensions: siderolabs/zfs", "network_interface: br0", "network_interface: br7",
		"additional_nics: [{network_interface: eno1}]", "additional_nics: [{network_interface: eno2}]", "additional_nics: [{network_interface: eno1, mtu: 1}]",
		"advertised_subnets: 10.0.0.0/8", "advertised_subnets: lan",
		"dataset_prefix: new", "dataset_prefix: k8s/new", "dataset_prefix: new/deeper", "dataset_prefix: replica", "dataset_prefix: vault/a",
		"dataset_prefix: iscsi", "dataset_prefix: iscsi/a", "dataset_prefix: ix-apps", "dataset_prefix: ix-applications",
		"additional_disks: [{size: 5, dataset_prefix: new/data}]", "dataset_prefix: new, additional_disks: [{size: 5, dataset_prefix: new/data}]",
		"additional_disks: [{size: 5, dataset_prefix: k8s/}]", "additional_disks: [{size: 5, filesystem: btrfs}]",
		"storage_disk_size: 5, additional_disks: [{size: 5, name: longhorn}]",
	}
	classes := map[string]string{}
	for i, setting := range settings {
		classes[fmt.Sprint("c", i)] = "{pool: tank, " + setting + "}"
	}
	server := watchNAS(t, startNAS(t, host), "", classes)
	require.Eventually(t, func() bool { return !server.service.Capacity("").Hosts[0].Stale }, patience, time.Millisecond)

	built := 0
	for name, data := range classes {
		fit := server.fit(t, name)
		err := providersim.Builder{NAS: startNAS(t, host)}.Build("request", data)
		assert.Equal(t, err == nil, fit.Fits > 0, "%s\noracle: %s\nprovider: %v", data, fit.Reason, err)
		if err == nil {
			built++
		}
	}
	assert.Equal(t, 11, built)
}

func TestAQuotaWhereAClassBuildsIsReadAfreshOnALargeHost(t *testing.T) {
	t.Parallel()
	host := nassim.Config{Datasets: []nassim.Dataset{{Name: "tank/k8s", Quota: 200 * nassim.GiB}}}
	for i := range 150 {
		host.Datasets = append(host.Datasets, nassim.Dataset{Name: fmt.Sprint("tank/home/u", i)})
	}
	nas := startNAS(t, host)
	server := watchNAS(t, nas, "", map[string]string{"small": "{pool: tank, dataset_prefix: k8s}"})
	server.awaitFits(t, "small", 4)

	require.NoError(t, nas.Write("tank/k8s", 100*nassim.GiB))
	require.NoError(t, nas.CreateVM(nassim.VM{Name: "cue", Memory: nassim.GiB}))
	server.awaitFits(t, "small", 2)
	assert.Equal(t, 1, nas.Traffic().DatasetWalks)
}
