package fleet

import (
	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"

	"github.com/headroom-oracle/headroom/internal/talosnode"
)

// order is the resources that make one machine. The layers must exist before the set, or it boots without them.
type order struct {
	layers []resource.Resource
	set    *omni.MachineSet
}

// Omni applies a set's patches in the order of their IDs. The copies keep theirs, and ours comes last.
func copiedPatchID(set, original string) string { return "400-" + set + "-" + original }
func ownPatchID(set string) string              { return "900-" + set }

// newOrders prepares an order for each name, or says why no machine of the spec can be made.
func newOrders(c *Cluster, spec Spec, names []string) ([]order, error) {
	plan, err := c.Blueprints.planNode(spec)
	if err != nil {
		return nil, err
	}
	// The patches may ask for more CPUs, memory or disks than the class has. A ready-made machine's size is not known yet.
	if room := c.feed.Latest().Room(spec.Class); !room.ReadyMade {
		if _, err := plan.Template(c.Blueprints.hardware(spec, room.Size)); err != nil {
			return nil, err
		}
	}
	extensions, hasExtensions := c.Blueprints.layers.setExtensions(spec.Extends)

	orders := make([]order, len(names))
	for i, name := range names {
		layers, err := newPatches(plan, name, c.Names.ProviderID(name))
		if err != nil {
			return nil, err
		}
		if hasExtensions {
			list := omni.NewExtensionsConfiguration("schematic-" + name)
			list.TypedSpec().Value.Extensions = extensions
			layers = append(layers, list)
		}
		for _, layer := range layers {
			c.ownership.label(layer, spec.Group)
			layer.Metadata().Labels().Set(omni.LabelMachineSet, name)
		}
		orders[i] = order{layers: layers, set: newSet(spec, name)}
		c.ownership.label(orders[i].set, spec.Group)
	}
	return orders, nil
}

func newPatches(plan *talosnode.Plan, set, providerID string) ([]resource.Resource, error) {
	own, err := plan.OwnPatch(providerID)
	if err != nil {
		return nil, err
	}
	texts := map[string]string{ownPatchID(set): own}
	for _, original := range plan.Copies {
		texts[copiedPatchID(set, original.ID)] = original.Data
	}
	var patches []resource.Resource
	for id, text := range texts {
		r := omni.NewConfigPatch(id)
		if err := r.TypedSpec().Value.SetUncompressedData([]byte(text)); err != nil {
			return nil, err
		}
		patches = append(patches, r)
	}
	return patches, nil
}

func newSet(spec Spec, name string) *omni.MachineSet {
	r := omni.NewMachineSet(name)
	r.Metadata().Labels().Set(omni.LabelWorkerRole, "")
	for key, value := range spec.Annotations {
		r.Metadata().Annotations().Set(key, value)
	}
	r.TypedSpec().Value.UpdateStrategy = specs.MachineSetSpec_Rolling
	r.TypedSpec().Value.MachineAllocation = &specs.MachineSetSpec_MachineAllocation{Name: spec.Class, MachineCount: 1}
	return r
}
