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
	allSteps  = flag.Int("steps", 40_000, "how many steps to simulate, shared among the stories")
)

// simulate plays a story until it ends or an invariant breaks.
func simulate(t *testing.T, s story, seed uint64, without rule) *world {
	w := &world{
		seed: seed, random: rand.New(rand.NewPCG(seed, 0)), without: without, omni: store{kinds: map[resource.Type]*kind{}},
		machines: map[string]*machine{}, holds: map[string]hold{}, linkOwners: map[string]string{}, counts: map[string]int{},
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
		w.calmDown()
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
		m.make(oneOf(w, w.adapters...))
		// No two steps share an instant, as no two calls would.
		w.pass(time.Microsecond)
		if m.name != "" {
			w.count(m.name)
		}
		w.checkPromises()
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
		w.checkDebtsSuffice()
	}
	w.checkPromises()
}

func TestSimulation(t *testing.T) {
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			counts := map[string]int{}
			for seed := *firstSeed; counts["steps"]*len(stories) < *allSteps; seed++ {
				w := simulate(t, s, seed, "")
				require.Empty(t, w.broken, "to see it again: go test ./oracle/internal/faults -run %s -seed %d -steps 1", t.Name(), seed)
				counts["steps"] += w.step
				for name, count := range w.counts {
					counts[name] += count
				}
			}
			t.Log(counts)
			for _, event := range s.shows {
				replaysOneSeed := *allSteps == 1
				assert.True(t, counts[event] > 0 || replaysOneSeed, "the runs had no %s", event)
			}
		})
	}
}

func TestASeedReplays(t *testing.T) {
	for _, s := range []story{upsets, turns} {
		first, second := simulate(t, s, *firstSeed, ""), simulate(t, s, *firstSeed, "")
		assert.Equal(t, first.counts, second.counts, s.name)
		assert.Equal(t, first.trace, second.trace, s.name)
	}
}
