package omnisim

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/resource/meta"
	"github.com/cosi-project/runtime/pkg/state/impl/inmem"
)

// journal sees every change to the store, in order, as its backing store. It keeps two
// copies: a current one for the loops and a lagging one for the API's Get and List.
// The resources it hands out are shared and must not be modified.
type journal struct {
	lag     func() time.Duration
	changed signal

	mu      sync.Mutex
	current index
	cached  index
	backlog []change
}

type kind struct {
	namespace resource.Namespace
	typ       resource.Type
}

func kindOf(k resource.Kind) kind { return kind{k.Namespace(), k.Type()} }

type change struct {
	at    time.Time
	kind  kind
	id    resource.ID
	value resource.Resource // nil when destroyed
}

type index map[kind]map[resource.ID]resource.Resource

func (x index) apply(c change) {
	if c.value == nil {
		delete(x[c.kind], c.id)
		return
	}
	if x[c.kind] == nil {
		x[c.kind] = map[resource.ID]resource.Resource{}
	}
	x[c.kind][c.id] = c.value
}

func (x index) sorted(k kind) []resource.Resource {
	return slices.SortedFunc(maps.Values(x[k]), func(a, b resource.Resource) int {
		return cmp.Compare(a.Metadata().ID(), b.Metadata().ID())
	})
}

func newJournal(lag func() time.Duration) *journal {
	return &journal{lag: lag, current: index{}, cached: index{}}
}

func (*journal) Load(context.Context, inmem.LoadHandler) error { return nil }

func (j *journal) Put(_ context.Context, _ resource.Type, r resource.Resource) error {
	j.record(r.Metadata(), r)
	return nil
}

func (j *journal) Destroy(_ context.Context, _ resource.Type, ptr resource.Pointer) error {
	j.record(ptr, nil)
	return nil
}

func (j *journal) record(ptr resource.Pointer, value resource.Resource) {
	defer j.changed.fire()
	defer j.lockCache()()
	c := change{at: time.Now(), kind: kindOf(ptr), id: ptr.ID(), value: value}
	j.current.apply(c)
	j.backlog = append(j.backlog, c)
}

// lockCache locks the journal and brings the cache as far as its lag allows.
func (j *journal) lockCache() (unlock func()) {
	lag := j.lag()
	j.mu.Lock()
	for len(j.backlog) > 0 && time.Since(j.backlog[0].at) >= lag {
		j.cached.apply(j.backlog[0])
		j.backlog = j.backlog[1:]
	}
	return j.mu.Unlock
}

func (j *journal) cachedGet(ptr resource.Pointer) resource.Resource {
	defer j.lockCache()()
	return j.cached[kindOf(ptr)][ptr.ID()]
}

func (j *journal) cachedList(k resource.Kind) []resource.Resource {
	defer j.lockCache()()
	return j.cached.sorted(kindOf(k))
}

// get returns the current resource, or nil.
func (j *journal) get(ptr resource.Pointer) resource.Resource {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.current[kindOf(ptr)][ptr.ID()]
}

func (j *journal) list(k kind) []resource.Resource {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.current.sorted(k)
}

func (j *journal) kinds() []kind {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Collect(maps.Keys(j.current))
}

func kindFor[T meta.ResourceWithRD]() kind {
	var zero T
	definition := zero.ResourceDefinition()
	return kind{definition.DefaultNamespace, definition.Type}
}

// find returns the current T with that ID, or nil.
func find[T meta.ResourceWithRD](j *journal, id resource.ID) T {
	k := kindFor[T]()
	found, _ := j.get(resource.NewMetadata(k.namespace, k.typ, id, resource.VersionUndefined)).(T)
	return found
}

// all returns every current T, ordered by ID.
func all[T meta.ResourceWithRD](j *journal) []T {
	var found []T
	for _, r := range j.list(kindFor[T]()) {
		if typed, ok := r.(T); ok {
			found = append(found, typed)
		}
	}
	return found
}

// groupBy returns every current T, ordered by ID, under its value for a label.
func groupBy[T meta.ResourceWithRD](j *journal, key string) map[string][]T {
	groups := map[string][]T{}
	for _, r := range all[T](j) {
		groups[label(r, key)] = append(groups[label(r, key)], r)
	}
	return groups
}

func label(r resource.Resource, key string) string {
	value, _ := r.Metadata().Labels().Get(key)
	return value
}

func hasLabel(r resource.Resource, key string) bool {
	_, ok := r.Metadata().Labels().Get(key)
	return ok
}

func hasAnnotation(r resource.Resource, key string) bool {
	_, ok := r.Metadata().Annotations().Get(key)
	return ok
}

func tearingDown(r resource.Resource) bool {
	return r.Metadata().Phase() == resource.PhaseTearingDown
}
