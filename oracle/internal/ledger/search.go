package ledger

import "math"

// search is one depth-first walk through the choices of payers. It leaves the payers as it found them.
type search struct {
	*payers
	// short is what the picked machines have yet to free.
	short        vector
	picked       []pick
	most         int
	deadEndsLeft *int
}

// extend picks more machines until the amount is paid, and reports whether it could.
func (s *search) extend() bool {
	if s.short.isPaid() {
		return true
	}
	if *s.deadEndsLeft <= 0 || s.isDeadEnd() {
		*s.deadEndsLeft--
		return false
	}
	next := s.nextGroup()
	return s.extendWith(next) || s.extendWithout(next)
}

// extendWith goes on with the group's next machine picked.
func (s *search) extendWith(g *payerGroup) bool {
	s.picked = append(s.picked, pick{g.members[g.taken], g.size})
	s.short.subtract(g.size)
	s.borrowed[g.holding].subtract(g.size)
	g.taken++

	found := s.extend()

	g.taken--
	s.borrowed[g.holding].add(g.size)
	s.short.add(g.size)
	if !found {
		s.picked = s.picked[:len(s.picked)-1]
	}
	return found
}

// extendWithout goes on with no more machines of the group.
func (s *search) extendWithout(g *payerGroup) bool {
	g.closed = true
	found := s.extend()
	g.closed = false
	return found
}

// nextGroup is the group of the first machine that can go and would help. There is one unless this is a dead end.
func (s *search) nextGroup() (next *payerGroup) {
	first := math.MaxInt
	for _, g := range s.groups {
		if s.available(g) > 0 && s.helps(g) && g.members[g.taken] < first {
			next, first = g, g.members[g.taken]
		}
	}
	return next
}

func (s *search) helps(g *payerGroup) bool {
	for d, short := range s.short {
		if short > 0 && g.size[d] > 0 {
			return true
		}
	}
	return false
}

// available counts the machines of a group that can still be picked.
func (s *search) available(g *payerGroup) int {
	if g.closed {
		return 0
	}
	return min(len(g.members)-g.taken, s.aboveGuarantee(g))
}

// aboveGuarantee counts the machines of a group that can go with their cluster's guarantee
// left whole in every resource, and not only in those that are short.
func (s *search) aboveGuarantee(g *payerGroup) int {
	count := len(g.members)
	for d, each := range g.size {
		if each > 0 {
			count = min(count, howMany(s.borrowed[g.holding][d], each))
		}
	}
	return count
}

// isDeadEnd says that some resource would stay short even if it were the only one.
func (s *search) isDeadEnd() bool {
	for d, short := range s.short {
		if short > 0 && (s.freedByLargest(d) < short || s.freedByAll(d) < short) {
			return true
		}
	}
	return false
}

// freedByLargest is the most of one dimension that the remaining number of picks could free.
func (s *search) freedByLargest(d int) (freed int64) {
	picksLeft := s.most - len(s.picked)
	for _, g := range s.largestFirst[d] {
		count := min(s.available(g), picksLeft)
		freed = sum(freed, times(g.size[d], int64(count)))
		picksLeft -= count
	}
	return freed
}

// freedByAll is the most of one dimension that all the holdings could give up.
func (s *search) freedByAll(d int) (freed int64) {
	byHolding := make([]int64, len(s.borrowed))
	for _, g := range s.groups {
		byHolding[g.holding] = sum(byHolding[g.holding], times(g.size[d], int64(s.available(g))))
	}
	for holding, amount := range byHolding {
		freed = sum(freed, min(amount, s.borrowed[holding][d]))
	}
	return freed
}
