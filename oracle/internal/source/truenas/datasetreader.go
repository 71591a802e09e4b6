package truenas

import (
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	rules "github.com/headroom-oracle/headroom/oracle/internal/platform/truenas"
)

const (
	// walkInterval bounds the age of datasets that no class, VM or event names.
	walkInterval = 5 * time.Minute
	// fewDatasets are so cheap to walk that every read does.
	fewDatasets = 100
	// mostDoubtful is how many datasets are worth asking for one by one. For more, a read walks.
	mostDoubtful = 32
)

// datasetReader keeps a catalogue current without walking all datasets in each read, which costs a large
// host seconds of CPU. Between walks it opens, by name, the datasets that an answer depends on.
type datasetReader struct {
	opener
	known catalogue
	// walked is when the catalogue was made, and pools are the usable pools that it covers.
	walked time.Time
	pools  []string
	// changes is the only field that events touch.
	changes changedDatasets
}

// datasetRead is one read's part in this: list comes first, and then measure.
type datasetRead struct {
	*datasetReader
	conn *conn
	// parents are the datasets that classes build in, whether they exist or not.
	parents []string
	didWalk bool
}

// list brings the zvols up to date, and whatever events have named.
func (r *datasetRead) list(pools, vmZvols []string) error {
	changed := r.changes.take()
	poolsChanged := !slices.Equal(pools, r.pools)
	r.pools = pools
	hidden, visible := partition(vmZvols, isIncusDisk)

	_, unknown := r.sortOut(slices.Concat(visible, r.filesystemsToMeasure()))
	tooManyDoubts := len(changed)+len(unknown) > mostDoubtful
	if poolsChanged || tooManyDoubts || len(r.known.rows) <= fewDatasets || time.Since(r.walked) >= walkInterval {
		if err := r.walk(); err != nil {
			return err
		}
		_, unseen := r.sortOut(hidden)
		return r.reopen(nil, unseen)
	}

	// All the provider's zvols are opened, since one that is wrongly believed to exist would not be charged.
	known, unknown := r.sortOut(slices.Concat(vmZvols, r.providerZvols(), changed))
	announced, quiet := partition(known, func(name string) bool { return slices.Contains(changed, name) })
	return r.reopen(quiet, slices.Concat(unknown, announced))
}

// measure reads the space of the filesystems in which machines are built.
func (r *datasetRead) measure() error {
	known, unknown := r.sortOut(r.filesystemsToMeasure())
	if r.didWalk {
		unknown = nil
	}
	return r.reopen(known, unknown)
}

// forget makes the next read walk. A read that failed has taken events that it did not act on.
func (r *datasetReader) forget() { r.walked = time.Time{} }

func (r *datasetRead) walk() error {
	began := time.Now()
	// Letting go of the old catalogue first keeps the peak of memory low.
	r.known = catalogue{}
	listing, err := walkDatasets(r.conn)
	if err != nil {
		return err
	}
	r.known, r.walked, r.didWalk = newCatalogue(listing), began, true
	return nil
}

func (r *datasetRead) reopen(known, doubtful []string) error {
	found, err := r.open(r.conn, known, doubtful)
	if err != nil {
		return err
	}
	r.known.update(slices.Concat(known, doubtful), found)
	return nil
}

// sortOut parts names into those that the catalogue has and those that it lacks. It drops repeats,
// and names that would fail a call: those of no dataset, and those on a pool that is away.
func (r *datasetRead) sortOut(names []string) (known, unknown []string) {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	names = slices.DeleteFunc(names, func(name string) bool {
		pool, _, _ := strings.Cut(name, "/")
		return !canOpen(name) || !slices.Contains(r.pools, pool)
	})
	return partition(names, func(name string) bool { return r.known.rows[name] != nil })
}

func (r *datasetRead) providerZvols() []string {
	var names []string
	for name := range r.known.rows {
		if rules.IsProviderZvol(name) {
			names = append(names, name)
		}
	}
	return names
}

// filesystemsToMeasure are the pools' roots, and all from there down to where a class or the provider has its zvols.
func (r *datasetRead) filesystemsToMeasure() []string {
	parents := map[string]bool{}
	for _, name := range slices.Concat(r.pools, r.parents) {
		parents[name] = true
	}
	for _, zvol := range r.providerZvols() {
		parents[path.Dir(zvol)] = true
	}
	var names []string
	for parent := range parents {
		names = append(names, lineage(parent)...)
	}
	return names
}

func partition(names []string, test func(string) bool) (passed, failed []string) {
	for _, name := range names {
		if test(name) {
			passed = append(passed, name)
		} else {
			failed = append(failed, name)
		}
	}
	return passed, failed
}

// changedDatasets collects the names that events bring. It is safe for concurrent use.
type changedDatasets struct {
	mu    sync.Mutex
	names map[string]bool
}

// add stops collecting once there are enough names to make the next read walk.
func (c *changedDatasets) add(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.names == nil {
		c.names = map[string]bool{}
	}
	if len(c.names) <= mostDoubtful {
		c.names[name] = true
	}
}

func (c *changedDatasets) take() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	names := slices.Collect(maps.Keys(c.names))
	clear(c.names)
	return names
}
