package ledger_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func withZvols(zvols ...model.Zvol) func(*bench) { return func(b *bench) { b.nas.Zvols = zvols } }

func withAVMOn(zvols ...string) func(*bench) {
	return func(b *bench) { b.nas.VMs = []model.VM{{Name: "off", State: model.VMStopped, Zvols: zvols}} }
}

func chargingAllThin(b *bench) { b.cfg.Hosts[0].ChargeAllThin = true }

func TestOnlySparseZvolsAreChargedAgain(t *testing.T) {
	b := newBench(t, withAVMOn("tank/thick", "tank/sparse"),
		withZvols(thick("tank/thick", 500*model.GiB), model.Zvol{Name: "tank/sparse", Size: 100 * model.GiB, Written: 30 * model.GiB}))
	assert.Equal(t, thick("", 100*model.GiB).Reserved-30*model.GiB, b.budget().Pools[0].VMs)
}

func (b *bench) thinWarnings() []string {
	return slices.DeleteFunc(b.budget().Warnings, func(warning string) bool { return !strings.Contains(warning, "grow") })
}

func TestAThinVolumeOfNoVMIsNamedAndNotCharged(t *testing.T) {
	b := newBench(t, withZvols(model.Zvol{Name: "tank/iscsi", Size: 10 * model.TiB}))
	assert.Equal(t, 10, b.fits())
	assert.Zero(t, b.budget().Pools[0].VMs)
	warnings := b.thinWarnings()
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "pool tank has 2 TiB left")
	assert.Contains(t, warnings[0], "tank/iscsi (10.2 TiB)")
}

func TestVolumesThatCannotOutgrowTheirPoolGetNoWarning(t *testing.T) {
	// TrueNAS 26 reserves a thick zvol's size without its metadata, which does not make it thin.
	thickOn26 := model.Zvol{Name: "tank/thick", Size: 500 * model.TiB, Reserved: 500 * model.TiB}
	b := newBench(t, withZvols(model.Zvol{Name: "tank/iscsi", Size: model.TiB}, thickOn26, model.Zvol{Name: "tank2/backup", Size: 10 * model.TiB}))
	assert.Empty(t, b.thinWarnings())
}

func TestGrowthThatCostsAMachineIsNamed(t *testing.T) {
	zvols := withZvols(model.Zvol{Name: "tank/iscsi", Size: 10 * model.TiB})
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

	harmless := newBench(t, available(100*model.GiB), chargingAllThin, withZvols(model.Zvol{Name: "tank/tiny", Size: model.GiB}))
	assert.Equal(t, model.LimitDisk, harmless.fit("small").LimitedBy)
	assert.NotContains(t, harmless.fit("small").Reason, "tank/tiny")
}

func TestAReasonNamesTheLargestVolumesUnderItsQuota(t *testing.T) {
	b := newBench(t, chargingAllThin, func(b *bench) {
		b.nas.Datasets = append(b.nas.Datasets, model.Dataset{Name: "tank/k8s", Available: 100 * model.GiB, HasQuota: true})
		b.nas.Zvols = []model.Zvol{{Name: "tank/k8s-other", Size: 500 * model.GiB}}
		for i := range model.Bytes(5) {
			b.nas.Zvols = append(b.nas.Zvols, model.Zvol{Name: fmt.Sprintf("tank/k8s/v%d", int(i)), Size: (i + 1) * 10 * model.GiB})
		}
	})
	fit := b.fitOf(model.Shape{CPUs: 1, Memory: model.GiB, Disks: []model.Disk{{Prefix: "k8s", Size: 20 * model.GiB}}})
	assert.Regexp(t, `growth of tank/k8s/v4 \S+ GiB\), tank/k8s/v3 \S+ GiB\), tank/k8s/v2 \S+ GiB\) and 2 more`, fit.Reason)
}

func TestAZvolThatOmniOrderedIsChargedBeforeItsVMExists(t *testing.T) {
	b := newBench(t, withZvols(model.Zvol{Name: "tank/omni-vms/w-1", Size: 40 * model.GiB}, model.Zvol{Name: "tank/backup/w-1", Size: 40 * model.GiB}))
	assert.Zero(t, b.budget().Pools[0].VMs)

	b.omni.Sets, b.omni.Requests = []model.Set{setOf("w", 1)}, []model.MachineRequest{requestOf("w", "w-1")}
	b.readOmni()
	pool := b.budget().Pools[0]
	assert.Equal(t, thick("", 40*model.GiB).Reserved, pool.VMs)
	assert.Zero(t, pool.Pending)
}
