package truenas

import (
	"encoding/json"
	"strings"
)

// event leaves out the changed row: it can be partial, and can hold a passphrase.
type event struct {
	Collection string `json:"collection"`
	// ID is empty for the collections that number their rows.
	ID     string `json:"id"`
	Fields struct {
		Memory json.RawMessage `json:"memory"`
	} `json:"fields"`
}

// notified runs on the connection's goroutine.
func (w *watch) notified(m message) {
	var e event
	_ = json.Unmarshal(m.Params, &e) // an event that cannot be read is still a cue
	isOfADataset := e.Collection == "pool.dataset.query"
	isOfASnapshotOrBookmark := isOfADataset && strings.ContainsAny(e.ID, "@#")
	switch {
	case strings.HasPrefix(e.Collection, realtimeName):
		w.realtimeNotified(m.Method, e.Fields.Memory)
	case isOfASnapshotOrBookmark:
		// Pruning sends one of these for each snapshot. It only frees space, which the next poll sees.
	case isOfADataset:
		w.reader.datasets.changes.add(e.ID)
		w.source.Refresh()
	default:
		w.source.Refresh()
	}
}
