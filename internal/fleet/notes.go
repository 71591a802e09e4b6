package fleet

import (
	"maps"
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/internal/omniconn"
)

// maxLag is how long a set that we wrote is believed over a mirror that does not show it.
const maxLag = 2 * time.Minute

// note is what this process knows of one set beyond what the mirror shows. A restart may lose it.
type note struct {
	// written is the set as we wrote it, until the mirror shows it.
	written *set
	// removed says that we have started its teardown.
	removed bool
	// registered says that its Node has been seen. registeredRequest is the set's request at the time.
	registered        bool
	registeredRequest string
	// missedSince is when the autoscaler began to say that it has no Node.
	missedSince time.Time
	// excused is how much of its time to join has passed while Omni was away or the cluster locked.
	excused time.Duration
	// stuck says that it has been reported as needing a person.
	stuck bool
}

// notes holds a note for each set, for as long as the set exists.
type notes struct {
	sets *omniconn.Table[set]

	mu    sync.Mutex
	bySet map[string]note
}

func newNotes(sets *omniconn.Table[set]) *notes {
	return &notes{sets: sets, bySet: map[string]note{}}
}

// change edits a set's note, and returns the result.
func (n *notes) change(name string, edit func(*note)) note {
	n.mu.Lock()
	defer n.mu.Unlock()
	changed := n.bySet[name]
	edit(&changed)
	n.bySet[name] = changed
	return changed
}

// withSets returns the notes, and all sets with those that we have just written.
// Both are read under one lock, so that no set is missed as it passes from the notes to the mirror.
func (n *notes) withSets() (map[string]note, map[string]set) {
	n.mu.Lock()
	defer n.mu.Unlock()
	sets := map[string]set{}
	for name, noted := range n.bySet {
		if noted.written != nil {
			sets[name] = *noted.written
		}
	}
	maps.Copy(sets, n.sets.Map())
	return maps.Clone(n.bySet), sets
}

// forgetSettled drops our own copy of each set that the mirror now shows, and the notes of sets that are gone.
func (n *notes) forgetSettled() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for name, noted := range n.bySet {
		_, shown := n.sets.Get(name)
		awaited := noted.written != nil && time.Since(noted.written.created) <= maxLag
		switch {
		case shown:
			noted.written = nil
			n.bySet[name] = noted
		case !awaited:
			delete(n.bySet, name)
		}
	}
}
