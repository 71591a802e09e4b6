package debt

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// Memory is what is really taken of a node's memory. With the zero Memory, nothing is owed for the ARC floor.
type Memory struct {
	Total model.Bytes
	// Lasting is the use that has outlasted the host's patience. It is zero until that has been seen.
	Lasting model.LastingUse
	// Passing is taken by a rise outside Omni that has not lasted the patience. No machine is owed for that.
	Passing model.Bytes
	// Ordered is the running VMs that Omni made, and Leaving the part of them that is being removed.
	Ordered, Leaving model.Bytes
	// UsualFloor is the ARC floor outside the host's shifts, and Reserve is its systemReserve.
	UsualFloor, Reserve model.Bytes
	// ShortSince is the calendar time at which the shortage had lasted long enough. It may be zero.
	ShortSince time.Time
}

// ShortOf is how far the memory that is left falls short of an ARC floor.
func (m Memory) ShortOf(floor model.Bytes) model.Bytes {
	taken := m.Lasting.Total
	if floor > m.UsualFloor {
		// A shift is no passing figure, so the clusters' VMs count against it at once.
		taken = model.Sum(m.Ordered, max(m.Lasting.Foreign, m.Reserve))
	}
	if m.Total == 0 || taken == 0 {
		return 0
	}
	return max(0, model.Sum(floor, taken-m.Leaving)-m.Total)
}

// afterPassing is what would be free if the passing use ended.
func (m Memory) afterPassing(free model.Room) model.Room {
	if m.Passing == 0 {
		return free
	}
	return free.Plus(model.MemoryRoom(m.Passing))
}

// memoryCause gets the cache back to its floor, now and where a shift raises that. Only a running VM can help.
func (s *Scene) memoryCause() share.Cause {
	isRunning := func(occupant *share.Occupant) bool { return occupant.Running }
	cause := share.Cause{Reason: model.ReasonHost, Role: s.roleIf(model.ReasonHost, isRunning), Helps: isRunning}
	for i, moment := range s.Horizon {
		short := s.Memory.ShortOf(moment.Floor)
		if isNews := i == 0 || moment.Floor > s.Horizon[i-1].Floor; short == 0 || !isNews {
			continue
		}
		need := s.needFrom(moment.From)
		if i == 0 {
			need.From, need.Overdue = cmp.Or(s.Memory.ShortSince, moment.From), true
		}
		name := fmt.Sprintf("the ARC floor of %s on host %s", moment.Floor, s.Host)
		if moment.Floor > s.Memory.UsualFloor {
			name += ", which a shift raises"
		}
		need.Creditors, need.InPart = []share.Creditor{{Name: name, Lacks: model.MemoryRoom(short)}}, true
		cause.Needs = append(cause.Needs, need)
	}
	return cause
}

// claimsCause frees the memory of the host's claims that are not met.
func (s *Scene) claimsCause() share.Cause {
	anyone := func(*share.Occupant) bool { return true }
	cause := share.Cause{Reason: model.ReasonHost, Role: s.roleIf(model.ReasonHost, anyone)}
	for _, moment := range s.Horizon {
		if len(moment.Claims) == 0 {
			continue
		}
		need := s.needFrom(moment.From)
		need.Creditors, need.Free = moment.Claims, s.Memory.afterPassing(s.roomForClaims(moment))
		cause.Needs = append(cause.Needs, need)
	}
	return cause
}

// roomForClaims is what is free at a moment beside the guarantees and replacements. A claim stands behind
// all of them, that of a frozen cluster too, or their room would be promised twice.
func (s *Scene) roomForClaims(moment share.Moment) model.Room {
	then := s.at(moment)
	for _, entitled := range share.Entitlements(moment, then.Use, nil).Rows {
		then.Free = then.Free.Minus(entitled.Unused).Minus(entitled.Replacing())
	}
	return then.Free
}

// MemoryForClaim is the least that is free for a claim of the host, now and at its later moments within the lead time.
// So it does not take room that has just been freed for a shift.
func (s *Scene) MemoryForClaim(claim share.Creditor) model.Bytes {
	least := s.roomForClaims(s.Horizon[0]).Memory()
	for _, moment := range s.momentsOf(claim) {
		least = min(least, s.roomForClaims(moment).Memory())
	}
	return least
}

// momentsOf lists the first moment of the horizon, and the later ones at which a claim of the host is still in force.
func (s *Scene) momentsOf(claim share.Creditor) []share.Moment {
	isTheClaim := func(other share.Creditor) bool { return other.Name == claim.Name }
	count := 1
	for count < len(s.Horizon) && slices.ContainsFunc(s.Horizon[count].Claims, isTheClaim) {
		count++
	}
	return s.Horizon[:count]
}
