package oracle

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/headroom-oracle/headroom/internal/seeded"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/sim/providersim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func between(t *rapid.T, label string, low, high int64) int64 {
	return rapid.Int64Range(low, high).Draw(t, label)
}

func drawHost(t *rapid.T) nassim.Config {
	config := nassim.Config{
		Release: rapid.SampledFrom([]nassim.Release{nassim.Release2504, nassim.Release2510, nassim.Release26}).Draw(t, "release"),
		Memory:  between(t, "RAM", 24<<10, 384<<10) * nassim.MiB, Cores: int(between(t, "cores", 8, 64)),
		SystemUse: between(t, "system", 1<<10, 7<<10) * nassim.MiB, RealtimeInterval: tick,
		ReclaimableSlabs: between(t, "slabs", 0, 512) * nassim.MiB,
	}
	for _, name := range []string{"tank", "fast"} {
		size := between(t, "pool size", 600, 8000) * nassim.GiB
		config.Pools = append(config.Pools, nassim.Pool{
			Name: name, Size: size, Used: size / 100 * between(t, "percent used", 0, 60),
			Vdevs: []nassim.Vdev{rapid.SampledFrom([]nassim.Vdev{
				{Layout: nassim.Mirror}, {Layout: nassim.RAIDZ1, Width: 3}, {Layout: nassim.RAIDZ1, Width: 5},
				{Layout: nassim.RAIDZ2, Width: 6}, {Layout: nassim.RAIDZ2, Width: 10}, {Layout: nassim.RAIDZ3, Width: 11},
			}).Draw(t, "vdev")},
		})
	}
	config.Datasets = []nassim.Dataset{{Name: "tank/k8s", Quota: between(t, "quota", 0, 900) * nassim.GiB}}
	for i := range between(t, "VMs", 0, 3) {
		disk := fmt.Sprint("fast/vms/vm", i)
		config.Zvols = append(config.Zvols, nassim.Zvol{Name: disk, Size: between(t, "zvol", 1, 30) * nassim.GiB, Sparse: rapid.Bool().Draw(t, "sparse")})
		config.VMs = append(config.VMs, nassim.VM{
			Name: fmt.Sprint("vm", i), Memory: between(t, "VM memory", 1, 4) * nassim.GiB, VCPUs: 2, Autostart: true, Disks: []string{disk},
			State: rapid.SampledFrom([]nassim.State{nassim.Running, nassim.Suspended, nassim.Stopped}).Draw(t, "state"),
		})
	}
	return config
}

func drawClass(t *rapid.T) string {
	place := rapid.SampledFrom([]string{"pool: tank", "pool: fast", "pool: tank, dataset_prefix: k8s"})
	memory := between(t, "memory", 2<<10, 48<<10)
	data := fmt.Sprintf("cpus: %d, memory: %d, disk_size: %d, %s", between(t, "cpus", 1, 12), memory, between(t, "disk", 20, 400), place.Draw(t, "place"))
	if rapid.Bool().Draw(t, "balloon") {
		data += fmt.Sprint(", min_memory: ", between(t, "minimum", 1024, memory))
	}
	if rapid.Bool().Draw(t, "extra disk") {
		data += fmt.Sprintf(", additional_disks: [{size: %d, %s}]", between(t, "extra", 5, 300), place.Draw(t, "place"))
	}
	return "{" + data + "}"
}

// The simulated host and provider share no arithmetic with the ledger, so they are the judge.
func TestWhatIsGrantedCanBeBuilt(t *testing.T) {
	t.Parallel()
	built, limits := 0, map[model.Limit]int{}
	seeded.Check(t, func(t *rapid.T) {
		config := drawHost(t)
		nas := startNAS(t, config)
		// TrueNAS does not say what each guest has touched, so untouched guests can hide a large system.
		if config.SystemUse > 3*nassim.GiB || rapid.Bool().Draw(t, "touched") {
			nas.TouchAll()
		}
		floor := between(t, "floor", 1, 16) * nassim.GiB
		classes := map[string]string{"a": drawClass(t), "b": drawClass(t), "c": drawClass(t)}
		server := watchNAS(t, nas, fmt.Sprintf("memory: {arcFloor: %dGi}, disk: {keepFree: %d%%}", floor/nassim.GiB, between(t, "keepFree", 0, 10)), classes)
		require.Eventually(t, func() bool { return server.service.Capacity("").Hosts[0].Memory.ARC > 0 }, patience, time.Millisecond)

		var granted []string
		take := func(class string, count int) {
			if count > 0 {
				server.reserve(t, model.Request{Class: class, Count: count})
				granted = append(granted, slices.Repeat([]string{class}, count)...)
			}
		}
		for _, class := range slices.Sorted(maps.Keys(classes)) {
			take(class, min(server.fit(t, class).Fits, int(between(t, "some", 0, 3))))
		}
		for _, class := range slices.Sorted(maps.Keys(classes)) {
			take(class, server.fit(t, class).Fits)
			full := server.fit(t, class)
			require.Zero(t, full.Fits, "all that fitted was taken")
			limits[full.LimitedBy]++
		}

		touchEach := rapid.Bool().Draw(t, "touch each")
		for i, class := range rapid.Permutation(granted).Draw(t, "order") {
			require.NoError(t, providersim.Builder{NAS: nas}.Build(fmt.Sprint("request-", i), classes[class]))
			if built++; touchEach {
				nas.TouchAll()
			}
		}
		if len(granted) == 0 {
			return
		}
		for _, vm := range config.VMs {
			if vm.State == nassim.Stopped {
				require.NoError(t, nas.StartVMOvercommitted(vm.Name))
			}
		}
		nas.TouchAll()
		require.NoError(t, nas.FillZvols())
		require.Empty(t, nas.Refusals())
		require.GreaterOrEqual(t, nas.LowestARC(), floor)
	})
	t.Logf("built %d VMs; limited by %v", built, limits)
	for _, limit := range []model.Limit{model.LimitMemory, model.LimitCPU, model.LimitDisk} {
		require.NotZero(t, limits[limit], "no case was limited by %s", limit)
	}
}
