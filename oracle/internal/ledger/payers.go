package ledger

import (
	"cmp"
	"maps"
	"slices"
)

// mostDeadEnds bounds one search for machines that pay, since the exact answer can take exponential time.
// A search that is cut short may name more machines than the fewest, or miss a way to pay. It never takes a guaranteed one.
const mostDeadEnds = 20_000

// payers are the machines that may be asked to free room. Picking them one at a time is not enough:
// a small machine can use up what its cluster may lose, and so protect the large one that would have paid.
type payers struct {
	// machines are in the order in which they should go.
	machines   []Machine
	dimensions []dimension
	groups     []*payerGroup
	// largestFirst has the groups in the order of their size, for each dimension.
	largestFirst [][]*payerGroup
	// borrowed is what each holding may still lose.
	borrowed []vector
}

// vector is a room in the order of payers.dimensions, which is much quicker to search with than a map.
type vector []int64

// payerGroup is the machines of one holding and size. They differ only in their order, so the first ones go first.
type payerGroup struct {
	size vector
	// holding is an index into payers.borrowed, and members are indexes into payers.machines.
	holding int
	members []int
	// During a search, taken counts the members that are picked, and closed says that no more will be.
	taken  int
	closed bool
}

// payers prepares a search among candidates, which are in the order in which they should go.
func (a *account) payers(z horizon, candidates []Machine) *payers {
	total := room{}
	for _, m := range candidates {
		a.host.addRoom(total, m.Shape, 1)
	}
	p := &payers{machines: candidates, dimensions: slices.Collect(maps.Keys(total))}
	holdings := map[holding]int{}
	for i, m := range candidates {
		of, known := holdings[m.holding()]
		if !known {
			of = len(p.borrowed)
			holdings[m.holding()] = of
			p.borrowed = append(p.borrowed, p.vector(a.borrowed(z, m.holding())))
		}
		group := p.group(of, p.vector(a.host.roomOf(m.Shape, 1)))
		group.members = append(group.members, i)
	}
	for d := range p.dimensions {
		larger := func(x, y *payerGroup) int { return cmp.Compare(y.size[d], x.size[d]) }
		p.largestFirst = append(p.largestFirst, slices.SortedFunc(slices.Values(p.groups), larger))
	}
	return p
}

func (p *payers) vector(r room) vector {
	v := make(vector, len(p.dimensions))
	for i, d := range p.dimensions {
		v[i] = r[d]
	}
	return v
}

// group finds or adds the group of a holding and size.
func (p *payers) group(holding int, size vector) *payerGroup {
	for _, g := range p.groups {
		if g.holding == holding && slices.Equal(g.size, size) {
			return g
		}
	}
	g := &payerGroup{holding: holding, size: size}
	p.groups = append(p.groups, g)
	return g
}

// canPay says whether some of the machines free an amount, and leave every guarantee whole.
func (p *payers) canPay(amount room) bool {
	_, found := p.firstThatPays(amount, len(p.machines), new(mostDeadEnds))
	return found
}

// fewest returns the fewest machines that free an amount, and of equally few those that come first.
// When one of them has left, the others are therefore still the answer. It reports false if none pay.
func (p *payers) fewest(amount room) ([]Machine, bool) {
	picked, found := p.firstThatPays(amount, len(p.machines), new(mostDeadEnds))
	if !found {
		return nil, false
	}
	picked = p.withoutNeedless(picked, amount)
	deadEndsLeft := mostDeadEnds
	for most := 1; most <= len(picked) && deadEndsLeft > 0; most++ {
		if fewer, found := p.firstThatPays(amount, most, &deadEndsLeft); found {
			picked = fewer
			break
		}
	}
	var machines []Machine
	for _, pick := range picked {
		machines = append(machines, p.machines[pick.machine])
	}
	return machines, true
}

// pick is a machine, by its index, and its size.
type pick struct {
	machine int
	size    vector
}

// withoutNeedless drops the picks that larger ones have made needless, the last first.
func (p *payers) withoutNeedless(picked []pick, amount room) []pick {
	short := p.vector(amount)
	for _, pick := range picked {
		short.subtract(pick.size)
	}
	for i, pick := range slices.Backward(picked) {
		short.add(pick.size)
		if short.isPaid() {
			picked = slices.Delete(picked, i, i+1)
		} else {
			short.subtract(pick.size)
		}
	}
	return picked
}

// firstThatPays tries the choices of at most so many machines, in the order of the machines.
func (p *payers) firstThatPays(amount room, most int, deadEndsLeft *int) ([]pick, bool) {
	for d := range amount {
		if !slices.Contains(p.dimensions, d) {
			return nil, false
		}
	}
	s := search{payers: p, short: p.vector(amount), most: most, deadEndsLeft: deadEndsLeft}
	found := s.extend()
	return s.picked, found
}

func (v vector) isPaid() bool {
	return !slices.ContainsFunc(v, func(short int64) bool { return short > 0 })
}

func (v vector) add(other vector) {
	for d := range v {
		v[d] += other[d]
	}
}

func (v vector) subtract(other vector) {
	for d := range v {
		v[d] -= other[d]
	}
}
