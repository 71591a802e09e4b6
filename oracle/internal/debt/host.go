package debt

import (
	"cmp"
	"fmt"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// Memory is what is really taken of a node's memory. With the zero Memory, nothing is owed for the ARC floor.
type Memory struct {
	Total model.Bytes
	// Lasting is the use that has outlasted the host's patience. It is zero until that has been seen.
	Lasting model.LastingUse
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
		// A claim stands behind the guarantees, or their room would be promised twice.
		need := s.GuaranteeNeed(moment)
		for _, creditor := range need.Creditors {
			need.Free = need.Free.Minus(creditor.Lacks)
		}
		need.Creditors = moment.Claims
		cause.Needs = append(cause.Needs, need)
	}
	return cause
}
