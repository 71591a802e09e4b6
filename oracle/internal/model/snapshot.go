package model

import "time"

// Snapshot is all that a ledger has been told, from which another gives the same answers.
type Snapshot struct {
	At     time.Time
	Config Config
	Hosts  map[string]NodeView
	// Memory is what each host's samples have told, the earlier ones included.
	Memory       map[string]MemoryUse
	Omni         *OmniView
	Reservations []Reservation
	Freezes      []Freeze
}
