package faults

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const stepsPerSeed = 10_000

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the simulation")
	allSteps  = flag.Int("steps", 50_000, "how many steps to simulate, at 10,000 a seed")
)

type move struct {
	weight int
	name   string
	make   func(*world, *adapter)
}

func (w *world) moves() []move {
	o := w.oracle
	// Each seed has its own mix, so that some starve a view that others keep fresh.
	some := func(most int) int { return 1 + w.random.IntN(most) }
	return []move{
		{200, "", func(w *world, _ *adapter) { w.pass(time.Duration(w.random.IntN(1000)) * time.Millisecond) }},
		{100 + some(400), "", func(w *world, _ *adapter) {
			if name, ok := pick(w, w.names()); ok {
				w.work(name)
			}
		}},
		{some(200), "", func(w *world, _ *adapter) {
			if watch, ok := pick(w, o.watches); ok {
				watch.advance(1 + w.random.IntN(8))
				o.showOmni()
			}
		}},
		{10 + some(150), "", func(*world, *adapter) { o.readHost() }},
		{50, "", func(w *world, a *adapter) {
			a.catchUp(1+w.random.IntN(8), func(int) bool { return w.random.IntN(3) == 0 })
		}},
		{20 + some(30), "", func(_ *world, a *adapter) { a.grow() }},
		{some(40), "", func(_ *world, a *adapter) { a.shrink() }},
		{5 + some(20), "bootstraps", func(*world, *adapter) { o.bootstrap() }},
		{some(5), "broken watches", func(*world, *adapter) { o.watches = nil }},
		{some(2), "class edits", func(w *world, _ *adapter) { w.editClass(classNames[w.random.IntN(len(classNames))]) }},
		{some(3), "adapter restarts", func(_ *world, a *adapter) { a.restart() }},
		{some(10), "", func(w *world, _ *adapter) {
			if name, ok := pick(w, w.names()); ok && w.machines[name].vm && w.set(name) != nil {
				w.counts["forced removals"]++
				w.forget(name)
			}
		}},
		{some(3), "oracle restarts", func(w *world, _ *adapter) {
			switch w.random.IntN(4) {
			case 0:
				w.counts["lost stores"]++
				o.restart(true)
				return
			case 1:
				if o.now().Sub(o.created) < settle {
					break // A new store has only the clock to tell it how long to wait.
				}
				w.counts["clock jumps"]++
				o.skew = time.Duration(w.random.IntN(120)-60) * time.Second
			}
			o.restart(false)
		}},
	}
}

// publish orders a step's writes before the adapters' next calls. The fake clock
// does that too, but not in a way that the race detector sees.
func (w *world) publish() {
	w.omni.mu.Lock()
	defer w.omni.mu.Unlock()
}

// sleep lets the adapters' timers run, and returns once all is at rest.
func (w *world) sleep(d time.Duration) {
	w.publish()
	time.Sleep(d)
	synctest.Wait()
}

func (w *world) pass(d time.Duration) {
	before := time.Now().Truncate(mostLag)
	w.sleep(d)
	w.landLateWrites()
	w.omni.settle()
	for _, id := range w.omni.ids(omni.ConfigPatchType) {
		patch := w.omni.kind(omni.ConfigPatchType).now[id]
		if tearingDown(patch) || tearingDown(w.set(labelOf(patch, omni.LabelMachineSet))) {
			w.omni.destroy(omni.ConfigPatchType, id)
		}
	}
	if time.Now().Truncate(mostLag).After(before) {
		for _, a := range w.adapters {
			a.catchUp(math.MaxInt, func(int) bool { return true })
		}
	}
}

// checkPromises holds at every step: the ledger never offers room that is taken or promised.
func (w *world) checkPromises() {
	memory, disk := w.committed()
	if freeMemory, freeDisk, fresh := w.oracle.offered(); fresh && (freeMemory > hostGiB-memory || freeDisk > poolGiB-disk) {
		w.fail("room is promised twice: %d GiB of memory and %d of disk are offered, and %d and %d are left", freeMemory, freeDisk, hostGiB-memory, poolGiB-disk)
	}
}

// checkLeaks lets everything come to rest, and then wants all unused room on offer and nothing left over.
func (w *world) checkLeaks() {
	w.calm = true
	for range 40 {
		w.pass(10 * time.Second)
		for _, name := range w.names() {
			w.work(name)
		}
		w.omni.settle()
		w.oracle.bootstrap()
		for range 6 {
			w.oracle.readHost()
		}
		w.checkPromises()
	}
	used := 0
	for name, m := range w.machines {
		if used += m.built; m.joined.IsZero() {
			w.fail("machine %s never joined, and is still there", name)
		}
	}
	if memory, disk, _ := w.oracle.offered(); memory != hostGiB-used || disk != poolGiB-10*used {
		w.fail("room has leaked: %d GiB of memory and %d of disk are offered, with %d GiB of machines", memory, disk, used)
	}
	if patches := w.omni.ids(omni.ConfigPatchType); len(patches) != len(w.machines) {
		w.fail("%d machines have the patches %v", len(w.machines), patches)
	}
}

func simulate(t *testing.T, seed uint64, without rule) (w *world) {
	synctest.Test(t, func(*testing.T) {
		w = &world{seed: seed, random: rand.New(rand.NewPCG(seed, 0)), omni: store{kinds: map[resource.Type]*kind{}}, machines: map[string]*machine{}, counts: map[string]int{}}
		w.oracle = &oracle{world: w, without: without}
		w.oracle.restart(true)
		for _, class := range classNames {
			w.editClass(class)
		}
		for _, name := range []string{"ci", "dev", "batch"} {
			static := omni.NewMachineSet(name + "-static")
			static.Metadata().Labels().Set(omni.LabelCluster, name)
			w.omni.put(static)
			cluster, createdOn := omni.NewCluster(name), omni.NewClusterConfigVersion(name)
			cluster.TypedSpec().Value.TalosVersion, createdOn.TypedSpec().Value.Version = "1.13.9", "v1.13.9"
			w.omni.put(cluster)
			w.omni.put(createdOn)
			a := &adapter{world: w, name: name}
			a.restart()
			defer a.stop()
			w.adapters = append(w.adapters, a)
		}
		var deck []move
		for _, m := range w.moves() {
			deck = append(deck, slices.Repeat([]move{m}, m.weight)...)
		}
		for ; w.step < stepsPerSeed && w.broken == ""; w.step++ {
			m, _ := pick(w, deck)
			a, _ := pick(w, w.adapters)
			m.make(w, a)
			// No two steps share an instant, as no two calls would.
			w.pass(time.Microsecond)
			w.counts[m.name]++
			w.checkPromises()
		}
		if w.broken == "" {
			w.checkLeaks()
		}
		delete(w.counts, "")
	})
	return w
}

func TestSimulation(t *testing.T) {
	counts := map[string]int{}
	for seed := *firstSeed; counts["steps"] < *allSteps; seed++ {
		w := simulate(t, seed, "")
		require.Empty(t, w.broken, "to see it again: go test ./oracle/internal/faults -run TestSimulation -seed %d -steps 1", seed)
		counts["steps"] += w.step
		for name, count := range w.counts {
			counts[name] += count
		}
	}
	t.Log(counts)
	for _, name := range []string{"machines", "removals", "refusals", "late writes", "failed provisions"} {
		assert.Positive(t, counts[name], name)
	}
}

func TestASeedReplays(t *testing.T) {
	assert.Equal(t, simulate(t, 7, "").counts, simulate(t, 7, "").counts)
}

func TestTheSimulationMissesNoRule(t *testing.T) {
	// The search starts at a seed that is known to trip, only to save time.
	for without, first := range map[rule]uint64{watchesOnly: 1, guestsFirst: 1, asOldAsFirst: 36, droppedStay: 3, readAfterGap: 11, namesSettle: 1, newStoreSettles: 4} {
		t.Run(string(without), func(t *testing.T) {
			t.Parallel()
			var broken string
			for seed := first; seed <= 300 && broken == ""; seed++ {
				broken = simulate(t, seed, without).broken
			}
			verdict, _, _ := strings.Cut(broken, "\n")
			t.Log("tripped, as it must:", verdict)
			assert.Contains(t, broken, "promised twice")
		})
	}
}
