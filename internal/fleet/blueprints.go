package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/internal/oraclefeed"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

// metaNetworkConfig is the key of the META partition under which Talos finds a network config.
const metaNetworkConfig = 0x0a

// Spec says what a new machine is.
type Spec struct {
	Group string
	// Class defaults to that of the set in Extends.
	Class string
	// Extends names a MachineSet whose patches and extensions are copied.
	Extends string
	// WithoutDataDisk predicts the Node of a shape that lacks the class's data disk. It does not change the class.
	WithoutDataDisk bool
	// Labels and Taints are for the Node, and win over the user's patches.
	Labels map[string]string
	Taints []corev1.Taint
	// DefaultLabels are for the Node too, but give way to Labels and to the user's patches.
	DefaultLabels map[string]string
	// Annotations are for the MachineSet.
	Annotations map[string]string
}

// WorkerSet is a set of the user's that takes its machines from a class.
type WorkerSet struct {
	ID, Class string
	Count     int
}

// Blueprints says what a Spec would make in one cluster. It writes nothing.
type Blueprints struct {
	cluster string
	mirror  *mirror
	layers  layers
	feed    *oraclefeed.Feed
}

// WorkerSets lists the sets that a Spec can extend.
func (b Blueprints) WorkerSets() []WorkerSet {
	var sets []WorkerSet
	for _, s := range b.mirror.sets.List() {
		if b.checkBase(s) == nil {
			sets = append(sets, WorkerSet{s.id, s.class, s.count})
		}
	}
	return sets
}

func (b Blueprints) checkBase(base set) error {
	switch {
	case base.labels[omni.LabelCluster] != b.cluster || base.tearingDown:
		return fmt.Errorf("is no MachineSet of cluster %s: see `omnictl get machinesets`", b.cluster)
	case has(base.labels, omni.LabelControlPlaneRole):
		return errors.New("is a control plane: extend a set of workers")
	case madeByHeadroom(base):
		return errors.New("is one of Headroom's machines: extend a set of your own")
	case base.class == "":
		return errors.New("has no MachineClass: give it one, or use class in place of extends")
	}
	return nil
}

// Resolve fills in the class, or says why no machine can be made from the spec.
func (b Blueprints) Resolve(spec Spec) (Spec, error) {
	if spec.Extends == "" {
		return spec, nil
	}
	base, _ := b.mirror.sets.Get(spec.Extends)
	if err := b.checkBase(base); err != nil {
		return spec, fmt.Errorf("extends: %q %w", spec.Extends, err)
	}
	if spec.Class == "" {
		spec.Class = base.class
	}
	return spec, nil
}

// Template predicts the Node of a machine of the spec with the given hardware. The spec's class supplies
// kernel arguments and other disks. An error says why no such machine can be made; the template then has what could be read.
func (b Blueprints) Template(spec Spec, size talosnode.Size) (talosnode.Template, error) {
	return b.Templates(spec)(size)
}

// Templates is Template for many sizes. It reads the patches only once.
func (b Blueprints) Templates(spec Spec) func(talosnode.Size) (talosnode.Template, error) {
	nodePlan, planErr := b.planNode(spec)
	return func(size talosnode.Size) (talosnode.Template, error) {
		template, err := nodePlan.Template(b.hardware(spec, size))
		return template, cmp.Or(planErr, err)
	}
}

// hardware adds the other disks of the class, as the oracle last reported them.
func (b Blueprints) hardware(spec Spec, size talosnode.Size) talosnode.Hardware {
	hardware := talosnode.Hardware{Size: size}
	if room := b.feed.Latest().Room(spec.Class); len(room.Disks) > 0 && !room.ReadyMade {
		hardware.AllDisksKnown = true
		hardware.OtherDisks = room.Disks[1:]
		class, _ := b.mirror.classes.Get(spec.Class)
		if i := class.dataDisk; spec.WithoutDataDisk && i > 0 && i < len(room.Disks) {
			hardware.OtherDisks = slices.Concat(room.Disks[1:i], room.Disks[i+1:])
		}
	}
	return hardware
}

// planNode gathers what Omni has on a machine of the spec. It returns a plan even with an error.
func (b Blueprints) planNode(spec Spec) (*talosnode.Plan, error) {
	cluster, _ := b.mirror.clusters.Get(b.cluster)
	createdOn, _ := b.mirror.configVersions.Get(b.cluster)
	class, _ := b.mirror.classes.Get(spec.Class)
	clusterPatches, clusterErr := readPatches(b.layers.clusterPatches())
	basePatches, baseErr := readPatches(b.layers.setPatches(spec.Extends))
	nodePlan, err := talosnode.NewPlan(talosnode.Order{
		CreatedOn: createdOn, Runs: cluster.talosVersion,
		ClusterPatches: clusterPatches, BasePatches: basePatches,
		Class: spec.Class, KernelArgs: class.spec.GetAutoProvision().GetKernelArgs(),
		Labels: spec.Labels, DefaultLabels: spec.DefaultLabels, Taints: spec.Taints,
	})
	return nodePlan, cmp.Or(clusterErr, baseErr, err, class.checkMetaValues())
}

func readPatches(patches []patch) (read []talosnode.Patch, err error) {
	for _, p := range patches {
		if p.err != nil {
			return read, fmt.Errorf("config patch %s cannot be read, so the node cannot be predicted: %w", p.id, p.err)
		}
		read = append(read, talosnode.Patch{ID: p.id, Data: p.data})
	}
	return read, nil
}

// checkMetaValues refuses a class that writes one machine's address or hostname into the META partition of all.
func (c Class) checkMetaValues() error {
	for _, meta := range c.spec.GetAutoProvision().GetMetaValues() {
		var network struct{ Addresses, Hostnames []yaml.Node }
		isNetwork := meta.GetKey() == metaNetworkConfig && yaml.Unmarshal([]byte(meta.GetValue()), &network) == nil
		if isNetwork && len(network.Addresses)+len(network.Hostnames) > 0 {
			return fmt.Errorf("class %s gives every machine the same address or hostname by META key 0x0a: remove that value", c.Name)
		}
	}
	return nil
}
