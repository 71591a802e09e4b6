package roster

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/internal/credential"
)

const (
	// SilentAfter is how long the oracle must have listened in vain. It outlasts a restart of an adapter.
	SilentAfter = 5 * time.Minute
	// MaxClusters bounds the roster, since a token for all clusters can make up names.
	MaxClusters = 1000
	// saveInterval is how far the stored time of last hearing may lag.
	saveInterval = time.Minute
)

// Store keeps the roster across restarts.
type Store interface {
	Adapters(ctx context.Context) ([]Adapter, error)
	SaveAdapters(ctx context.Context, adapters []Adapter) error
}

// Roster is safe for concurrent use. Only Open and Flush wait for I/O. The zero Roster is empty, and can only be read.
type Roster struct {
	store Store

	mu       sync.Mutex
	adapters map[string]*Adapter
	// listeningSince is when the oracle started, or woke from a pause.
	listeningSince, reviewedAt time.Time
	savedAt                    time.Time
	unsaved                    bool
}

// Open loads the roster.
func Open(ctx context.Context, store Store, now time.Time) (*Roster, error) {
	r := &Roster{store: store, adapters: map[string]*Adapter{}, listeningSince: now, reviewedAt: now}
	stored, err := store.Adapters(ctx)
	for _, adapter := range stored {
		r.adapters[adapter.Cluster] = &adapter
	}
	return r, err
}

// Hear notes a sign of life, and returns the adapter as it was before. ok is false if the roster is full.
func (r *Roster) Hear(cluster string, report Report, now time.Time) (before Adapter, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	a := r.find(cluster, now)
	if a == nil {
		return before, false
	}
	before = *a
	// An observer of the first release looks like an adapter, and must not hide the one that acts.
	if report.Kind == "" && a.Kind != "" && a.State == Heard && now.Sub(a.HeardAt) < time.Minute {
		return before, true
	}
	a.State, a.HeardAt, a.Report = Heard, now, report
	if before.State != Heard || now.Sub(r.savedAt).Abs() >= saveInterval {
		r.unsaved, r.savedAt = true, now
	}
	return before, true
}

// find adds a cluster that is not listed. It returns nil if there is no room for that.
func (r *Roster) find(cluster string, now time.Time) *Adapter {
	if r.adapters[cluster] == nil && len(r.adapters) < MaxClusters {
		r.adapters[cluster] = &Adapter{Cluster: cluster, State: Awaited, awaitedSince: now}
	}
	return r.adapters[cluster]
}

// Forget stops missing a cluster's adapter, until one is heard again. ok is false if the cluster is not listed.
func (r *Roster) Forget(cluster string) (_ Adapter, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	a := r.adapters[cluster]
	if a == nil {
		return Adapter{}, false
	}
	a.mute(Stopped)
	r.unsaved = true
	return *a, true
}

// Of returns a cluster's adapter, if it is listed.
func (r *Roster) Of(cluster string) (_ Adapter, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if a := r.adapters[cluster]; a != nil {
		return *a, true
	}
	return Adapter{}, false
}

// List is in the order of the clusters' names.
func (r *Roster) List() (adapters []Adapter) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, cluster := range slices.Sorted(maps.Keys(r.adapters)) {
		adapters = append(adapters, *r.adapters[cluster])
	}
	return adapters
}

// Credentials lists those of the adapters that are heard. One that several clusters report alike is listed once.
func (r *Roster) Credentials() (all []credential.InUse) {
	type identity struct {
		holder, name, refused string
		ends                  int64
	}
	index := map[identity]int{}
	for _, a := range r.List() {
		for _, status := range a.Credentials {
			id := identity{a.Kind, status.Name, status.Refused, status.Ends.Unix()}
			if _, listed := index[id]; !listed {
				index[id] = len(all)
				all = append(all, credential.InUse{Status: status, Holder: a.Kind})
			}
			all[index[id]].Clusters = append(all[index[id]].Clusters, a.Cluster)
		}
	}
	return all
}

// Flush stores what has changed. What it cannot store is tried again by the next. It must not run twice at once.
func (r *Roster) Flush(ctx context.Context) error {
	if !r.setUnsaved(false) {
		return nil
	}
	err := r.store.SaveAdapters(ctx, r.List())
	if err != nil {
		r.setUnsaved(true)
	}
	return err
}

func (r *Roster) setUnsaved(unsaved bool) (before bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before, r.unsaved = r.unsaved, unsaved
	return before
}
