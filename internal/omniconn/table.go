package omniconn

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/resource/meta"
	"github.com/cosi-project/runtime/pkg/state"
)

// Table holds one value per resource of a kind, by ID, while a Watch fills it.
// It is safe for concurrent use. Readers must not change the values.
type Table[V any] struct {
	kind    resource.Kind
	convert func(resource.Resource) (V, bool)

	mu   sync.RWMutex
	rows map[resource.ID]V
}

// AnyTable is a Table of any value type.
type AnyTable interface {
	follow(ctx context.Context, st state.State, bootstrapped, changed func()) error
}

// NewTable makes a table for the resources of type R in their default
// namespace. convert runs once per version of a resource; an update after which
// it gives an equal value is not reported as a change.
func NewTable[R meta.ResourceWithRD, V any](convert func(R) V) *Table[V] {
	var zero R
	definition := zero.ResourceDefinition()
	return &Table[V]{
		kind: resource.NewMetadata(definition.DefaultNamespace, definition.Type, "", resource.VersionUndefined),
		convert: func(res resource.Resource) (value V, ok bool) {
			if typed, ok := res.(R); ok {
				return convert(typed), true
			}
			return value, false
		},
	}
}

// Get returns the value for one ID.
func (t *Table[V]) Get(id resource.ID) (V, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	value, ok := t.rows[id]
	return value, ok
}

// Map returns a copy of the table.
func (t *Table[V]) Map() map[resource.ID]V {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return maps.Clone(t.rows)
}

// List returns the values in the order of their IDs, in a new slice.
func (t *Table[V]) List() []V {
	t.mu.RLock()
	defer t.mu.RUnlock()
	values := make([]V, 0, len(t.rows))
	for _, id := range slices.Sorted(maps.Keys(t.rows)) {
		values = append(values, t.rows[id])
	}
	return values
}

// follow fills the table until its watch breaks or ctx ends. What an earlier
// watch left stays in place until the bootstrap is complete.
func (t *Table[V]) follow(ctx context.Context, st state.State, bootstrapped, changed func()) error {
	events, err := openStream(ctx, st, t.kind)
	if err != nil {
		return fmt.Errorf("cannot watch %s: %w", t.kind.Type(), err)
	}
	rows, live := map[resource.ID]V{}, false
	for {
		event, err := events.next(ctx)
		if err != nil {
			return err
		}
		switch event.Type {
		case state.Bootstrapped:
			if !live {
				t.mu.Lock()
				t.rows, live = rows, true
				t.mu.Unlock()
				bootstrapped()
			}
		case state.Created, state.Updated, state.Destroyed:
			differs, err := t.apply(rows, event)
			if err != nil {
				return err
			}
			if differs && live {
				changed()
			}
		}
	}
}

func (t *Table[V]) apply(rows map[resource.ID]V, event state.Event) (differs bool, err error) {
	value, ok := t.convert(event.Resource)
	if !ok {
		return false, fmt.Errorf("the watch of %s delivered a %T", t.kind.Type(), event.Resource)
	}
	id := event.Resource.Metadata().ID()
	t.mu.Lock()
	defer t.mu.Unlock()
	old, known := rows[id]
	if event.Type == state.Destroyed {
		delete(rows, id)
		return known, nil
	}
	rows[id] = value
	return !known || !reflect.DeepEqual(old, value), nil
}
