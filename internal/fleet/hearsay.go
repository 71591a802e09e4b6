package fleet

import (
	"sync"
	"time"
)

// hearsay keeps what an autoscaler has said about Nodes, for an adapter that cannot read Kubernetes itself.
type hearsay struct {
	notes *notes
	nodes nodeMatcher
	// patience is how long the autoscaler must miss a Node before it is believed.
	patience time.Duration

	mu sync.Mutex
	// lastShown is when the autoscaler last showed any Node of this cluster.
	lastShown time.Time
}

// noteShown takes a Node that the autoscaler has shown.
func (h *hearsay) noteShown(machines []Machine, nodeName, providerID string) {
	isOurs := h.nodes.isOnlyInCluster(nodeName)
	h.mu.Lock()
	defer h.mu.Unlock()
	if isOurs {
		h.lastShown = time.Now()
	}
	for _, m := range machines {
		if h.nodes.mayBeNodeOf(m, nodeName, providerID) {
			h.notes.change(m.Name, func(n *note) { n.missedSince = time.Time{} })
		}
	}
}

// noteMissed takes the autoscaler's word that a machine has lost its Node. That is believed once it has
// said so for a while, during which it showed other Nodes of this cluster and never this one.
func (h *hearsay) noteMissed(name string) (believed bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	since := h.notes.change(name, func(n *note) {
		if n.missedSince.IsZero() {
			n.missedSince = time.Now()
		}
	}).missedSince
	return time.Since(since) >= h.patience && h.lastShown.After(since)
}
