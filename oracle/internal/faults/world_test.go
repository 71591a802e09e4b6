package faults

import (
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing/synctest"
	"time"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
)

// One name starts with another, as names of clusters often do.
var clusterNames = []string{"batch", "dev", "dev-eu"}

// world is the truth, and all who look at it.
type world struct {
	// mu is held by the adapters' goroutines whenever they touch the world. Steps run while those are at rest.
	mu     sync.Mutex
	seed   uint64
	step   int
	random *rand.Rand
	// calm says that the faults are over.
	calm bool
	// without is the rule that a lie to the ledger takes out, if any.
	without rule

	site
	omni       store
	machines   map[string]*machine
	holds      map[string]hold
	late       []lateWrite
	departures []departure
	// linkOwners has the cluster of each Link that a machine has left behind.
	linkOwners map[string]string
	oracle     *oracle
	adapters   []*adapter
	pressures

	counts map[string]int
	// trace is a digest of what has happened and when.
	trace  uint64
	broken string
	// logged has the last text that was printed about each subject.
	logged map[string]string
}

// site is what a story settles before its first step.
type site struct {
	// capacity is what the host has for guests.
	capacity size
	// classes are those that the autoscalers ask for.
	classes []string
	// settle and leftover are the operator's omni.settle and timeouts.leftover.
	settle, leftover time.Duration
	// terms has each cluster's guarantees. Without them, adapters have no Kubernetes and no watch of the oracle.
	terms map[string]terms
	// manners has what else each cluster's policy says. Without them, all give way for guarantees alone, and their pods come and go at random.
	manners    map[string]manners
	floorShift floorShift
}

// pressures are the truth about the reasons to owe, in a story that has them all.
type pressures struct {
	outsiders []outsider
	claims    []*claim
	grants    []grant
	// shown has the memory figures of every read that an oracle was given.
	shown []memoryUse
	// news has the times at which an outsider or a claim could make a new debt.
	news []time.Time

	// lastTrue is when each cause was last true, and lastNoted when they were last looked at.
	lastTrue       map[cause]time.Time
	lastNoted      time.Time
	overLimitSince map[string]time.Time
	// spells are by machine, and evictions by replica.
	spells    map[string]*spell
	evictions map[string]eviction
	serial    int
}

func (w *world) takesTurns() bool { return w.terms != nil }

// fail keeps the first broken invariant, with the truth and the ledger's view of it.
func (w *world) fail(format string, args ...any) {
	if w.broken != "" {
		return
	}
	lines := []string{fmt.Sprintf("seed %d, step %d, at %s: %s", w.seed, w.step, sinceMidnight(), fmt.Sprintf(format, args...))}
	lines = append(lines, fmt.Sprintf("site: %+v", w.site))
	for _, name := range w.names() {
		lines = append(lines, "truth: "+w.describe(name))
	}
	for id, h := range w.holds {
		lines = append(lines, fmt.Sprintf("truth: %s of %s has %s until %s", id, h.cluster, h.size(), h.until.Sub(midnight)))
	}
	if w.hasEveryReason() {
		lines = append(lines, w.describePressures()...)
	}
	for _, row := range w.oracle.ledger.Machines() {
		lines = append(lines, fmt.Sprintf("charged: %s %s %s, %d of %s, removable=%t", row.Name, row.Line, row.State, row.Count, row.Shape.Memory, row.Removable))
	}
	w.broken = strings.Join(lines, "\n")
}

func (w *world) describePressures() (lines []string) {
	for _, o := range w.outsiders {
		lines = append(lines, fmt.Sprintf("truth: an outsider of %d GiB, app=%t, from %s until %s", o.gib, o.isApp, o.from.Sub(midnight), o.until.Sub(midnight)))
	}
	for _, c := range w.claims {
		lines = append(lines, fmt.Sprintf("truth: %s for %d GiB or %d machines of %q, from %s until %s, met=%t started=%t",
			c.stored.ID, c.gib, c.count, c.cluster, c.from.Sub(midnight), c.until.Sub(midnight), c.isMet(), c.started))
	}
	for _, a := range w.adapters {
		lines = append(lines, fmt.Sprintf("truth: %s has reported a demand for (%s), and owes %v", a.name, a.standingDemand(), sortedKeys(a.owed)))
	}
	return lines
}

// count notes an event, for the totals and for the trace. The order of one instant's events does not matter.
// The details are only for the log.
func (w *world) count(event string, details ...any) {
	w.log("%s %v", event, details)
	w.counts[event]++
	w.trace += digest(event, time.Now().UnixNano())
}

func digest(text string, numbers ...int64) uint64 {
	hash := fnv.New64a()
	fmt.Fprint(hash, text, numbers)
	return rand.NewPCG(hash.Sum64(), 0).Uint64()
}

// chance is a number below 100 that does not depend on the order in which goroutines ask.
func (w *world) chance(about string) int {
	return int(digest(about, int64(w.seed), time.Now().UnixNano()) % 100)
}

// latency is how long a call takes. It moves the caller's timers off those of all others, whose order would be left to chance.
func (w *world) latency(about string) time.Duration {
	return 1 + time.Duration(digest(about, int64(w.seed), time.Now().UnixNano())%uint64(10*time.Millisecond))
}

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

// between returns a time from least up to most.
func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.random.Int64N(int64(most-least)))
}

func pick[T any](w *world, from []T) (choice T, ok bool) {
	if len(from) == 0 {
		return choice, false
	}
	return from[w.random.IntN(len(from))], true
}

// oneOf picks from a list that is not empty.
func oneOf[T any](w *world, from ...T) T { return from[w.random.IntN(len(from))] }

func sortedKeys[V any](of map[string]V) []string { return slices.Sorted(maps.Keys(of)) }

// gap is a time in which one part cannot reach another.
type gap struct{ until time.Time }

func (g gap) lasts() bool { return time.Now().Before(g.until) }

// newGap is either a moment, or longer than any wait for silence.
func (w *world) newGap() gap {
	return gap{time.Now().Add(w.between(0, oneOf(w, 3*time.Second, 20*time.Second, 100*time.Second)))}
}

// publish orders a step's writes before the adapters' next calls. The fake clock
// does that too, but not in a way that the race detector sees.
func (w *world) publish() {
	w.mu.Lock()
	defer w.mu.Unlock()
}

// sleep lets the adapters' timers run, and returns once all is at rest.
func (w *world) sleep(d time.Duration) {
	w.publish()
	time.Sleep(d)
	synctest.Wait()
}

// pass lets time go by, and does what needs no step of its own.
func (w *world) pass(d time.Duration) {
	before := time.Now()
	w.sleep(d)
	w.landLateWrites()
	w.omni.sortWrites()
	w.destroyLeftovers()
	crossed := func(period time.Duration) bool { return time.Now().Truncate(period).After(before) }
	for _, a := range w.adapters {
		if crossed(mostLag) {
			a.catchUp(math.MaxInt, func() bool { return true })
		}
		if w.takesTurns() && crossed(heartbeat) {
			a.hearOracle()
			a.noteOrphans()
		}
	}
}

// addCluster makes a cluster with a control plane, and with a set that no adapter made.
func (w *world) addCluster(name string) {
	static := omni.NewMachineSet(name + "-static")
	static.Metadata().Labels().Set(omni.LabelCluster, name)
	cluster, createdOn := omni.NewCluster(name), omni.NewClusterConfigVersion(name)
	cluster.TypedSpec().Value.TalosVersion, createdOn.TypedSpec().Value.Version = "1.13.9", "v1.13.9"
	w.omni.put(static)
	w.omni.put(cluster)
	w.omni.put(createdOn)

	controlPlane := newControlPlane(name)
	w.omni.put(newMember(name, controlPlane))
	a := &adapter{world: w, name: name, home: &kube{nodes: map[string]*node{controlPlane.name: controlPlane}}}
	a.lastNeeded = map[string]time.Time{}
	w.adapters = append(w.adapters, a)
	a.restart()
}

func (w *world) adapterOf(cluster string) *adapter {
	return w.adapters[slices.Index(clusterNames, cluster)]
}
