package model

import (
	"slices"
	"time"
)

// Kind is the kind of a reservation.
type Kind string

const (
	// KindHold keeps room until it is released or expires.
	KindHold Kind = "hold"
	// KindMachines keeps room for named one-machine sets until Omni shows them.
	KindMachines Kind = "machines"
)

// State is the state of a reservation. Only StateHeld ever changes.
type State string

// The states of a reservation.
const (
	StateHeld      State = "held"
	StateFulfilled State = "fulfilled"
	StateReleased  State = "released"
	StateExpired   State = "expired"
)

// Reservation is a grant of room. It is a value: its slices are never changed
// in place, so copies may be kept and shared.
type Reservation struct {
	ID      string
	Kind    Kind
	State   State
	Class   string
	Cluster string
	// Host is empty for a ready-made class.
	Host string
	// Shape is the class as it was at the grant.
	Shape Shape
	Count int
	// Nodes has the node of each machine, in the order of Names. It is nil where any node might get one.
	Nodes []string
	// MustPin says that it is up to the writer to have each machine built on its node.
	MustPin bool
	// Names are the granted sets of a KindMachines reservation.
	Names []string
	// Unseen are the Names still charged here: Omni has not shown them, and a
	// write may yet land.
	Unseen []string
	Note   string
	Origin
	CreatedAt time.Time
	ExpiresAt time.Time
	// EndedAt is zero while it is held.
	EndedAt time.Time
}

// Origin identifies the request behind a reservation, so that a retry finds it.
type Origin struct {
	// Owner is the name of the caller's token; empty without tokens.
	Owner string
	// Key is the caller's idempotency key, if it gave one.
	Key string
	// Fingerprint is a digest of the request.
	Fingerprint string
}

// Charged counts the machines that the reservation still charges. A ledger
// needs exactly those reservations back after a restart for which it is not 0.
func (r Reservation) Charged() int {
	switch {
	case r.Kind == KindMachines:
		return len(r.Unseen)
	case r.State == StateHeld:
		return r.Count
	default:
		return 0
	}
}

// NodeOf is the node of one of its Names, or empty.
func (r Reservation) NodeOf(name string) string {
	if i := slices.Index(r.Names, name); i >= 0 && i < len(r.Nodes) {
		return r.Nodes[i]
	}
	return ""
}

// Gone is the refusal of a reservation that was released or has expired.
func (r Reservation) Gone() *Refusal {
	return Refuse(CodeGone, "reservation %s is %s: make a new one, with a new idempotency key", r.ID, r.State).About(r.ID)
}
