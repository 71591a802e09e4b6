package faults

import (
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// lead is the notice before a shift.
const lead = 5 * time.Minute

// midnight is when the fake clock starts.
var midnight = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

var everyDay = [7]bool{true, true, true, true, true, true, true}

func sinceMidnight() time.Duration { return time.Since(midnight) }

// guarantee is so many machines of one class.
type guarantee struct {
	class string
	count int
}

// terms are one cluster's usual guarantee, and that of its shift. from and to count from midnight.
type terms struct {
	usual, inShift guarantee
	from, to       time.Duration
}

// steadyTerms have a shift that changes nothing, and that no story reaches.
func steadyTerms(class string, count int) terms {
	g := guarantee{class, count}
	return terms{usual: g, inShift: g, from: allDay, to: allDay + time.Hour}
}

func (t terms) isInShift(moment time.Time) bool {
	since := moment.Sub(midnight)
	return since >= t.from && since < t.to
}

func (t terms) at(moment time.Time) guarantee {
	if t.isInShift(moment) {
		return t.inShift
	}
	return t.usual
}

// guaranteed is the room that a cluster is guaranteed at a moment.
func (w *world) guaranteed(cluster string, moment time.Time) size {
	return w.guaranteedAsOf(cluster, moment, time.Now())
}

// guaranteedAsOf counts only the claims that were made by some time.
func (w *world) guaranteedAsOf(cluster string, moment, madeBy time.Time) size {
	g := w.terms[cluster].at(moment)
	return sizeOf(w.class(g.class)).times(max(g.count, w.claimed(cluster, moment, madeBy)))
}

// neverLent is the part of a guarantee that is in force whether pods wait or not.
func (w *world) neverLent(cluster string, moment time.Time) size {
	if w.manners[cluster].lends {
		return w.machineOf(cluster).times(w.claimed(cluster, moment, time.Now()))
	}
	return w.guaranteed(cluster, moment)
}

// drawTerms gives each cluster a shift, one after another. The last one outlasts the story.
func (w *world) drawTerms() {
	w.terms = map[string]terms{}
	from := lead + w.between(2*time.Minute, 3*time.Minute)
	for turn, i := range w.random.Perm(len(clusterNames)) {
		class := oneOf(w, w.classes...)
		most := w.capacity.holds(sizeOf(w.class(class)))
		t := terms{
			usual:   guarantee{oneOf(w, w.classes...), w.random.IntN(3)},
			inShift: guarantee{class, max(1, most*(5+w.random.IntN(4))/10)},
			from:    from, to: from + w.between(2*time.Minute, 4*time.Minute),
		}
		if turn == len(clusterNames)-1 {
			t.to = 12 * time.Hour
		}
		w.terms[clusterNames[i]] = t
		// The next shift follows at once, or leaves time to borrow before its notice.
		from = t.to + oneOf(w, 0, lead+2*time.Minute, lead+2*time.Minute)
	}
}

// policy is the terms as the operator would write them.
func (w *world) policy() model.Policy {
	policy := model.Policy{Lead: lead, Clusters: map[string]model.ClusterPolicy{}}
	written := func(g guarantee) model.Terms { return model.Terms{Guarantee: map[string]int{g.class: g.count}} }
	for cluster, t := range w.terms {
		own := model.ClusterPolicy{
			Reclaim: model.ReclaimTrue(), Terms: written(t.usual),
			Shifts: []model.Shift{{Window: model.Window{Days: everyDay, From: t.from, To: t.to}, Terms: written(t.inShift)}},
		}
		if w.hasEveryReason() {
			w.manners[cluster].writeInto(&own)
		}
		policy.Clusters[cluster] = own
	}
	return policy
}
