package share

import (
	"math"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// search is one depth-first walk through the choices of a picker. It leaves the picker as it found it.
type search struct {
	*picker
	// short is what the picks have yet to free.
	short        vector
	picks        []pick
	most         int
	deadEndsLeft *int
}

// extend picks more candidates until nothing is short, and reports whether it could.
func (s *search) extend() bool {
	if s.short.isMet() {
		return true
	}
	if *s.deadEndsLeft <= 0 || s.isDeadEnd() {
		*s.deadEndsLeft--
		return false
	}
	next := s.nextGroup()
	return s.extendWith(next) || s.extendWithout(next)
}

// extendWith goes on with the group's next candidate picked.
func (s *search) extendWith(g *group) bool {
	s.picks = append(s.picks, pick{g.members[g.taken], g.size})
	s.short.subtract(g.size)
	g.taken++
	g.owner.mayLose.subtract(g.size)
	g.owner.recount()

	found := s.extend()

	g.taken--
	g.owner.mayLose.add(g.size)
	g.owner.recount()
	s.short.add(g.size)
	if !found {
		s.picks = s.picks[:len(s.picks)-1]
	}
	return found
}

// extendWithout goes on with no more candidates of the group.
func (s *search) extendWithout(g *group) bool {
	g.closed = true
	g.owner.recount()
	found := s.extend()
	g.closed = false
	g.owner.recount()
	return found
}

// recount works out what is still available of an owner, after one of its groups has changed.
func (o *owner) recount() {
	clear(o.couldFree)
	for _, g := range o.groups {
		g.available = g.countAvailable()
		for resource, each := range g.size {
			all := model.Sum(o.couldFree[resource], model.Times(each, int64(g.available)))
			o.couldFree[resource] = min(all, o.mayLose[resource])
		}
	}
}

// countAvailable counts the members that can go with their cluster's guarantee
// left whole in every resource, and not only in those that are short.
func (g *group) countAvailable() int {
	if g.closed {
		return 0
	}
	count := len(g.members) - g.taken
	for resource, each := range g.size {
		if each > 0 {
			count = min(count, model.HowMany(g.owner.mayLose[resource], each))
		}
	}
	return count
}

// nextGroup is the group of the first candidate that can go and would help. There is one unless this is a dead end.
func (s *search) nextGroup() (next *group) {
	first := math.MaxInt
	for _, g := range s.groups {
		if g.available > 0 && g.members[g.taken] < first && s.helps(g) {
			next, first = g, g.members[g.taken]
		}
	}
	return next
}

func (s *search) helps(g *group) bool {
	for resource, short := range s.short {
		if short > 0 && g.size[resource] > 0 {
			return true
		}
	}
	return false
}

// isDeadEnd says that some resource would stay short even if it were the only one.
func (s *search) isDeadEnd() bool {
	for resource, short := range s.short {
		if short > 0 && (!s.largestWouldFree(resource, short) || !s.allWouldFree(resource, short)) {
			return true
		}
	}
	return false
}

// largestWouldFree says whether the picks that are left could free an amount of one resource.
func (s *search) largestWouldFree(resource int, amount int64) bool {
	picksLeft := s.most - len(s.picks)
	for _, g := range s.largestFirst[resource] {
		if amount <= 0 || picksLeft == 0 {
			break
		}
		if count := min(g.available, picksLeft); count > 0 {
			amount -= model.Times(g.size[resource], int64(count))
			picksLeft -= count
		}
	}
	return amount <= 0
}

// allWouldFree says whether the owners together could give up an amount of one resource.
func (s *search) allWouldFree(resource int, amount int64) bool {
	for _, owner := range s.owners {
		if amount -= owner.couldFree[resource]; amount <= 0 {
			return true
		}
	}
	return false
}
