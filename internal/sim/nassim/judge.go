package nassim

import (
	"maps"
	"slices"
)

// Refusal is a change that the host turned down.
type Refusal struct {
	Method  string // the TrueNAS method that stands for the change, such as vm.start
	Subject string // the VM or dataset
	Err     error
}

// Refusals lists every change that the host turned down, oldest first.
func (n *NAS) Refusals() []Refusal {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.refusals)
}

// Traffic is what clients have done at the wire.
type Traffic struct {
	Calls           map[string]int // received, by method, whatever their outcome
	Connections     int            // ever made
	OpenConnections int
	Subscriptions   int // in force now
	Logins          int // successful ones
	FailedLogins    int
	RateLimited     int // calls refused by the limit before login
	TooManyCalls    int // calls refused because 20 were in flight
	MostConcurrent  int // most calls in flight on one connection, waiting ones included
	DatasetsOpened  int // ZFS datasets that calls had to open
	DatasetWalks    int // calls that went through all of them
}

// Traffic is a snapshot of the counters.
func (n *NAS) Traffic() Traffic {
	n.mu.Lock()
	defer n.mu.Unlock()
	traffic := n.traffic
	traffic.Calls = maps.Clone(traffic.Calls)
	traffic.OpenConnections = len(n.sessions)
	for s := range n.sessions {
		traffic.Subscriptions += len(s.subscriptions)
	}
	return traffic
}

// Calls is how often a method has been called at the wire.
func (n *NAS) Calls(method string) int { return n.Traffic().Calls[method] }
