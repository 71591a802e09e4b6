package nassim_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
)

// roundHost leaves guests 0.9 × 1000 MiB that are free and 20 GiB of ARC above its minimum.
func roundHost(vms ...nassim.VM) nassim.Config {
	return nassim.Config{Memory: 24*GiB + 1000*MiB, SystemUse: 2 * GiB, KeptFree: 1000 * MiB, ARCMin: 2 * GiB, VMs: vms}
}

const roundRoom = 20*GiB + 900*MiB

// regrownARC is where a round host's cache stops growing, with a 32nd of its size still free.
const regrownARC = 22 * GiB * 32 / 33

// The figures are worked out from arc_set_sys_free: at 64 GiB, 2 GiB and 7.5 watermarks of 32 MiB.
func TestZFSKeepsAbout1In32OfRAMFree(t *testing.T) {
	for memory, kept := range map[int64]int64{16 * GiB: 632 * MiB, 64 * GiB: 2288 * MiB, 256 * GiB: 8672 * MiB, 16 * nassim.TiB: 512*GiB + 1920*MiB} {
		require.Equal(t, memory-2*GiB-kept, start(t, nassim.Config{Memory: memory}).ARC())
	}
}

func TestStartGate(t *testing.T) {
	nas := start(t, roundHost(nassim.VM{Name: "over", Memory: roundRoom + MiB}, nassim.VM{Name: "exact", Memory: roundRoom}))
	require.Equal(t, strconv.Itoa(roundRoom), login(t, nas).result("vm.get_available_memory", `[]`))
	require.EqualError(t, nas.StartVM("over"), "[ENOMEM] Cannot guarantee memory for guest over")
	require.NoError(t, nas.StartVM("exact"))
	require.Len(t, nas.Refusals(), 1)
	require.ErrorIs(t, nas.Refusals()[0].Err, nassim.ENOMEM)
}

func TestUntouchedPagesLetABurstExhaustTheHostLater(t *testing.T) {
	nas := start(t, roundHost())
	for i := range 4 {
		require.NoError(t, nas.CreateVM(nassim.VM{Name: fmt.Sprint("vm", i), Memory: 8 * GiB, State: nassim.Running}))
	}
	require.EqualValues(t, 22*GiB-4*(512+64)*MiB, nas.ARC())
	require.False(t, nas.RanOutOfMemory())

	nas.TouchAll()
	require.True(t, nas.RanOutOfMemory())
	require.ErrorIs(t, nas.CreateVM(nassim.VM{Name: "late", Memory: GiB, State: nassim.Running}), nassim.ENOMEM)

	for _, vm := range nas.VMs() {
		require.NoError(t, nas.DeleteVM(vm.Name))
	}
	require.InDelta(t, regrownARC, nas.ARC(), MiB)
	require.EqualValues(t, 2*GiB, nas.LowestARC())
}

func TestABalloonIsAdmittedAtItsMinimumAndThenHeldBack(t *testing.T) {
	nas := start(t, roundHost(nassim.VM{Name: "balloon", Memory: 30 * GiB, MinMemory: 2 * GiB}))
	require.NoError(t, nas.StartVM("balloon"))
	c := login(t, nas)
	require.Equal(t, "0", c.result("vm.get_available_memory", `[]`))
	require.Equal(t, strconv.Itoa(roundRoom-(512+64)*MiB), c.result("vm.get_available_memory", `[true]`))
}

func TestOvercommitLowersTheARCUntilTheVMStops(t *testing.T) {
	cfg := roundHost(nassim.VM{Name: "big", Memory: roundRoom + 10*GiB})
	cfg.ARCMax = 22 * GiB
	nas := start(t, cfg)
	require.NoError(t, nas.StartVMOvercommitted("big"))
	require.EqualValues(t, 12*GiB, nas.ARC())
	require.NoError(t, nas.StopVM("big"))
	require.InDelta(t, regrownARC, nas.ARC(), MiB)
}

func TestAppsAndSuspendedVMsSqueezeTheARC(t *testing.T) {
	nas := start(t, roundHost(nassim.VM{Name: "a", Memory: 4 * GiB, State: nassim.Running}))
	require.NoError(t, nas.Touch("a", 3*GiB))
	require.NoError(t, nas.SuspendVM("a"))
	nas.SetAppMemory(5 * GiB)
	require.EqualValues(t, 14*GiB-64*MiB, nas.ARC())
	require.NoError(t, nas.ResumeVM("a"))
}

func reservation(t *testing.T, release nassim.Release, vdev nassim.Vdev, size int64) int64 {
	t.Helper()
	return start(t, nassim.Config{
		Release: release,
		Pools:   []nassim.Pool{{Name: "tank", Size: nassim.TiB, Vdevs: []nassim.Vdev{{Layout: nassim.Mirror}, vdev}}},
		Zvols:   []nassim.Zvol{{Name: "tank/z", Size: size}},
	}).Zvols()[0].Reserved
}

func TestReservations(t *testing.T) {
	const size = 256 * GiB
	require.EqualValues(t, 279179165696, reservation(t, nassim.Release2510, nassim.Vdev{Layout: nassim.RAIDZ1}, size), "as on a real host")
	require.EqualValues(t, size, reservation(t, nassim.Release26, nassim.Vdev{Layout: nassim.RAIDZ1, Width: 5}, size))
	for vdev, ratio := range map[nassim.Vdev]float64{
		{Layout: nassim.Mirror}:            1.016,
		{Layout: nassim.RAIDZ2, Width: 8}:  1.082,
		{Layout: nassim.RAIDZ1, Width: 4}:  1.107,
		{Layout: nassim.RAIDZ2, Width: 10}: 1.159,
		{Layout: nassim.RAIDZ1, Width: 5}:  1.216,
		{Layout: nassim.RAIDZ2, Width: 5}:  1.349,
		{Layout: nassim.RAIDZ3, Width: 11}: 1.470,
	} {
		require.InDelta(t, ratio, float64(reservation(t, nassim.Release2510, vdev, size))/size, 0.001, "%+v", vdev)
	}
}

func TestARealPoolTakes62DisksOf40GiB(t *testing.T) {
	nas := start(t, nassim.Config{Pools: []nassim.Pool{{Name: "tank", Size: 2739396052608, Vdevs: []nassim.Vdev{{Layout: nassim.RAIDZ1}}}}})
	for i := range 70 {
		_ = nas.CreateZvol(nassim.Zvol{Name: fmt.Sprint("tank/", i), Size: 40 * GiB})
	}
	require.Len(t, nas.Zvols(), 62)
	require.NoError(t, nas.FillZvols())
}

func TestZvolRefusals(t *testing.T) {
	nas := start(t, nassim.Config{
		Pools: []nassim.Pool{
			{Name: "tank", Size: 1000 * GiB},
			{Name: "wide", Size: 100 * GiB, Vdevs: []nassim.Vdev{{Layout: nassim.RAIDZ2, Width: 5}}},
		},
		Datasets: []nassim.Dataset{
			{Name: "tank/quota", Quota: 100 * GiB}, {Name: "tank/quota/child"},
			{Name: "tank/ref", RefQuota: 50 * GiB},
			{Name: "tank/vault", Locked: true}, {Name: "tank/vault/child"},
		},
	})
	create := func(name string, size int64) error { return nas.CreateZvol(nassim.Zvol{Name: name, Size: size * GiB}) }

	require.ErrorContains(t, create("tank/quota/child/z", 81), "more than 80%")
	require.NoError(t, create("tank/quota/child/z", 80))
	require.ErrorContains(t, create("tank/quota/child/z", 1), "already exists")
	require.ErrorContains(t, nas.CreateZvol(nassim.Zvol{Name: "tank/quota/s", Size: 20 * GiB, Sparse: true}), "more than 80%")

	require.ErrorContains(t, create("tank/ref/z", 41), "more than 80%")
	for i := range 3 {
		require.NoError(t, create(fmt.Sprint("tank/ref/", i), 40), "refquota does not limit children")
	}

	require.ErrorIs(t, create("wide/z", 80), nassim.ENOSPC, "the reservation with parity is above 100 GiB")
	require.ErrorContains(t, create("tank/missing/z", 1), "does not exist")
	require.ErrorContains(t, create("tank/vault/child/z", 1), "must be unlocked")
	require.NoError(t, nas.UpdateDataset(nassim.Dataset{Name: "tank/vault"}))
	require.NoError(t, create("tank/vault/child/z", 1))
	require.NoError(t, nas.SetPoolHealth("tank", nassim.Faulted))
	require.ErrorContains(t, create("tank/z", 1), "FAULTED")
}

func TestSparseZvolsCanOutgrowThePool(t *testing.T) {
	nas := start(t, nassim.Config{Pools: []nassim.Pool{{Name: "tank", Size: 100 * GiB}}})
	for _, name := range []string{"tank/a", "tank/b"} {
		require.NoError(t, nas.CreateZvol(nassim.Zvol{Name: name, Size: 70 * GiB, Sparse: true}))
	}
	require.ErrorIs(t, nas.FillZvols(), nassim.ENOSPC)
}

func TestDeletedDataIsFreedLater(t *testing.T) {
	for delay, available := range map[time.Duration]int64{time.Hour: 90 * GiB, time.Millisecond: 100 * GiB} {
		nas := start(t, nassim.Config{
			FreeDelay: delay,
			Pools:     []nassim.Pool{{Name: "tank", Size: 100 * GiB}},
			Zvols:     []nassim.Zvol{{Name: "tank/z", Size: 40 * GiB, Written: 10 * GiB}},
			VMs:       []nassim.VM{{Name: "a", Memory: GiB, State: nassim.Running, Disks: []string{"tank/z"}}},
		})
		require.ErrorIs(t, nas.DeleteDataset("tank/z"), nassim.EBUSY)
		require.NoError(t, nas.DeleteVM("a"))
		require.NoError(t, nas.DeleteDataset("tank/z"))
		require.Eventually(t, func() bool {
			space, _ := nas.Space("tank")
			return space == nassim.Space{Available: available}
		}, patience, tick)
	}
}

func TestImpossibleHostsAreRefused(t *testing.T) {
	for cause, cfg := range map[string]nassim.Config{
		"not simulated":  {Release: "24.10"},
		"no Incus":       {Release: nassim.Release26, Instances: []nassim.Instance{{Name: "a"}}},
		"raise its Size": {Zvols: []nassim.Zvol{{Name: "tank/z", Size: 5 * nassim.TiB}}},
		"on one of the":  {Zvols: []nassim.Zvol{{Name: "other/z", Size: GiB}}},
		"2-wide":         {Pools: []nassim.Pool{{Name: "p", Size: GiB, Vdevs: []nassim.Vdev{{Layout: nassim.RAIDZ2, Width: 2}}}}},
		"whole number":   {VMs: []nassim.VM{{Name: "a", Memory: 4096}}},
		"255 vcpus":      {VMs: []nassim.VM{{Name: "a", Memory: GiB, VCPUs: 128, Threads: 2}}},
	} {
		_, err := nassim.Start(cfg)
		require.ErrorContains(t, err, cause)
	}
}
