// Package predictor says what Node a new machine will become, and corrects that by the Nodes that earlier machines became.
package predictor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/kubeview"
	"github.com/headroom-oracle/headroom/internal/rounds"
	"github.com/headroom-oracle/headroom/internal/sleep"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

const roundTimeout = 10 * time.Second

// Predictor serves one cluster. It is safe for concurrent use.
type Predictor struct {
	cluster *fleet.Cluster
	kube    *kubeview.View
	waits   fleet.Waits
	log     *slog.Logger

	measured measuredNodes
	builds   reconstructedBuilds

	mu sync.Mutex
	// announced holds the warnings that were last logged for each subject.
	announced map[string][]string
}

// New returns a predictor that learns nothing until it is run. If kube is nil, it measures no Node.
func New(cluster *fleet.Cluster, kube *kubeview.View, waits fleet.Waits, log *slog.Logger) *Predictor {
	return &Predictor{cluster: cluster, kube: kube, waits: waits, log: log, announced: map[string][]string{}}
}

// Template is Blueprints.Template with devices added, and lowered to what Nodes of the same origin have.
// Each lowered figure adds a warning. The spec must name its class.
func (p *Predictor) Template(spec fleet.Spec, size talosnode.Size, devices corev1.ResourceList) (talosnode.Template, error) {
	return p.Templates(spec)(size, devices)
}

// Templates is Template for one spec.
type Templates func(size talosnode.Size, devices corev1.ResourceList) (talosnode.Template, error)

// Templates reads the spec's patches once, for a caller that is about to predict many sizes.
func (p *Predictor) Templates(spec fleet.Spec) Templates {
	predict := p.cluster.Blueprints.Templates(spec)
	return func(size talosnode.Size, devices corev1.ResourceList) (talosnode.Template, error) {
		template, err := predict(size)
		maps.Copy(template.Capacity, devices)
		return p.lowered(template, spec, size), err
	}
}

// MeasuredSizes lists the sizes in which Nodes of a class, or of its shapes, have been measured, smallest first.
func (p *Predictor) MeasuredSizes(class string) []talosnode.Size { return p.measured.sizesOf(class) }

func (p *Predictor) lowered(template talosnode.Template, spec fleet.Spec, size talosnode.Size) talosnode.Template {
	template, shortfalls := template.LoweredTo(p.measurementsLike(spec, size))
	for _, s := range shortfalls {
		template.Warnings = append(template.Warnings, fmt.Sprintf(
			"Node %s of class %s offered %s of %s where %s was predicted, so new machines are taken to offer no more",
			s.Node, spec.Class, amountText(s.Found), s.Resource, amountText(s.Predicted)))
	}
	return template
}

// amountText rounds amounts of bytes, which a Node gives in bytes or KiB.
func amountText(amount resource.Quantity) string {
	const surelyBytes = 1 << 20
	if amount.Value() >= surelyBytes {
		return humanize.IBytesN(uint64(amount.Value()), 4)
	}
	return amount.String()
}

func (p *Predictor) measurementsLike(spec fleet.Spec, size talosnode.Size) []talosnode.Measurement {
	nodes := p.measured.ofSize(size)
	// Most of Karpenter's shapes have no Node, and need no digest of their patches.
	if len(nodes) == 0 {
		return nil
	}
	origin := p.cluster.Origins.Of(spec, size)
	var measurements []talosnode.Measurement
	for _, node := range nodes {
		if node.origin == origin {
			measurements = append(measurements, node.Measurement)
		}
	}
	return measurements
}

// Outdated returns a test of whether a machine was built otherwise than the spec would build one now.
// The spec must name its class. While that class is missing, nothing is outdated.
func (p *Predictor) Outdated(spec fleet.Spec) func(fleet.Machine) bool {
	wanted := p.cluster.Origins.BuildOf(spec)
	return func(m fleet.Machine) bool {
		if wanted.Revision == "" {
			return false
		}
		build, known := p.BuildOf(m)
		return known && build != wanted
	}
}

// BuildOf returns what a machine was built from. For a set without a record of that, it is known only once the predictor has run.
func (p *Predictor) BuildOf(m fleet.Machine) (build fleet.Build, known bool) {
	if origin, recorded := m.Origin(); recorded {
		return origin.Build, true
	}
	return p.builds.of(m.Name)
}

// Announce logs those warnings of a group or node class that it did not have at the last call.
func (p *Predictor) Announce(subject string, warnings []string) {
	p.mu.Lock()
	before := p.announced[subject]
	p.announced[subject] = warnings
	p.mu.Unlock()
	for _, warning := range warnings {
		if !slices.Contains(before, warning) {
			p.log.Warn("new nodes will not be quite as configured", "of", subject, "warning", warning)
		}
	}
}

// Run follows the cluster's machines and their Nodes until ctx ends.
func (p *Predictor) Run(ctx context.Context) {
	warning := rounds.Warning{Log: p.log, Message: "predictions cannot be checked against real machines; trying again"}
	var measuredAt time.Time
	var measureErr error
	for sleep.For(ctx, time.Second) {
		if p.cluster.Current() != nil {
			continue
		}
		machines := p.cluster.Machines.List()
		round, cancel := context.WithTimeout(ctx, roundTimeout)
		buildsErr := p.builds.update(round, p.cluster, machines)
		// An autoscaler orders again within seconds of seeing that a new node is too small.
		due := time.Since(measuredAt) >= p.waits.NodeCheck || slices.ContainsFunc(machines, p.awaitsMeasurement)
		if due && p.kube != nil {
			measuredAt = time.Now()
			measureErr = p.measureNodes(round, machines)
		}
		cancel()
		warning.Report(ctx, errors.Join(buildsErr, measureErr))
	}
}

// awaitsMeasurement says whether a new machine's Node may become Ready at any moment.
func (p *Predictor) awaitsMeasurement(m fleet.Machine) bool {
	isNew := time.Since(m.Created) < p.waits.Join
	return isNew && m.NodeName != "" && !m.Removing && !p.measured.has(m.Name)
}

func (p *Predictor) measureNodes(ctx context.Context, machines []fleet.Machine) error {
	p.measured.forgetOld(time.Now())
	if len(machines) == 0 {
		return nil
	}
	nodes, err := p.kube.Nodes(ctx)
	if err != nil {
		return err
	}
	for _, m := range machines {
		i := slices.IndexFunc(nodes, func(node *corev1.Node) bool {
			return node.Name == m.NodeName && node.Spec.ProviderID == p.cluster.Names.ProviderID(m.Name)
		})
		if i < 0 || m.Removing {
			continue
		}
		if origin, unedited := p.cluster.Origins.Unedited(m); unedited {
			p.measured.add(m.Name, origin, nodes[i], time.Now())
		}
	}
	return nil
}
