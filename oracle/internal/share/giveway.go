package share

import (
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Role says whether an occupant can be asked to go.
type Role int

const (
	// Exempt is never asked, such as a control plane.
	Exempt Role = iota
	// Removable goes when it is asked.
	Removable
	// Unwilling is asked as if it were removable, and stays, since its cluster has not opted in.
	Unwilling
	// Fixed goes only if a person acts, such as a hold. It may never go, so nothing counts on it.
	Fixed
)

// Cause is one reason to give room back.
type Cause struct {
	Reason model.Reason
	// Needs are in the order of their times. They follow each other and do not add up: what is freed for one is there for the next.
	Needs []Need
	// Role says who can be asked.
	Role func(*Occupant) Role
	// Helps says whose room would serve, whatever it goes for. If it is nil, anybody's would.
	Helps func(*Occupant) bool
}

// IsShort says that some need is.
func (c Cause) IsShort() bool { return slices.ContainsFunc(c.Needs, Need.IsShort) }

func (c Cause) firstShort() Need { return c.Needs[slices.IndexFunc(c.Needs, Need.IsShort)] }

// Order decides among equally few removable occupants. Those that it finds equal go newest first.
type Order func(a, b *Occupant) int

// Owed is the occupants that must go for one need.
type Owed struct {
	Reason model.Reason
	Need
	Occupants []*Occupant
	// Going are those of them that are removable.
	Going []*Occupant
}

// GiveWay says which occupants must go, for what, and by when.
//
// For each cause it takes the fewest occupants that meet the needs, and names fixed ones only for what is still short.
// The most urgent cause chooses first, and of equals the first. Room that goes for one serves the others too, if it goes in time.
// No cluster is left with less than its guarantee, in any resource, at any moment of the horizon.
func GiveWay(node Occupancy, horizon []Moment, causes []Cause, order Order) (owed []Owed) {
	causes = slices.DeleteFunc(slices.Clone(causes), func(cause Cause) bool { return !cause.IsShort() })
	if len(causes) == 0 {
		return nil
	}
	slices.SortStableFunc(causes, func(a, b Cause) int { return compareDue(a.firstShort(), b.firstShort()) })
	guarantees := largestGuarantees(horizon)
	for _, cause := range causes {
		left := payers{node: node.Without(Among(Going(owed))), guarantees: guarantees, role: cause.Role, order: order}
		owed = append(owed, left.pay(cause.Reason, cause.needsAfter(owed))...)
	}
	return owed
}

// CanFree returns a test for whether some of the occupants that may go would free an amount, and leave every guarantee whole.
// It does no work until it is first called.
func CanFree(host Occupancy, horizon []Moment, mayGo func(*Occupant) bool) func(model.Room) bool {
	var everyone *picker
	return func(amount model.Room) bool {
		if everyone == nil {
			everyone = newPicker(filter(host.Occupants, mayGo), mayLose(host, largestGuarantees(horizon)))
		}
		return everyone.canFree(amount)
	}
}

// Going lists the occupants that will be removed.
func Going(owed []Owed) (going []*Occupant) {
	for _, o := range owed {
		going = append(going, o.Going...)
	}
	return going
}

// needsAfter adds to each need's free room what goes in time for other causes.
func (c Cause) needsAfter(owed []Owed) []Need {
	needs := slices.Clone(c.Needs)
	for i := range needs {
		for _, earlier := range owed {
			if isInTime := compareDue(earlier.Need, needs[i]) <= 0; !isInTime {
				continue
			}
			helpful := earlier.Going
			if c.Helps != nil {
				helpful = filter(helpful, c.Helps)
			}
			needs[i].Free = needs[i].Free.Plus(SizeOf(helpful))
		}
	}
	return needs
}

// payers are the occupants that are left to ask for one cause.
type payers struct {
	node       Occupancy
	guarantees []Quota
	role       func(*Occupant) Role
	order      Order
}

func (p payers) pay(reason model.Reason, needs []Need) (owed []Owed) {
	asked := p.chooseRemovable(needs)
	leaving := slices.Concat(asked...)
	freed := SizeOf(leaving)
	p.node = p.node.Without(Among(leaving))
	for i, need := range needs {
		p.node = p.node.At(need.From)
		stillShort := need
		stillShort.Free = need.Free.Plus(freed)
		fixed := p.chooseFixed(stillShort)
		p.node, freed = p.node.Without(Among(fixed)), freed.Plus(SizeOf(fixed))

		if len(asked[i])+len(fixed) > 0 {
			going := filter(asked[i], func(occupant *Occupant) bool { return p.role(occupant) == Removable })
			owed = append(owed, Owed{Reason: reason, Need: need, Occupants: slices.Concat(asked[i], fixed), Going: going})
		}
	}
	return owed
}

// chooseRemovable makes one choice for all the needs, so that the rest of it stays the same whichever
// machine leaves first. It then notes each machine under the first need that calls for it.
func (p payers) chooseRemovable(needs []Need) [][]*Occupant {
	removable := p.withRole(Removable, Unwilling)
	slices.SortStableFunc(removable, p.order)
	everyone := newPicker(removable, mayLose(p.node, p.guarantees))

	var forAll model.Room
	forEach := make([]model.Room, len(needs))
	for i, need := range needs {
		forEach[i] = need.worthFreeing(func(amount model.Room) bool { return everyone.canFree(forAll.AtLeast(amount)) })
		forAll = forAll.AtLeast(forEach[i])
	}
	chosen := everyone.fewest(forAll)

	var freed model.Room
	leaving := make([][]*Occupant, len(needs))
	for i, amount := range forEach {
		// All of the chosen can go together, so no guarantee stands in the way of some.
		leaving[i] = newPicker(chosen, noGuarantees).fewest(amount.Beyond(freed))
		freed = freed.Plus(SizeOf(leaving[i]))
		chosen = slices.DeleteFunc(chosen, Among(leaving[i]))
	}
	return leaving
}

// chooseFixed names the fixed occupants of a choice that would meet the need.
// A removable one that helps only together with those is left alone, since they may never go.
func (p payers) chooseFixed(need Need) []*Occupant {
	if !need.IsShort() {
		return nil
	}
	fixed := p.withRole(Fixed)
	if len(fixed) == 0 {
		return nil
	}
	everyone := newPicker(slices.Concat(p.withRole(Removable, Unwilling), fixed), mayLose(p.node, p.guarantees))
	return filter(everyone.fewest(need.worthFreeing(everyone.canFree)), Among(fixed))
}

func (p payers) withRole(roles ...Role) []*Occupant {
	return filter(p.node.Occupants, func(occupant *Occupant) bool { return slices.Contains(roles, p.role(occupant)) })
}
