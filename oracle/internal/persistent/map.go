// Package persistent has a map that is never changed in place, so that readers need no lock.
package persistent

import (
	"iter"

	"github.com/tidwall/btree"
)

// Map is sorted by its keys. A changed map shares most of its memory with the old one,
// so a change costs about the same at any size. The zero Map is empty.
type Map[V any] struct {
	tree btree.Map[string, *V]
}

// Len counts the entries.
func (m Map[V]) Len() int { return m.tree.Len() }

// Get returns the value of a key, or the zero value and false.
func (m Map[V]) Get(key string) (value V, found bool) {
	return get(&m.tree, key)
}

func get[V any](tree *btree.Map[string, *V], key string) (value V, found bool) {
	stored, found := tree.Get(key)
	if !found {
		return value, false
	}
	return *stored, true
}

// Values yields the values in the order of their keys. The caller must not change them.
func (m Map[V]) Values() iter.Seq[*V] {
	return func(yield func(*V) bool) {
		m.tree.Scan(func(_ string, value *V) bool { return yield(value) })
	}
}

// Draft starts a changed copy.
func (m Map[V]) Draft() *Draft[V] { return &Draft[V]{m.tree.Copy()} }

// Draft collects changes to a Map. It must not be used after Done.
type Draft[V any] struct {
	tree *btree.Map[string, *V]
}

// Get sees the changes so far.
func (d *Draft[V]) Get(key string) (value V, found bool) { return get(d.tree, key) }

// Set adds or replaces an entry.
func (d *Draft[V]) Set(key string, value V) { d.tree.Set(key, &value) }

// Delete removes an entry, if there is one.
func (d *Draft[V]) Delete(key string) { d.tree.Delete(key) }

// Done returns the changed map.
func (d *Draft[V]) Done() Map[V] { return Map[V]{*d.tree} }
