package truenas

import (
	"encoding/json"
	"strings"
)

// event leaves out the changed row: it can be partial, and can hold a passphrase.
type event struct {
	Collection string `json:"collection"`
	Fields     struct {
		Memory json.RawMessage `json:"memory"`
	} `json:"fields"`
}

// notified runs on the connection's goroutine.
func (w *watch) notified(m message) {
	var e event
	_ = json.Unmarshal(m.Params, &e) // an event that cannot be read is still a cue
	if !strings.HasPrefix(e.Collection, realtimeName) {
		w.source.Refresh()
		return
	}
	w.realtimeNotified(m.Method, e.Fields.Memory)
}
