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
	// Fixed goes only if a person acts, such as a hold. It may never go, so nothing counts on it.
	Fixed
)

// Choice says who can be asked to go, and who goes first.
type Choice struct {
	Role func(*Occupant) Role
	// Order decides among equally few removable occupants. Those that it finds equal go newest first.
	Order func(a, b *Occupant) int
}

// GiveWay returns, for each need, the occupants that must go by then. The needs are in the order of their times.
//
// It takes the fewest removable occupants that meet the needs, and names fixed ones only for what is still short.
// No cluster is left with less than its guarantee, in any resource, at any moment of the horizon.
func GiveWay(node Occupancy, horizon []Moment, needs []Need, choice Choice) [][]*Occupant {
	isShort := func(need Need) bool { return len(need.Shortfall(node.At(need.From).Free)) > 0 }
	if !slices.ContainsFunc(needs, isShort) {
		return make([][]*Occupant, len(needs))
	}
	guarantees := largestGuarantees(horizon)

	leaving := chooseRemovable(node, guarantees, needs, choice)
	node = node.Without(Among(slices.Concat(leaving...)))
	for i, need := range needs {
		node = node.At(need.From)
		fixed := chooseFixed(node, guarantees, need, choice)
		node = node.Without(Among(fixed))
		leaving[i] = append(leaving[i], fixed...)
	}
	return leaving
}

// chooseRemovable makes one choice for all the needs, so that the rest of it stays the same whichever
// machine leaves first. It then notes each machine under the first need that calls for it.
func chooseRemovable(node Occupancy, guarantees []Quota, needs []Need, choice Choice) [][]*Occupant {
	removable := withRole(node, choice, Removable)
	slices.SortStableFunc(removable, choice.Order)
	everyone := newPicker(removable, mayLose(node, guarantees))

	// The needs follow each other and do not add up: what is freed for one is there for the next.
	var forAll model.Room
	forEach := make([]model.Room, len(needs))
	for i, need := range needs {
		canFree := func(amount model.Room) bool { return everyone.canFree(forAll.AtLeast(amount)) }
		forEach[i] = need.worthFreeing(node.At(need.From).Free, canFree)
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
func chooseFixed(node Occupancy, guarantees []Quota, need Need, choice Choice) []*Occupant {
	if len(need.Shortfall(node.Free)) == 0 {
		return nil
	}
	fixed := withRole(node, choice, Fixed)
	if len(fixed) == 0 {
		return nil
	}
	everyone := newPicker(slices.Concat(withRole(node, choice, Removable), fixed), mayLose(node, guarantees))
	return filter(everyone.fewest(need.worthFreeing(node.Free, everyone.canFree)), Among(fixed))
}

func withRole(node Occupancy, choice Choice, role Role) []*Occupant {
	return filter(node.Occupants, func(occupant *Occupant) bool { return choice.Role(occupant) == role })
}
