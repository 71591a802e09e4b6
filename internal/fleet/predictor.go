package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headroom-oracle/headroom/internal/sleep"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

// keepMeasurement is how long a Node is believed after it was last seen. An autoscaler removes a node
// that is too small for its pod, and without this memory would buy the same one again at once.
const keepMeasurement = 6 * time.Hour

// Predictor says what Node a new machine will become, and corrects that by the Nodes that
// earlier machines became. It is safe for concurrent use.
type Predictor struct {
	cluster *Cluster

	mu sync.Mutex
	// sightings holds the latest measurement of each set's Node, also for sets that have gone.
	sightings map[string]sighting
	// reconstructed holds the build of each set that has no recorded origin.
	reconstructed map[string]Build
	// announced holds the warnings that were last logged for each subject.
	announced map[string][]string
}

type sighting struct {
	talosnode.Measurement
	origin      Origin
	first, last time.Time
}

// NewPredictor returns a predictor that learns nothing until it is run.
func NewPredictor(cluster *Cluster) *Predictor {
	return &Predictor{cluster: cluster, sightings: map[string]sighting{}, announced: map[string][]string{}}
}

// Template is Cluster.Template with devices added, and lowered to what Nodes of the same origin have.
// Each lowered figure adds a warning. The spec must name its class.
func (p *Predictor) Template(spec Spec, size talosnode.Size, devices corev1.ResourceList) (talosnode.Template, error) {
	template, err := p.cluster.Template(spec, size)
	maps.Copy(template.Capacity, devices)
	template, shortfalls := template.LoweredTo(p.measurementsLike(spec, size))
	for _, s := range shortfalls {
		template.Warnings = append(template.Warnings, fmt.Sprintf(
			"Node %s of class %s offered %s of %s where %s was predicted, so new machines are taken to offer no more",
			s.Node, spec.Class, amountText(s.Found), s.Resource, amountText(s.Predicted)))
	}
	return template, err
}

// amountText rounds amounts of bytes, which a Node gives in bytes or KiB.
func amountText(amount resource.Quantity) string {
	const surelyBytes = 1 << 20
	if amount.Value() >= surelyBytes {
		return humanize.IBytesN(uint64(amount.Value()), 4)
	}
	return amount.String()
}

// measurementsLike returns the oldest first, so that a warning goes on naming the same Node.
func (p *Predictor) measurementsLike(spec Spec, size talosnode.Size) []talosnode.Measurement {
	p.mu.Lock()
	sightings := slices.Collect(maps.Values(p.sightings))
	p.mu.Unlock()
	// Most of Karpenter's shapes have no Node, and need no digest of their patches.
	sightings = slices.DeleteFunc(sightings, func(s sighting) bool { return s.origin.Size != size })
	if len(sightings) == 0 {
		return nil
	}
	slices.SortFunc(sightings, func(a, b sighting) int { return cmp.Or(a.first.Compare(b.first), cmp.Compare(a.Node, b.Node)) })
	origin := p.cluster.OriginOf(spec, size)
	var measurements []talosnode.Measurement
	for _, s := range sightings {
		if s.origin == origin {
			measurements = append(measurements, s.Measurement)
		}
	}
	return measurements
}

// Announce logs those warnings of a group or node class that it did not have at the last call.
func (p *Predictor) Announce(subject string, warnings []string) {
	p.mu.Lock()
	before := p.announced[subject]
	p.announced[subject] = warnings
	p.mu.Unlock()
	for _, warning := range warnings {
		if !slices.Contains(before, warning) {
			p.cluster.log.Warn("new nodes will not be quite as configured", "of", subject, "warning", warning)
		}
	}
}

// Run follows the cluster's machines and their Nodes until ctx ends.
func (p *Predictor) Run(ctx context.Context) {
	var logged string
	var listed time.Time
	for sleep.For(ctx, time.Second) {
		if p.cluster.Current() != nil {
			continue
		}
		machines := p.cluster.Machines()
		round, cancel := context.WithTimeout(ctx, writeDeadline)
		err := p.reconstructBuilds(round, machines)
		// An autoscaler orders again within seconds of seeing that a new node is too small.
		due := time.Since(listed) >= p.cluster.fleet.waits.NodeCheck || slices.ContainsFunc(machines, p.awaitsMeasurement)
		if due && p.cluster.kube != nil {
			listed = time.Now()
			err = errors.Join(err, p.measureNodes(round, machines))
		}
		cancel()
		if err != nil && err.Error() != logged && ctx.Err() == nil {
			logged = err.Error()
			p.cluster.log.Warn("predictions cannot be checked against real machines; trying again", "error", err)
		}
	}
}

// awaitsMeasurement says whether a new machine's Node may become Ready at any moment.
func (p *Predictor) awaitsMeasurement(m Machine) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, seen := p.sightings[m.Name]
	isNew := time.Since(m.Created) < p.cluster.fleet.waits.Join
	return isNew && !seen && m.NodeName != "" && !m.Removing
}

func (p *Predictor) measureNodes(ctx context.Context, machines []Machine) error {
	p.forgetOld(time.Now())
	if len(machines) == 0 {
		return nil
	}
	// Version 0 lets the API server answer from its cache.
	nodes, err := p.cluster.kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return fmt.Errorf("list nodes: %w", err)
	}
	clusterPatches := digestOfPatches(p.cluster.patchesOf(""))
	for _, m := range machines {
		i := slices.IndexFunc(nodes.Items, func(node corev1.Node) bool {
			return node.Name == m.NodeName && node.Spec.ProviderID == p.cluster.ProviderID(m.Name)
		})
		origin, recorded := m.origin()
		if i < 0 || !recorded || m.Removing {
			continue
		}
		// After an edit, a Node may show the old patches or the new, depending on whether it has rebooted.
		if origin.ClusterPatches == clusterPatches && !p.cluster.patchedByHand(m) {
			p.note(m.Name, origin, &nodes.Items[i], time.Now())
		}
	}
	return nil
}

func (p *Predictor) note(set string, origin Origin, node *corev1.Node, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	earlier := p.sightings[set]
	if measurement, ok := talosnode.Measure(node, earlier.Measurement, now); ok {
		p.sightings[set] = sighting{Measurement: measurement, origin: origin, first: cmp.Or(earlier.first, now), last: now}
	}
}

func (p *Predictor) forgetOld(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.sightings, func(_ string, s sighting) bool { return now.Sub(s.last) > keepMeasurement })
}
