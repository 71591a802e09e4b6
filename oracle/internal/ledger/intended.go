package ledger

import (
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// IsIntended says that a refusal is what the terms are meant to do, so that nobody need act on it.
// That is so where the room has gone to somebody whose turn it is, and where it is being handed over to the asker.
func (s *State) IsIntended(fit model.Fit, cluster string, now time.Time) bool {
	if fit.LimitedBy == model.LimitShare {
		return true
	}
	commons, isKnown := s.CommonsOf(fit)
	kindsOfRoom := []model.Limit{model.LimitMemory, model.LimitCPU, model.LimitDisk, model.LimitMachines, model.LimitDevice, model.LimitNodes}
	isShortOfRoom := slices.Contains(kindsOfRoom, fit.LimitedBy)
	if !isKnown || !isShortOfRoom || fit.TooLarge {
		return false
	}
	t := turn{state: s, host: commons.Host(), asker: cluster, horizon: commons.Horizon(now)}
	if n, isHost := commons.(OnHost); isHost {
		t.use, t.free = n.Book.Tally().Use(), n.Book.Tally().FreeSoon()
		usualFloor := n.Book.FloorOn("", s.catalog.hosts[t.host].ARCFloor)
		t.takenByHost = model.MemoryRoom(n.Book.Floor() - usualFloor + s.claimsMetOn(n, now))
	} else {
		occupancy := commons.Occupancy()
		t.use, t.free = occupancy.Use, occupancy.Free
	}

	oneMore := commons.SizeOf(fit).Times(fit.Fits + 1)
	if t.horizon[0].Entitlement(cluster, t.use).FitsUnderLimit(oneMore) == 0 {
		return true
	}
	if isThereSoon := len(oneMore.Beyond(t.free)) == 0; isThereSoon {
		// Either machines are leaving, or something other than room is in the way.
		return s.hasLeavers(commons) && slices.ContainsFunc(t.horizon, share.Moment.HasTerms)
	}
	turns := t.askersTurn(oneMore)
	if !t.isGuaranteed(oneMore) {
		turns = turns.Plus(t.othersTurn(commons.Terms()))
	}
	return len(oneMore.Beyond(t.free.Plus(turns))) == 0
}

// claimsMetOn is the memory of a host's claims that are met, whether they still hold it or a VM has taken it.
func (s *State) claimsMetOn(n OnHost, now time.Time) (total model.Bytes) {
	for _, claim := range s.Claims(now) {
		if claim.Host == n.Host() && claim.IsMet() {
			total = model.Sum(total, sizeOfClaim(claim, n.Book))
		}
	}
	return total
}

func (s *State) hasLeavers(commons Commons) bool {
	if n, isHost := commons.(OnHost); isHost {
		return len(n.Book.Tally().FreeSoon().Minus(n.Book.Tally().Free()).Beyond(nil)) > 0
	}
	return len(s.omni.awaySince) > 0 || len(commons.Occupancy().Freed) > 0
}

// turn weighs whose turn it is, by sums alone: a refusal must stay cheap.
type turn struct {
	state       *State
	host, asker string
	horizon     []share.Moment
	use         map[string]model.Room
	// free counts the machines that are leaving as gone.
	free model.Room
	// takenByHost is what a raised ARC floor and the claims that are met take.
	takenByHost model.Room
}

// largestGuarantee is the most that a cluster is guaranteed at any moment of the horizon.
func (t turn) largestGuarantee(cluster string) (largest model.Room) {
	for _, moment := range t.horizon {
		largest = largest.AtLeast(moment.Entitlement(cluster, nil).Guarantee)
	}
	return largest
}

func (t turn) isGuaranteed(room model.Room) bool {
	return len(room.Beyond(t.largestGuarantee(t.asker).Beyond(t.use[t.asker]))) == 0
}

// askersTurn is what the other clusters would give back so that the asker gets some room.
func (t turn) askersTurn(wanted model.Room) (total model.Room) {
	policyOf := t.state.cfg.Of
	isGuaranteed := t.isGuaranteed(wanted)
	for cluster, use := range t.use {
		reclaim := policyOf(cluster).Reclaim
		forGuarantee := isGuaranteed && reclaim.On(t.host, model.ReasonGuarantee)
		forPriority := policyOf(cluster).Priority < policyOf(t.asker).Priority && reclaim.For(model.ReasonPriority)
		if cluster != t.asker && (forGuarantee || forPriority) {
			total.Add(use.Beyond(t.largestGuarantee(cluster)))
		}
	}
	return total
}

// othersTurn is the room that others have for now: by a shift, a claim, a guarantee that they lend at other times, or priority.
func (t turn) othersTurn(terms *Terms) model.Room {
	policyOf := t.state.cfg.Of
	total := slices.Clone(t.takenByHost)
	for cluster, use := range t.use {
		policy := policyOf(cluster)
		switch {
		case cluster == t.asker:
		case policy.Priority > policyOf(t.asker).Priority && policyOf(t.asker).Reclaim.For(model.ReasonPriority):
			total.Add(use)
		case policy.Lend:
			total.Add(use.AtMost(t.largestGuarantee(cluster)))
		default:
			total.Add(use.AtMost(t.largestGuarantee(cluster)).Beyond(share.RoomOf(terms.batches(policy.Guarantee))))
		}
	}
	return total
}
