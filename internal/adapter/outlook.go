package adapter

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"

	"github.com/headroom-oracle/headroom/internal/demand"
	"github.com/headroom-oracle/headroom/internal/oraclefeed"
)

// Option is a kind of node that the autoscaler could add.
type Option struct {
	Node  *corev1.Node
	Class string
	// Resized, if set, is the shape that is made from the class.
	Resized oraclefeed.Resized
	// Cut, if set, gives the shape that a machine of this option would really get. It is at most Resized.
	Cut  func(demand.Machine) oraclefeed.Resized
	Room oraclefeed.Room
	// Pool is its group or NodePool.
	Pool string
	// Machines are the sets of the machines of this kind that the cluster has.
	Machines []string
}

// shapeFor is zero for an option that is a class.
func (o Option) shapeFor(machine demand.Machine) oraclefeed.Resized {
	if o.Cut != nil {
		return o.Cut(machine)
	}
	return o.Resized
}

// Ceiling is the largest of the VMs that are cut to size.
type Ceiling struct {
	// Node has as allocatable what its DaemonSets leave.
	Node *corev1.Node
	// Name names the VM in a sentence. Advice is a sentence that says how to get a larger one.
	Name, Advice string
}

// Outlook is what only an adapter knows of how its cluster can grow.
type Outlook struct {
	// Options include those whose pool is at its limit, since a machine of theirs may be on its way.
	Options []Option
	Limits  demand.Limits
	// PriorityCutoff, if set, is the least priority of a pod that the autoscaler adds a node for.
	PriorityCutoff *int32
}

// WithinLimits returns the options of which the autoscaler may add one more.
func (o Outlook) WithinLimits() []Option {
	return slices.DeleteFunc(slices.Clone(o.Options), func(option Option) bool { return !o.Limits.Allow(option.Pool, option.Node.Status.Capacity) })
}

func (o Outlook) serves(pod *corev1.Pod) bool {
	return demand.IsWaiting(pod) && (o.PriorityCutoff == nil || scheduling.PodPriority(pod) >= *o.PriorityCutoff)
}
