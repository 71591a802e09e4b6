package faults

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// longestCalm is how long everything may take to come right. A machine whose drain has failed is left for ten minutes.
const longestCalm = 20 * time.Minute

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of each story")
	allSteps  = flag.Int("steps", 30_000, "how many steps to simulate, shared among the stories")
)

// simulate plays a story until it ends or an invariant breaks.
func simulate(t *testing.T, s story, seed uint64, without rule) *world {
	w := &world{
		seed: seed, random: rand.New(rand.NewPCG(seed, 0)), without: without, omni: store{kinds: map[resource.Type]*kind{}},
		machines: map[string]*machine{}, holds: map[string]hold{}, linkOwners: map[string]string{},
		counts: map[string]int{}, logged: map[string]string{},
	}
	synctest.Test(t, func(*testing.T) {
		s.setUp(w)
		w.oracle = &oracle{world: w, hostName: "nas"}
		w.oracle.loseStore()
		w.oracle.backUp()
		for _, name := range clusterNames {
			w.addCluster(name)
		}
		w.play(s)
		if w.hasEveryReason() {
			w.settleDown()
		} else {
			w.calmDown()
		}
		for _, a := range w.adapters {
			a.stop()
		}
	})
	return w
}

func (w *world) play(s story) {
	var deck []move
	for _, m := range s.moves(w) {
		deck = append(deck, slices.Repeat([]move{m}, m.weight)...)
	}
	for ; w.step < s.steps && w.broken == ""; w.step++ {
		m := oneOf(w, deck...)
		a := oneOf(w, w.adapters...)
		m.make(a)
		// No two steps share an instant, as no two calls would.
		w.pass(time.Microsecond)
		if m.name != "" {
			w.count(m.name, a.name)
		}
		w.checkPromises()
		w.noteCauses()
	}
}

// calmDown ends the faults. Then every debt that can be paid must be, with all unused room on offer and nothing left over.
func (w *world) calmDown() {
	w.calm = true
	for _, t := range w.terms {
		for sinceMidnight() < t.from && w.broken == "" {
			w.rest()
		}
	}
	for began := time.Now(); w.broken == ""; {
		w.rest()
		complaint := cmp.Or(w.leak(), w.unpaidDebt())
		if complaint == "" {
			return
		}
		if time.Since(began) > longestCalm {
			w.fail("%s", complaint)
		}
	}
}

// rest lets a moment pass in which everything works.
func (w *world) rest() {
	w.pass(heartbeat)
	for _, name := range w.names() {
		w.work(name)
	}
	for _, a := range w.adapters {
		a.mendKubeconfig()
	}
	w.omni.sortWrites()
	if o := w.oracle; !o.asleep() {
		o.followOmni()
		for range 3 {
			o.readHost()
		}
		if !w.hasEveryReason() {
			w.checkDebtsSuffice()
		}
	}
	w.checkPromises()
}

// hasRunEnough wants the story's share of the steps. It allows some more seeds for events that have not shown yet.
func (s story) hasRunEnough(counts map[string]int) bool {
	const mostExtraSeeds = 20
	extraSteps := counts["steps"] - max(1, *allSteps/len(stories))
	return extraSteps >= 0 && len(s.unshown(counts)) == 0 || extraSteps >= mostExtraSeeds*s.steps
}

// unshown lists the events that the runs still have to show. The replay of one seed has to show none.
func (s story) unshown(counts map[string]int) []string {
	replaysOneSeed := *allSteps == 1
	return slices.DeleteFunc(slices.Clone(s.shows), func(event string) bool { return counts[event] > 0 || replaysOneSeed })
}

func TestSimulation(t *testing.T) {
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			counts := map[string]int{}
			for seed := *firstSeed; !s.hasRunEnough(counts); seed++ {
				w := simulate(t, s, seed, "")
				require.Empty(t, w.broken, "to see it again: go test ./oracle/internal/faults -run %s -seed %d -steps 1 -v -log", t.Name(), seed)
				counts["steps"] += w.step
				for name, count := range w.counts {
					counts[name] += count
				}
			}
			t.Log(counts)
			assert.Empty(t, s.unshown(counts), "the runs prove little without these events")
		})
	}
}

func TestASeedReplays(t *testing.T) {
	for _, s := range []story{upsets, turns, rivals} {
		first, second := simulate(t, s, *firstSeed, ""), simulate(t, s, *firstSeed, "")
		assert.Equal(t, first.counts, second.counts, s.name)
		assert.Equal(t, first.trace, second.trace, s.name)
	}
}
