// Package link defines what the supervisor and a child say to each other. Each message is a line of JSON.
//
// Orders go to the child's standard input. Its end tells the child to stop, so no child outlives
// a supervisor that was killed. Reports come back on a pipe of their own, and need no port.
package link

import (
	"time"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/footprint"
)

const (
	// ReportsFile is the descriptor on which a child reports: the first after standard error.
	ReportsFile = 3
	// Heartbeat is the longest time between two reports.
	Heartbeat = 5 * time.Second
	// StopTimeout is how long a child may take to stop.
	StopTimeout = 8 * time.Second
)

// Order is sent at the start, and whenever it changes.
type Order struct {
	footprint.Cluster
	// Stale says that Omni cannot be read, so this is only the last that was known.
	Stale bool
}

// State is one word for how a cluster is doing.
type State string

// The states. docs/one-adapter.md explains each.
const (
	Starting    State = "starting"
	Serving     State = "serving"
	Observing   State = "observing"
	Blocked     State = "blocked"
	Yielding    State = "yielding"
	Leaving     State = "leaving"
	Left        State = "left"
	Unreachable State = "unreachable"
	Failed      State = "failed"
	Refused     State = "refused"
)

// IsTrouble says whether a cluster in this state does not get what was asked for.
func (s State) IsTrouble() bool {
	return s == Blocked || s == Yielding || s == Unreachable || s == Failed || s == Refused
}

// Status is a state with its reason, if that needs one.
type Status struct {
	State  State
	Reason string
}

// Report is a child's news.
type Report struct {
	Status
	// Metrics holds Prometheus's metric families, each as a protocol buffer.
	Metrics [][]byte
}
