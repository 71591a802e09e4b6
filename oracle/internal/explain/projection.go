package explain

import (
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/debt"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// projection says what would fit at later times. It assumes that holds end on time, that the machines
// which are leaving or are owed by a cluster with reclaim have gone, and that all others stay.
type projection struct {
	question
	occupancy share.Occupancy
	terms     *ledger.Terms
	// scene is as of the thaw, the time from which the asker may grow, since nothing is owed to a frozen cluster.
	scene debt.Scene
	// size is that of one wanted machine.
	size model.Room
	// largestPayer is, in each resource, the most that one removable machine takes.
	largestPayer model.Room
	// someReclaim says that some cluster would have its debts paid.
	someReclaim bool
	// pressures are kept, since the horizons of instants that follow each other share most of their moments.
	pressures map[pressureKey]pressure
}

// pressure is what the guarantees of one moment ask of the host.
type pressure struct {
	need share.Need
	// short is the need's shortfall, and own the unused part of the asker's guarantee.
	short, own model.Room
}

// pressureKey is a moment's start, and the time up to which holds have ended.
type pressureKey struct{ from, holdsEnded time.Time }

func (q question) newProjection(occupancy share.Occupancy, thaw time.Time) projection {
	p := projection{
		question: q, occupancy: occupancy, terms: q.commons.Terms(), scene: q.commons.Scene(occupancy, thaw),
		size: q.commons.SizeOf(q.fit), pressures: map[pressureKey]pressure{},
	}
	for _, occupant := range occupancy.Occupants {
		if occupant.IsWorker() && occupant.Removable {
			p.largestPayer = p.largestPayer.AtLeast(occupant.Size)
			p.someReclaim = p.someReclaim || q.state.Config().Of(occupant.Cluster).Reclaim.Any()
		}
	}
	return p
}

// fitsAt counts the machines that would fit at a calendar time. Where that cannot
// be more than fit now, it may save itself the work and return the present count.
func (p projection) fitsAt(at time.Time) int {
	scene, occupancy := p.terms.Later(p.scene, at), p.occupancy.At(at)
	if p.someReclaim {
		var needs []share.Need
		var short, own model.Room
		for _, moment := range scene.Horizon {
			then := p.pressureOf(moment, &scene)
			needs = append(needs, then.need)
			short, own = short.AtLeast(then.short), own.AtLeast(then.own)
		}
		if p.mostAfterPaying(short, own) <= p.fit.Fits && !scene.HasOtherCause() {
			return p.fit.Fits
		}
		occupancy = occupancy.Without(share.Among(share.Going(scene.OwedFor(needs))))
	}
	return p.commons.FitsAssuming(occupancy, scene.Horizon, p.fit, p.asker)
}

// pressureOf weighs one moment of a scene's horizon.
func (p projection) pressureOf(moment share.Moment, scene *debt.Scene) pressure {
	key := pressureKey{from: moment.From, holdsEnded: moment.From}
	if scene.At.After(moment.From) {
		key.holdsEnded = scene.At
	}
	weighed, isKnown := p.pressures[key]
	if !isKnown {
		need := scene.GuaranteeNeed(moment)
		weighed = pressure{need: need, short: need.Shortfall(), own: moment.Entitlement(p.asker, scene.Occupancy.At(moment.From).Use).Unused}
		p.pressures[key] = weighed
	}
	return weighed
}

// mostAfterPaying is a quick ceiling on what could fit where only guarantees are owed, which spares most searches for who pays.
// short is what the debts must free, and own is the unused part of the asker's guarantee.
//
// The room that a debt frees is kept for the guarantees, except for what it frees too much. That surplus is
// smaller than one machine in at least one short resource, or the debt could have done without that machine.
// So the asker gets at most its own guarantee, plus one machine's worth of that resource.
func (p projection) mostAfterPaying(short, own model.Room) int {
	if len(short) == 0 {
		return model.NoBound
	}
	most := 0
	for _, part := range short {
		each := p.size.Of(part.Resource)
		if each == 0 {
			return model.NoBound
		}
		tooMuch := max(0, p.largestPayer.Of(part.Resource)-1)
		most = max(most, model.HowMany(model.Sum(own.Of(part.Resource), tooMuch), each))
	}
	return most
}
