// Package defaults gives a cluster that has no NodePool one, with an OmniNodeClass, after its own workers.
package defaults

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

// name is that of both defaults. The manual's examples have it too, so applying those edits the defaults.
const name = "default"

// worker is a set of the user's that new machines could be modelled on.
type worker struct {
	fleet.WorkerSet
	node      talosnode.Template
	resizable bool
}

// chooseWorker picks the set whose machines are the most ordinary.
func chooseWorker(cluster *adapter.Cluster) (worker, error) {
	var (
		usable   []worker
		problems []error
	)
	for _, set := range cluster.Blueprints.WorkerSets() {
		class, exists := cluster.Fleet().Class(set.Class)
		node, err := nodeOf(cluster, set.ID)
		if !exists {
			err = fmt.Errorf("there is no class %q in Omni", set.Class)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("worker set %s cannot be copied: %w", set.ID, err))
			continue
		}
		// Even the smallest shape of a class with a GPU would take that GPU.
		usable = append(usable, worker{set, node, class.Resizable() == nil && !class.HasDevices()})
	}
	switch {
	case len(usable) > 0:
		return slices.MinFunc(usable, func(a, b worker) int {
			return cmp.Or(slices.Compare(a.oddities(cluster.Name()), b.oddities(cluster.Name())), cmp.Compare(b.Count, a.Count), cmp.Compare(a.ID, b.ID))
		}), nil
	case len(problems) > 0:
		return worker{}, fmt.Errorf("%w; mend that, or apply a NodePool and an OmniNodeClass of your own", problems[0])
	}
	return worker{}, errors.New("it has no set of workers that uses a MachineClass: " +
		"add one in Omni (a size of 0 will do), or apply a NodePool and an OmniNodeClass of your own")
}

func nodeOf(cluster *adapter.Cluster, set string) (talosnode.Template, error) {
	return cluster.Blueprints.Template(fleet.Spec{Extends: set}, talosnode.Size{})
}

// oddities has a 1 for each thing that speaks against the set, the gravest first.
func (w worker) oddities(cluster string) []int {
	lasting, _ := splitTaints(w.node.Taints)
	keepsPodsOff := slices.ContainsFunc(lasting, func(t corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule })
	var ranks []int
	// Omni gives the name CLUSTER-workers to the set that the user has not named.
	for _, odd := range []bool{keepsPodsOff, !w.resizable, w.ID != cluster+"-workers"} {
		ranks = append(ranks, map[bool]int{true: 1}[odd])
	}
	return ranks
}

// nodeClass cuts VMs to size where the provider allows that, and otherwise offers the set's class as it is.
func (w worker) nodeClass() *v1alpha1.OmniNodeClass {
	nodeClass := &v1alpha1.OmniNodeClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.Spec{Extends: w.ID}}
	if w.resizable {
		nodeClass.Spec.Sized = []v1alpha1.SizedTerm{{Base: w.Class}}
	} else {
		nodeClass.Spec.Classes = []v1alpha1.ClassTerm{{Name: w.Class}}
	}
	return nodeClass
}

// nodePool repeats the labels and taints that Talos gives the node, since Karpenter looks for them in the pool.
func nodePool(nodeClass string, node talosnode.Template, idle time.Duration) *karpv1.NodePool {
	pool := &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: name}}
	pool.Spec.Disruption.ConsolidateAfter = karpv1.MustParseNillableDuration(fmt.Sprintf("%.0fs", idle.Seconds()))
	pool.Spec.Template.Labels = customLabels(node.Labels)
	spec := &pool.Spec.Template.Spec
	spec.NodeClassRef = &karpv1.NodeClassReference{Group: v1alpha1.Group, Kind: "OmniNodeClass", Name: nodeClass}
	spec.Requirements = []karpv1.NodeSelectorRequirementWithMinValues{}
	// Omni upgrades Talos in place, so age is no reason to replace a node.
	spec.ExpireAfter = karpv1.MustParseNillableDuration(karpv1.Never)
	spec.Taints, spec.StartupTaints = splitTaints(node.Taints)
	return pool
}

// customLabels leaves out those that instance types have anyway, and those that a NodePool may not set.
func customLabels(labels map[string]string) map[string]string {
	custom := map[string]string{}
	for key, value := range labels {
		_, isAlias := karpv1.NormalizedLabels[key]
		if !isAlias && !karpv1.WellKnownLabels.Has(key) && karpv1.IsRestrictedLabel(key) == nil {
			custom[key] = value
		}
	}
	return custom
}

// splitTaints tells apart those that an agent lifts when the node is ready. No pod needs to tolerate them.
func splitTaints(taints []corev1.Taint) (lasting, startup []corev1.Taint) {
	for _, taint := range taints {
		if strings.HasSuffix(taint.Key, "not-ready") || strings.HasSuffix(taint.Key, "/uninitialized") {
			startup = append(startup, taint)
		} else {
			lasting = append(lasting, taint)
		}
	}
	return lasting, startup
}
