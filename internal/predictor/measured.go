package predictor

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

// keepMeasurement is how long a Node is believed after it was last seen. An autoscaler removes a node
// that is too small for its pod, and without this memory would buy the same one again at once.
const keepMeasurement = 6 * time.Hour

// measuredNodes holds the latest measurement of each set's Node, also for sets that have gone.
type measuredNodes struct {
	mu    sync.Mutex
	bySet map[string]measuredNode
}

type measuredNode struct {
	talosnode.Measurement
	origin              fleet.Origin
	firstSeen, lastSeen time.Time
}

func (m *measuredNodes) add(set string, origin fleet.Origin, node *corev1.Node, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	earlier := m.bySet[set]
	measurement, ok := talosnode.Measure(node, earlier.Measurement, now)
	if !ok {
		return
	}
	if m.bySet == nil {
		m.bySet = map[string]measuredNode{}
	}
	m.bySet[set] = measuredNode{Measurement: measurement, origin: origin, firstSeen: cmp.Or(earlier.firstSeen, now), lastSeen: now}
}

func (m *measuredNodes) has(set string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, measured := m.bySet[set]
	return measured
}

// ofSize returns the oldest first, so that a warning goes on naming the same Node.
func (m *measuredNodes) ofSize(size talosnode.Size) (nodes []measuredNode) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, node := range m.bySet {
		if node.origin.Size == size {
			nodes = append(nodes, node)
		}
	}
	slices.SortFunc(nodes, func(a, b measuredNode) int {
		return cmp.Or(a.firstSeen.Compare(b.firstSeen), cmp.Compare(a.Node, b.Node))
	})
	return nodes
}

func (m *measuredNodes) sizesOf(class string) (sizes []talosnode.Size) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, node := range m.bySet {
		if node.origin.Build.Class == class {
			sizes = append(sizes, node.origin.Size)
		}
	}
	slices.SortFunc(sizes, func(a, b talosnode.Size) int {
		return cmp.Or(cmp.Compare(a.CPUs, b.CPUs), cmp.Compare(a.Memory, b.Memory), cmp.Compare(a.Disk, b.Disk))
	})
	return slices.Compact(sizes)
}

func (m *measuredNodes) forgetOld(now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.bySet, func(_ string, node measuredNode) bool { return now.Sub(node.lastSeen) > keepMeasurement })
}
