package explain

import (
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// projection says what would fit at later times. It assumes that holds end on time, that the machines
// which are leaving or are owed by a cluster with reclaim have gone, and that all others stay.
type projection struct {
	question
	occupancy share.Occupancy
	terms     *ledger.NodeTerms
	// thaw is the real time from which the asker may grow. Freezes are judged as of then, since nothing is owed to a frozen cluster.
	thaw time.Time
	// size is that of one wanted machine.
	size model.Room
	// largestPayer is, in each resource, the most that one removable machine takes.
	largestPayer model.Room
	// someReclaim says that some cluster would have its debts paid.
	someReclaim bool
	// pressures are kept, since the horizons of instants that follow each other share most of their moments.
	pressures map[pressureKey]pressure
}

// pressure is what one moment asks of the node.
type pressure struct {
	need share.Need
	// short is the need's shortfall, and own the unused part of the asker's guarantee.
	short, own model.Room
}

// pressureKey is a moment's start, and the time up to which holds have ended.
type pressureKey struct{ from, holdsEnded time.Time }

func (q question) newProjection(occupancy share.Occupancy, thaw time.Time) projection {
	p := projection{question: q, occupancy: occupancy, terms: q.node.Terms(), thaw: thaw, size: q.node.Book.SizeOf(q.fit.Shape)}
	p.pressures = map[pressureKey]pressure{}
	for _, occupant := range occupancy.Occupants {
		if ledger.Debtors.Role(occupant) == share.Removable {
			p.largestPayer = p.largestPayer.AtLeast(occupant.Size)
			p.someReclaim = p.someReclaim || p.isTaken(occupant)
		}
	}
	return p
}

// isTaken says that an adapter removes the machine once it is owed.
func (p projection) isTaken(occupant *share.Occupant) bool {
	return occupant.Removable && p.state.Config().Clusters[occupant.Cluster].Reclaim.Any()
}

// fitsAt counts the machines that would fit at a calendar time. Where that cannot
// be more than fit now, it may save itself the work and return the present count.
func (p projection) fitsAt(at time.Time) int {
	horizon, occupancy := p.terms.HorizonAt(at), p.occupancy.At(at)
	if p.someReclaim {
		debtors := p.node.WithoutDoubtful(occupancy)
		var needs []share.Need
		var short, own model.Room
		for _, moment := range horizon {
			then := p.pressureOf(moment, debtors, at)
			needs = append(needs, then.need)
			short, own = short.AtLeast(then.short), own.AtLeast(then.own)
		}
		if p.mostAfterPaying(short, own) <= p.fit.Fits {
			return p.fit.Fits
		}
		owed := slices.Concat(share.GiveWay(debtors, horizon, needs, ledger.Debtors)...)
		paid := slices.DeleteFunc(owed, func(occupant *share.Occupant) bool { return !p.isTaken(occupant) })
		occupancy = occupancy.Without(share.Among(paid))
	}
	return p.node.FitsAssuming(occupancy, horizon, p.fit.Shape, p.asker)
}

// pressureOf weighs one moment of the horizon of an instant. debtors is the node as it is at that instant.
func (p projection) pressureOf(moment share.Moment, debtors share.Occupancy, instant time.Time) pressure {
	key := pressureKey{from: moment.From, holdsEnded: moment.From}
	if instant.After(moment.From) {
		key.holdsEnded = instant
	}
	weighed, isKnown := p.pressures[key]
	if !isKnown {
		then := debtors.At(moment.From)
		need := p.node.NeedAt(then, moment, p.thaw)
		weighed = pressure{need: need, short: need.Shortfall(then.Free), own: moment.Entitlement(p.asker, then.Use).Unused}
		p.pressures[key] = weighed
	}
	return weighed
}

// mostAfterPaying is a quick ceiling on what could fit, which spares most searches for who pays.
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
