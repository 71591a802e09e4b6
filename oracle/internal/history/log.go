package history

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// MaxEvents is how many events are kept.
	MaxEvents = 5000
	// foldWindow is how long an event takes in others on its topic.
	foldWindow = 15 * time.Minute
	// maxMessage and maxName are in bytes.
	maxMessage = 1000
	maxName    = 253
)

// Store keeps the record across restarts.
type Store interface {
	History(ctx context.Context) ([]Event, []Sample, error)
	// SaveHistory also forgets events under firstID, and samples before firstAt.
	SaveHistory(ctx context.Context, events []Event, samples []Sample, firstID int64, firstAt time.Time) error
}

// Log is the record in memory. Writing to it never waits for I/O; Flush stores it.
type Log struct {
	store  Store
	listen func(Event)

	mu sync.Mutex
	// events and samples are oldest first.
	events  []Event
	samples []Sample
	latest  map[Topic]int64
	// unsaved holds IDs, and unsavedSamples counts the newest samples.
	unsaved        map[int64]bool
	unsavedSamples int
	grown          chan struct{}
}

// Open loads the record. listen gets each new event that is no repeat, and must not block.
func Open(ctx context.Context, store Store, listen func(Event)) (*Log, error) {
	l := &Log{store: store, listen: listen, latest: map[Topic]int64{}, unsaved: map[int64]bool{}, grown: make(chan struct{})}
	var err error
	l.events, l.samples, err = store.History(ctx)
	for _, event := range l.events {
		l.latest[event.Topic] = event.ID
	}
	return l, err
}

func (l *Log) find(id int64) (int, bool) {
	return slices.BinarySearchFunc(l.events, id, func(e Event, id int64) int { return cmp.Compare(e.ID, id) })
}

// Record adds an event, or folds it into a recent one on its topic.
func (l *Log) Record(e Event) {
	e.Class, e.Cluster, e.Message = clip(e.Class, maxName), clip(e.Cluster, maxName), clip(e.Message, maxMessage)
	l.mu.Lock()
	defer l.mu.Unlock()
	if earlier := l.repeatedBy(e); earlier != nil {
		earlier.fold(e)
		l.unsaved[earlier.ID] = true
		return
	}
	// An ID from the clock is not used again after a crash that lost the last events.
	e.ID, e.LastAt = e.At.UnixMicro(), e.At
	if n := len(l.events); n > 0 {
		e.ID = max(e.ID, l.events[n-1].ID+1)
	}
	l.events, l.latest[e.Topic], l.unsaved[e.ID] = append(l.events, e), e.ID, true
	if oldest := l.events[0]; len(l.events) > MaxEvents {
		l.events = l.events[1:]
		delete(l.unsaved, oldest.ID)
		if l.latest[oldest.Topic] == oldest.ID {
			delete(l.latest, oldest.Topic)
		}
	}
	close(l.grown)
	l.grown = make(chan struct{})
	l.listen(e)
}

// repeatedBy returns the event that e should be folded into, or nil.
func (l *Log) repeatedBy(e Event) *Event {
	i, found := l.find(l.latest[e.Topic])
	if !found || e.At.Sub(l.events[i].At) >= foldWindow {
		return nil
	}
	earlier := &l.events[i]
	if e.Kind == ConfigReloaded || e.Kind == ConfigRejected {
		// The newest of these events must say whether the file is in force, and why not.
		lastVerdict := max(l.latest[Topic{Kind: ConfigReloaded}], l.latest[Topic{Kind: ConfigRejected}])
		if earlier.ID != lastVerdict || earlier.Message != e.Message {
			return nil
		}
	}
	return earlier
}

func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// Filter selects events. Zero fields select all.
type Filter struct {
	Kind    Kind
	Cluster string
	After   int64
	Limit   int
}

// Events returns the newest that match, newest first, and a channel that the next new event closes.
func (l *Log) Events(f Filter) (events []Event, grown <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range slices.Backward(l.events) {
		if e.ID <= f.After || len(events) == cmp.Or(f.Limit, MaxEvents) {
			break
		}
		if cmp.Or(f.Kind, e.Kind) == e.Kind && cmp.Or(f.Cluster, e.Cluster) == e.Cluster {
			events = append(events, e)
		}
	}
	return events, l.grown
}

// NextEvents returns the oldest that match, so that a reader who is behind skips none.
// The page itself is newest first. more says that newer ones follow it.
func (l *Log) NextEvents(f Filter) (page []Event, more bool) {
	limit := cmp.Or(f.Limit, MaxEvents)
	f.Limit = 0
	all, _ := l.Events(f)
	newer := max(0, len(all)-limit)
	return all[newer:], newer > 0
}

// Flush stores what has changed. What it cannot store is tried again by the next.
func (l *Log) Flush(ctx context.Context) error {
	l.mu.Lock()
	var events []Event
	for id := range l.unsaved {
		if i, ok := l.find(id); ok {
			events = append(events, l.events[i])
		}
	}
	ids, count := l.unsaved, min(l.unsavedSamples, len(l.samples))
	samples := slices.Clone(l.samples[len(l.samples)-count:])
	l.unsaved, l.unsavedSamples = map[int64]bool{}, 0
	var (
		firstID int64
		firstAt time.Time
	)
	if len(l.events) > 0 {
		firstID = l.events[0].ID
	}
	if len(l.samples) > 0 {
		firstAt = l.samples[0].At
	}
	l.mu.Unlock()
	if len(events)+len(samples) == 0 {
		return nil
	}
	err := l.store.SaveHistory(ctx, events, samples, firstID, firstAt)
	if err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		maps.DeleteFunc(ids, func(id int64, _ bool) bool { return id < l.events[0].ID })
		maps.Copy(l.unsaved, ids)
		l.unsavedSamples += count
	}
	return err
}
