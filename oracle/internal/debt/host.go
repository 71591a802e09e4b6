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
	// Node is empty for a host that is not counted node by node.
	Node  string
	Total model.Bytes
	// Lasting is the use that has outlasted the host's patience. It is zero until that has been seen.
	Lasting model.LastingUse
	// Ordered is the running VMs that Omni made, and Leaving the part of them that is being removed.
	Ordered, Leaving model.Bytes
	// Floor is the ARC floor in force, UsualFloor the one outside the host's shifts, and Reserve its systemReserve.
	Floor, UsualFloor, Reserve model.Bytes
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
func (s *Scene) afterPassing(free model.Room) model.Room {
	if len(s.Passing) == 0 {
		return free
	}
	return free.Plus(s.Passing)
}

func (s *Scene) memoryCauses() (causes []share.Cause) {
	for _, memory := range s.Memories {
		if cause := s.memoryCause(memory); len(cause.Needs) > 0 {
			causes = append(causes, cause)
		}
	}
	return causes
}

// memoryCause gets a node's cache back to its floor, now and where a shift raises that. Only a running VM can help.
func (s *Scene) memoryCause(memory Memory) share.Cause {
	isRunning := func(occupant *share.Occupant) bool { return occupant.Running }
	cause := share.Cause{Reason: model.ReasonHost, Role: s.roleIf(model.ReasonHost, isRunning), Helps: isRunning}
	resource := model.MemoryOn(memory.Node)
	floorAt := func(moment share.Moment) model.Bytes { return memory.Floor + model.Bytes(moment.Rise().Of(resource)) }
	for i, moment := range s.Horizon {
		floor := floorAt(moment)
		short := memory.ShortOf(floor)
		if isNews := i == 0 || floor > floorAt(s.Horizon[i-1]); short == 0 || !isNews {
			continue
		}
		need := s.needFrom(moment.From)
		if i == 0 {
			need.From, need.Overdue = cmp.Or(memory.ShortSince, moment.From), true
		}
		lacks := model.Room{{Resource: resource, Amount: int64(short)}}
		need.Creditors, need.InPart = []share.Creditor{{Name: s.nameOfFloor(memory, floor), Lacks: lacks}}, true
		cause.Needs = append(cause.Needs, need)
	}
	return cause
}

func (s *Scene) nameOfFloor(memory Memory, floor model.Bytes) string {
	where := "host " + s.Host
	if memory.Node != "" {
		where = fmt.Sprintf("node %s of host %s", memory.Node, s.Host)
	}
	switch {
	case floor == 0 && memory.Node != "":
		return "the memory of " + where + ", which is overcommitted"
	case floor > memory.UsualFloor:
		return fmt.Sprintf("the ARC floor of %s on %s, which a shift raises", floor, where)
	default:
		return fmt.Sprintf("the ARC floor of %s on %s", floor, where)
	}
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
		need.Creditors, need.Free = moment.Claims, s.afterPassing(s.roomForClaims(moment))
		cause.Needs = append(cause.Needs, need)
	}
	return cause
}

// roomForClaims is what is free at a moment beside the guarantees and replacements. A claim stands behind
// all of them, that of a frozen cluster too, or their room would be promised twice.
func (s *Scene) roomForClaims(moment share.Moment) model.Room {
	then := s.at(moment)
	entitlements := share.Entitlements(moment, then.Use, nil)
	for _, entitled := range entitlements.Rows {
		then.Free = then.Free.Minus(entitled.Unused).Minus(entitled.Replacing())
	}
	return then.Free.Minus(s.keptBesideClaims(entitlements, moment, then.Free))
}

// keptBesideClaims is where on the nodes the clusters' room is kept. That is away from the claims, unless it fits nowhere else.
func (s *Scene) keptBesideClaims(entitlements share.Table, moment share.Moment, free model.Room) model.Room {
	if s.Grid == nil {
		return nil
	}
	var clusters []share.Creditor
	for kept := range entitlements.WishedFrom("", s.Census) {
		clusters = append(clusters, kept.Creditor)
	}
	besideClaims := free
	for _, claim := range moment.Claims {
		besideClaims = besideClaims.Minus(claim.Lacks)
	}
	kept, allFit := s.keptOnNodes(besideClaims, clusters)
	if !allFit {
		kept, _ = s.keptOnNodes(free, clusters)
	}
	return kept
}

// MemoryForClaim is the least of a memory that is free for a claim of the host, now and at its later moments within the lead time.
// So it does not take room that has just been freed for a shift.
func (s *Scene) MemoryForClaim(claim share.Creditor, memory model.Resource) model.Bytes {
	least := s.roomForClaims(s.Horizon[0]).Of(memory)
	for _, moment := range s.momentsOf(claim) {
		least = min(least, s.roomForClaims(moment).Of(memory))
	}
	return model.Bytes(least)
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
