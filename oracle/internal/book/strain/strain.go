// Package strain follows how much of a node's memory is really taken, and has been for some time.
// Only such a figure may cost a cluster a machine.
package strain

import (
	"math"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Reading is what one view shows to be taken.
type Reading struct {
	At time.Time
	// Ordered is the running VMs that Omni made, and Foreign the other ones. Leaving is the part of Ordered that is being removed.
	Ordered, Foreign, Leaving model.Bytes
	// Dormant is the other VMs that do not run, and whose room is kept all the same.
	Dormant model.Bytes
	// Measured is the least that the system and its apps use, or 0 without a current sample.
	Measured model.Bytes
	// Sampled is the earliest time at which the newest sample may have been taken.
	Sampled time.Time
	// KeptFree comes on top of Measured. Together they count as at least Reserve.
	KeptFree, Reserve model.Bytes
}

// Gauge remembers as much of the readings as it needs. The zero Gauge has seen none.
type Gauge struct {
	last           Reading
	patience       time.Duration
	total, foreign low
	// outside is foreign with the dormant VMs.
	outside low
	dip     dip
}

// Observe returns the gauge after one more reading. A pause of more than maxGap since the last counts as no time.
func (g Gauge) Observe(r Reading, patience, maxGap time.Duration) Gauge {
	passed := r.At.Sub(g.last.At)
	if g.last.At.IsZero() || passed < 0 || passed > maxGap {
		passed = 0
	}
	g.dip, r.Measured = g.dip.observe(g.last, r)

	foreign := model.Sum(r.Foreign, max(r.Reserve, model.Sum(r.Measured, r.KeptFree)))
	g.last, g.patience = r, patience
	g.total = g.total.observe(model.Sum(r.Ordered, foreign), passed, patience)
	g.foreign = g.foreign.observe(foreign, passed, patience)
	g.outside = g.outside.observe(model.Sum(foreign, r.Dormant), passed, patience)
	return g
}

// Lasting is the least that was taken at any time within the patience. It is zero until the readings span that long.
func (g Gauge) Lasting() model.LastingUse {
	if len(g.total) == 0 || g.total[0].held < g.patience {
		return model.LastingUse{}
	}
	return model.LastingUse{Total: g.total[0].amount, Foreign: g.foreign[0].amount}
}

// Passing is how far the use outside Omni is now above the least that it was within the patience.
// The start of a dormant VM is no rise, since its end would free nothing.
func (g Gauge) Passing() model.Bytes {
	if len(g.outside) == 0 {
		return 0
	}
	return g.outside[len(g.outside)-1].amount - g.outside[0].amount
}

// Showing returns a gauge whose Lasting is given, for a ledger that is rebuilt from a snapshot.
func Showing(use model.LastingUse) Gauge {
	const always = math.MaxInt64 / 2
	return Gauge{total: low{{use.Total, always}}, foreign: low{{use.Foreign, always}}}
}

// low is the lowest value of a figure over a sliding window. Its levels rise, and each has held for less time than the one before.
// The first is the answer.
type low []level

// level says that the figure has been at least so high for so long.
type level struct {
	amount model.Bytes
	held   time.Duration
}

// Beyond mostLevels, a figure that keeps rising gets only that many more in each window. A rise may then count a little late.
const mostLevels = 64

func (l low) observe(amount model.Bytes, passed, window time.Duration) low {
	l = slices.Clone(l)
	for i := range l {
		l[i].held += passed
	}
	switch reached := slices.IndexFunc(l, func(old level) bool { return old.amount >= amount }); {
	case reached >= 0:
		l = l[:reached+1]
		l[reached].amount = amount
	case len(l) < mostLevels || l[len(l)-1].held >= window/mostLevels:
		l = append(l, level{amount: amount})
	}
	for len(l) > 1 && l[1].held >= window {
		l = l[1:]
	}
	return l
}
