package fleet

import (
	"cmp"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/headroom-oracle/headroom/internal/talosnode"
)

// metaNetworkConfig is the key of the META partition under which Talos finds a network config.
const metaNetworkConfig = 0x0a

// Template predicts the Node of a machine of the spec with the given hardware. The spec's class supplies
// kernel arguments and other disks. An error says why no such machine can be made; the template then has what could be read.
func (c *Cluster) Template(spec Spec, size talosnode.Size) (talosnode.Template, error) {
	nodePlan, planErr := c.planNode(spec)
	template, err := nodePlan.Template(c.hardware(spec.Class, size))
	return template, cmp.Or(planErr, err)
}

// hardware adds the other disks of the class, as the oracle last reported them.
func (c *Cluster) hardware(class string, size talosnode.Size) talosnode.Hardware {
	fit := c.room.lastFit(class)
	hardware := talosnode.Hardware{Size: size}
	if disks := fit.GetShape().GetDisks(); len(disks) > 0 && !fit.GetReadyMade() {
		hardware.AllDisksKnown = true
		for _, disk := range disks[1:] {
			hardware.OtherDisks = append(hardware.OtherDisks, disk.GetSize())
		}
	}
	return hardware
}

// planNode gathers what Omni has on a machine of the spec. It returns a plan even with an error.
func (c *Cluster) planNode(spec Spec) (*talosnode.Plan, error) {
	cluster, _ := c.fleet.mirror.clusters.Get(c.name)
	createdOn, _ := c.fleet.mirror.configVersions.Get(c.name)
	class, _ := c.fleet.Class(spec.Class)
	clusterPatches, clusterErr := readPatches(c.patchesOf(""))
	basePatches, baseErr := readPatches(c.basePatches(spec))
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
