package share

import (
	"cmp"
	"math"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// mostDeadEnds bounds one search, since the exact answer can take exponential time. A search that is
// cut short may name more machines than the fewest, or miss a way to pay. It never takes a guaranteed one.
const mostDeadEnds = 20_000

// picker finds candidates that free some room. Taking them one at a time is not enough:
// a small machine can use up what its cluster may lose, and so protect the large one that would have paid.
type picker struct {
	// candidates are in the order in which they should go.
	candidates []*Occupant
	// resources are those that any candidate takes.
	resources []model.Resource
	owners    []*owner
	groups    []*group
	// largestFirst has the groups in the order of their size, for each resource.
	largestFirst [][]*group
}

// vector is a room in the order of picker.resources, which is quicker to search with.
type vector []int64

// owner is the candidates of one holding.
type owner struct {
	groups []*group
	// mayLose is what the holding can still give up. couldFree is the most that its available candidates would.
	mayLose, couldFree vector
}

// group is the candidates of one owner and size. They differ only in their order, so the first ones go first.
type group struct {
	owner *owner
	size  vector
	// members are indexes into picker.candidates.
	members []int
	// During a search, taken counts the members that are picked, and closed says that no more will be.
	// available counts those that still can be.
	taken, available int
	closed           bool
}

func newPicker(candidates []*Occupant, allowed allowance) *picker {
	p := &picker{candidates: candidates}
	for _, part := range SizeOf(candidates) {
		p.resources = append(p.resources, part.Resource)
	}
	owners := map[holding]*owner{}
	for i, candidate := range candidates {
		holding := holdingOf(candidate)
		if owners[holding] == nil {
			owners[holding] = p.addOwner(allowed(holding))
		}
		group := p.groupOf(owners[holding], candidate.Size)
		group.members = append(group.members, i)
	}
	for _, owner := range p.owners {
		owner.recount()
	}
	for resource := range p.resources {
		larger := func(a, b *group) int { return cmp.Compare(b.size[resource], a.size[resource]) }
		p.largestFirst = append(p.largestFirst, slices.SortedFunc(slices.Values(p.groups), larger))
	}
	return p
}

func (p *picker) addOwner(mayLose model.Room, bounded bool) *owner {
	added := &owner{mayLose: p.vector(mayLose), couldFree: p.vector(nil)}
	if !bounded {
		added.mayLose = slices.Repeat(vector{math.MaxInt64}, len(p.resources))
	}
	p.owners = append(p.owners, added)
	return added
}

// groupOf finds or adds the group of an owner and size.
func (p *picker) groupOf(of *owner, size model.Room) *group {
	isOfSize := func(resource model.Resource, amount int64) bool { return size.Of(resource) == amount }
	for _, existing := range of.groups {
		if slices.EqualFunc(p.resources, existing.size, isOfSize) {
			return existing
		}
	}
	added := &group{owner: of, size: p.vector(size)}
	of.groups, p.groups = append(of.groups, added), append(p.groups, added)
	return added
}

func (p *picker) vector(room model.Room) vector {
	v := make(vector, len(p.resources))
	for i, resource := range p.resources {
		v[i] = room.Of(resource)
	}
	return v
}

// canFree says whether some of the candidates free an amount, and leave every guarantee whole.
func (p *picker) canFree(amount model.Room) bool {
	_, found := p.firstThatFrees(amount, len(p.candidates), new(mostDeadEnds))
	return found
}

// fewest returns the fewest candidates that free an amount, or none if that cannot be done. Of equally few, it
// takes those that come first. When one of them has left, the others are therefore still the answer.
// A machine whose pods are being evicted is not exchanged for a larger one, or they might be evicted twice.
func (p *picker) fewest(amount model.Room) (chosen []*Occupant) {
	picks, found := p.firstThatFrees(amount, len(p.candidates), new(mostDeadEnds))
	if !found {
		return nil
	}
	picks = p.withoutNeedless(picks, amount)
	begun, deadEndsLeft := p.countEvicting(picks), mostDeadEnds
	for most := 1; most <= len(picks) && deadEndsLeft > 0; most++ {
		if fewer, found := p.firstThatFrees(amount, most, &deadEndsLeft); found && p.countEvicting(fewer) >= begun {
			picks = fewer
			break
		}
	}
	for _, pick := range picks {
		chosen = append(chosen, p.candidates[pick.candidate])
	}
	return chosen
}

func (p *picker) countEvicting(picks []pick) (count int) {
	for _, pick := range picks {
		if p.candidates[pick.candidate].Handover == model.HandoverEvicting {
			count++
		}
	}
	return count
}

// pick is a candidate, by its index, and its size.
type pick struct {
	candidate int
	size      vector
}

// withoutNeedless drops the picks that larger ones have made needless, the last first.
func (p *picker) withoutNeedless(picks []pick, amount model.Room) []pick {
	short := p.vector(amount)
	for _, pick := range picks {
		short.subtract(pick.size)
	}
	for i, pick := range slices.Backward(picks) {
		short.add(pick.size)
		if short.isMet() {
			picks = slices.Delete(picks, i, i+1)
		} else {
			short.subtract(pick.size)
		}
	}
	return picks
}

// firstThatFrees tries the choices of at most so many candidates, in the order of the candidates.
func (p *picker) firstThatFrees(amount model.Room, most int, deadEndsLeft *int) ([]pick, bool) {
	for _, part := range amount {
		if !slices.Contains(p.resources, part.Resource) {
			return nil, false
		}
	}
	s := search{picker: p, short: p.vector(amount), most: most, deadEndsLeft: deadEndsLeft}
	found := s.extend()
	return s.picks, found
}

// isMet says that nothing is short.
func (v vector) isMet() bool {
	return !slices.ContainsFunc(v, func(short int64) bool { return short > 0 })
}

func (v vector) add(other vector) {
	for i := range v {
		v[i] += other[i]
	}
}

func (v vector) subtract(other vector) {
	for i := range v {
		v[i] -= other[i]
	}
}
