package faults

import (
	"cmp"
	"slices"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/state"
)

// kind is the resources of one type, and every change that led to them.
type kind struct {
	now    map[string]resource.Resource
	log    []state.Event
	sorted int
}

// store is Omni's state. Its resources are never changed in place.
type store struct {
	kinds map[resource.Type]*kind
}

func (s *store) kind(typ resource.Type) *kind {
	if s.kinds[typ] == nil {
		s.kinds[typ] = &kind{now: map[string]resource.Resource{}}
	}
	return s.kinds[typ]
}

func (s *store) put(r resource.Resource) {
	k := s.kind(r.Metadata().Type())
	k.now[r.Metadata().ID()] = r
	k.log = append(k.log, state.Event{Type: state.Updated, Resource: r})
}

func (s *store) destroy(typ resource.Type, id string) {
	if k := s.kind(typ); k.now[id] != nil {
		k.log = append(k.log, state.Event{Type: state.Destroyed, Resource: k.now[id]})
		delete(k.now, id)
	}
}

func (s *store) ids(typ resource.Type) []string { return sortedKeys(s.kind(typ).now) }

// sortWrites orders the writes that goroutines made side by side, so that a seed replays.
func (s *store) sortWrites() {
	for _, k := range s.kinds {
		slices.SortStableFunc(k.log[k.sorted:], func(a, b state.Event) int { return cmp.Compare(a.Resource.Metadata().ID(), b.Resource.Metadata().ID()) })
		k.sorted = len(k.log)
	}
}

// cursor is one watch. It sees what the simulation has let through.
type cursor struct {
	kind *kind
	next int
	see  func(state.Event)
}

func (c *cursor) advance(events int) {
	for ; events > 0 && c.next < len(c.kind.log); events-- {
		c.see(c.kind.log[c.next])
		c.next++
	}
}

func labelOf(r resource.Resource, key string) string { return r.Metadata().Labels().Raw()[key] }

func tearingDown(r resource.Resource) bool {
	return r != nil && r.Metadata().Phase() == resource.PhaseTearingDown
}

// isKept says that a set's adapter has marked it as one that cannot be handed over.
func isKept(set resource.Resource) bool { return whyKept(set) != "" }

func whyKept(set resource.Resource) string { return annotationOf(set, "headroom.dev/keep") }

// stageOf says how far a set's handover has come. It is empty if there is none.
func stageOf(set resource.Resource) string { return annotationOf(set, "headroom.dev/handover") }

func annotationOf(r resource.Resource, key string) string {
	if r == nil {
		return ""
	}
	return r.Metadata().Annotations().Raw()[key]
}
