package providersim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
)

// checkPools compares plain disk sizes with each pool's root: no overhead, no quota, no 80% rule.
func checkPools(nas *nassim.NAS, data providerData) error {
	needGiB := map[string]int64{}
	for _, d := range data.disks() {
		needGiB[d.Pool] += d.GiB
	}
	for _, pool := range slices.Sorted(maps.Keys(needGiB)) {
		if space, known := nas.Space(pool); known && space.Available < needGiB[pool]*nassim.GiB {
			return fmt.Errorf("pool %q has %d GiB free but needs %d GiB", pool, space.Available/nassim.GiB, needGiB[pool])
		}
	}
	return nil
}

// checkMemory sees running VMs only: not suspended ones, Incus, apps or the ARC.
func checkMemory(nas *nassim.NAS, data providerData) error {
	hostMiB := nas.Config().Memory / nassim.MiB
	if data.MemoryMiB > hostMiB*80/100 {
		return fmt.Errorf("MachineClass exceeds host RAM: host has %d MiB total but VM ceiling is %d MiB", hostMiB, data.MemoryMiB)
	}
	var runningMiB int64
	for _, vm := range nas.VMs() {
		if vm.State == nassim.Running {
			runningMiB += vm.Memory / nassim.MiB
		}
	}
	freeMiB, needMiB := hostMiB-runningMiB, cmp.Or(data.MinMemoryMiB, data.MemoryMiB)
	if needMiB > freeMiB*90/100 {
		return fmt.Errorf("TrueNAS host has %d MiB free (%d total minus %d MiB committed to RUNNING guests); VM needs %d MiB reserved at start",
			freeMiB, hostMiB, runningMiB, needMiB)
	}
	return nil
}
