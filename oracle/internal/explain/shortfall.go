package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// mostNamedHolders is how many holders the summary names.
const mostNamedHolders = 3

// explainRoom says what is short, who has the room, and what would have to go.
func (q question) explainRoom(e *model.Explanation, occupancy share.Occupancy) (sentences []string) {
	horizon, size := q.commons.Horizon(q.now), q.commons.SizeOf(q.fit)
	own := q.standingAt(horizon[0], occupancy).own
	if own.FitsUnderLimit(size) < q.count {
		return []string{"Only a higher limit, or fewer machines of its own, would help."}
	}

	short, lastShort := q.shortfall(occupancy, horizon, size.Times(q.count), own.Unused)
	if onNodes := q.shortfallOnNodes(occupancy, horizon[0]); len(onNodes) > 0 {
		short, lastShort = short.Plus(onNodes), cmp.Or(lastShort, horizon[0].From)
	}
	if len(short) > 0 {
		e.Shortfall = short.AtLeast(short.Pooled()).Amount()
		where := "Host " + q.commons.Host()
		if q.fit.ReadyMade {
			where = "Omni"
		}
		sentences = append(sentences, fmt.Sprintf("%s is short of %s.", where, short))
	}
	if len(e.Holders) > 0 {
		sentences = append(sentences, q.largestHolders(e.Holders))
	}
	if len(short) == 0 && q.fit.ReadyMade {
		return sentences
	}
	if len(short) == 0 {
		return append(sentences, "The host's budget has the room, so no machine is named: it is the limit above that must lift.")
	}
	if leavingMachinesWillDo := len(short.Beyond(occupancy.Freed)) == 0; leavingMachinesWillDo {
		return sentences
	}
	toGo := q.leastToGo(occupancy, horizon, short, q.mayGo(lastShort))
	if slices.ContainsFunc(toGo, func(occupant *share.Occupant) bool { return occupant.Cluster == "" }) {
		// The owner need not stop a VM of their own if the machines that are owed will do.
		scene := q.commons.Scene(occupancy, q.now)
		if owed := q.leastToGo(occupancy, horizon, short, share.Among(share.Going(scene.Owed()))); len(owed) > 0 {
			toGo = owed
		}
	}
	if len(toGo) == 0 {
		more := "give the host more room"
		if q.fit.ReadyMade {
			more = "add a machine"
		}
		return append(sentences, "No removal would be enough, short of a control plane, a guaranteed machine or the asker's own: "+
			"ask for less, lower a guarantee, or "+more+".")
	}
	e.WouldHaveToGo = share.MachinesOf(toGo)
	return append(sentences, q.explainRemoval(occupancy, toGo))
}

func (q question) largestHolders(holders []model.Holder) string {
	var names []string
	for _, holder := range holders[:min(len(holders), mostNamedHolders)] {
		has := holder.Memory.String()
		if q.fit.ReadyMade {
			has = fmt.Sprint(holder.Machines)
		}
		names = append(names, fmt.Sprintf("%s (%s)", holder.Name, has))
	}
	return "The largest holders are " + model.Listed(names) + "."
}

// standing is how things stand for the asker at one moment.
type standing struct {
	free, keptForOthers model.Room
	own                 share.Entitlement
}

func (q question) standingAt(moment share.Moment, occupancy share.Occupancy) standing {
	if host, isHost := q.commons.(ledger.OnHost); isHost {
		tally := host.TallyAt(moment)
		entitlements, own := ledger.EntitlementsOn(tally, moment, q.asker)
		return standing{tally.Free(), entitlements.SumKeptFrom(q.asker), own}
	}
	then := occupancy.At(moment.From)
	entitlements := share.Entitlements(moment, then.Use, func() model.Room { return then.Free })
	return standing{then.Free.Minus(occupancy.Freed), entitlements.SumKeptFrom(q.asker), entitlements.Of(q.asker)}
}

// shortfall is the room that is missing at the worst moment of the horizon. It also returns the last moment at which any is.
// ownNow is the unused part of the asker's guarantee.
func (q question) shortfall(occupancy share.Occupancy, horizon []share.Moment, wanted, ownNow model.Room) (worst model.Room, lastShort time.Time) {
	for _, moment := range horizon {
		then := q.standingAt(moment, occupancy)
		// Within its own guarantee, now or then, the asker need not leave room for others.
		own := ownNow.AtLeast(then.own.Unused)
		var need model.Room
		for _, part := range wanted {
			if isBorrowing := part.Amount > own.Of(part.Resource); isBorrowing {
				part.Amount = model.Sum(part.Amount, then.keptForOthers.Of(part.Resource))
			}
			need = append(need, part)
		}
		if short := need.Beyond(then.free); len(short) > 0 {
			worst, lastShort = worst.AtLeast(short), moment.From
		}
	}
	return worst, lastShort
}

// mayGo, unlike a debt, allows anything that a person could remove. A hold that ends before the shortage does would not help.
func (q question) mayGo(lastShort time.Time) func(*share.Occupant) bool {
	return func(occupant *share.Occupant) bool {
		isAskers := q.asker != "" && occupant.Cluster == q.asker
		return !occupant.ControlPlane && !isAskers && !occupant.HasEnded(lastShort)
	}
}

// leastToGo takes the fewest machines whose room would do, and of equally few the smallest. It returns none if no choice would do.
func (q question) leastToGo(occupancy share.Occupancy, horizon []share.Moment, short model.Room, mayGo func(*share.Occupant) bool) []*share.Occupant {
	role := func(occupant *share.Occupant) share.Role {
		if !mayGo(occupant) {
			return share.Exempt
		}
		return share.Removable
	}
	smallestFirst := func(a, b *share.Occupant) int {
		return cmp.Or(cmp.Compare(a.Shape.Memory, b.Shape.Memory), cmp.Compare(a.Shape.CPUs, b.Shape.CPUs))
	}
	// The shortfall has counted what is free already, but for the room of the machines that are leaving.
	need := share.Need{Creditors: []share.Creditor{{Name: q.asker, Lacks: short}}, Free: occupancy.Freed}
	return share.Going(share.GiveWay(occupancy, horizon, []share.Cause{{Needs: []share.Need{need}, Role: role}}, smallestFirst))
}

// explainRemoval promises a fit only if the host's other limits would allow it too.
func (q question) explainRemoval(occupancy share.Occupancy, toGo []*share.Occupant) string {
	var names []string
	for _, occupant := range toGo {
		names = append(names, occupant.Name)
	}
	if host, isHost := q.commons.(ledger.OnHost); isHost {
		after := occupancy.Without(share.Among(toGo))
		for _, left := range host.Book.Tally().Assuming(after.Freed, after.Use).Limits(q.fit.Shape) {
			if left.Fits < q.count {
				return fmt.Sprintf("The budget would have the room without %s, but even then %s.", model.Listed(names), left.Reason())
			}
		}
	}
	return "It would fit without " + model.Listed(names) + "."
}
