package ledger

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func withZvols(zvols ...Zvol) func(*bench) { return func(b *bench) { b.nas.Zvols = zvols } }

func withAVMOn(zvols ...string) func(*bench) {
	return func(b *bench) { b.nas.VMs = []VM{{Name: "off", State: VMStopped, Zvols: zvols}} }
}

func chargingAllThin(b *bench) { b.cfg.Hosts[0].ChargeAllThin = true }

func TestOnlySparseZvolsAreChargedAgain(t *testing.T) {
	b := newBench(t, withAVMOn("tank/thick", "tank/sparse"),
		withZvols(thick("tank/thick", 500*GiB), Zvol{Name: "tank/sparse", Size: 100 * GiB, Written: 30 * GiB}))
	assert.Equal(t, thick("", 100*GiB).Reserved-30*GiB, b.budget().Pools[0].VMs)
}

func TestAThinVolumeOfNoVMIsNamedAndNotCharged(t *testing.T) {
	b := newBench(t, withZvols(Zvol{Name: "tank/iscsi", Size: 10 * TiB}))
	assert.Equal(t, 10, b.fits())
	assert.Zero(t, b.budget().Pools[0].VMs)
	warnings := b.hosts["nas"].thinWarnings()
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "pool tank has 2 TiB left")
	assert.Contains(t, warnings[0], "tank/iscsi (10.2 TiB)")
	assert.Contains(t, b.budget().Warnings, warnings[0])
}

func TestVolumesThatCannotOutgrowTheirPoolGetNoWarning(t *testing.T) {
	// TrueNAS 26 reserves a thick zvol's size without its metadata, which does not make it thin.
	thickOn26 := Zvol{Name: "tank/thick", Size: 500 * TiB, Reserved: 500 * TiB}
	b := newBench(t, withZvols(Zvol{Name: "tank/iscsi", Size: TiB}, thickOn26, Zvol{Name: "tank2/backup", Size: 10 * TiB}))
	assert.Empty(t, b.hosts["nas"].thinWarnings())
}

func TestGrowthThatCostsAMachineIsNamed(t *testing.T) {
	zvols := withZvols(Zvol{Name: "tank/iscsi", Size: 10 * TiB})
	for advice, b := range map[string]*bench{
		"set disk.thin to vms": newBench(t, zvols, chargingAllThin),
		"remove a volume":      newBench(t, zvols, withAVMOn("tank/iscsi")),
	} {
		fit := b.fit("small")
		assert.Zero(t, fit.Fits)
		assert.Contains(t, fit.Reason, "the growth of tank/iscsi (10.2 TiB)")
		assert.Contains(t, fit.Reason, advice)
		assert.Contains(t, b.budget().Warnings, "pool tank is short only because 10.2 TiB is kept for the growth of tank/iscsi (10.2 TiB)")
	}

	harmless := newBench(t, available(100*GiB), chargingAllThin, withZvols(Zvol{Name: "tank/tiny", Size: GiB}))
	assert.Equal(t, LimitDisk, harmless.fit("small").LimitedBy)
	assert.NotContains(t, harmless.fit("small").Reason, "tank/tiny")
}

func TestAReasonNamesTheLargestVolumesUnderItsQuota(t *testing.T) {
	b := newBench(t, chargingAllThin, func(b *bench) {
		b.nas.Datasets = append(b.nas.Datasets, Dataset{Name: "tank/k8s", Available: 100 * GiB, HasQuota: true})
		b.nas.Zvols = []Zvol{{Name: "tank/k8s-other", Size: 500 * GiB}}
		for i := range Bytes(5) {
			b.nas.Zvols = append(b.nas.Zvols, Zvol{Name: fmt.Sprintf("tank/k8s/v%d", int(i)), Size: (i + 1) * 10 * GiB})
		}
	})
	fit := b.fitOf(Shape{CPUs: 1, Memory: GiB, Disks: []Disk{{Prefix: "k8s", Size: 20 * GiB}}})
	assert.Regexp(t, `growth of tank/k8s/v4 \S+ GiB\), tank/k8s/v3 \S+ GiB\), tank/k8s/v2 \S+ GiB\) and 2 more`, fit.Reason)
}

func TestAZvolThatOmniOrderedIsChargedBeforeItsVMExists(t *testing.T) {
	b := newBench(t, withZvols(Zvol{Name: "tank/omni-vms/w-1", Size: 40 * GiB}, Zvol{Name: "tank/backup/w-1", Size: 40 * GiB}))
	assert.Zero(t, b.budget().Pools[0].VMs)

	b.omni.Sets, b.omni.Requests = []Set{setOf("w", 1)}, []MachineRequest{requestOf("w", "w-1")}
	b.readOmni()
	pool := b.budget().Pools[0]
	assert.Equal(t, thick("", 40*GiB).Reserved, pool.VMs)
	assert.Zero(t, pool.Pending)
}
