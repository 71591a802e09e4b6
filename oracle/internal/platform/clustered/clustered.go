// Package clustered holds the rules of the hypervisors that are counted node by node: Proxmox, vSphere and Nutanix.
//
// Their providers check no capacity, and name each VM after its request. What else differs between them
// is either in the provider's dialect, or is said by the view.
package clustered

import (
	"fmt"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/internal/providerdata"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
	"github.com/headroom-oracle/headroom/oracle/internal/platform/zfs"
)

// Platform implements platform.Platform.
type Platform struct {
	Dialect providerdata.Dialect
	// MemoryUnit and DiskUnit are what the provider counts in.
	MemoryUnit, DiskUnit model.Bytes
	// StorageKey, when set, is the key without which the provider finds no storage for a disk.
	StorageKey string
}

// Speaking returns the platform of a provider that counts in MiB and GiB.
func Speaking(dialect providerdata.Dialect, storageKey string) Platform {
	return Platform{Dialect: dialect, MemoryUnit: model.MiB, DiskUnit: model.GiB, StorageKey: storageKey}
}

// ReadClass implements platform.Platform.
func (p Platform) ReadClass(providerData string) model.Class {
	machine, err := p.Dialect(providerData)
	if err != nil {
		return model.Class{Problem: err.Error()}
	}
	namesNoStorage := func(disk providerdata.Volume) bool { return disk.Storage == "" && disk.Selector == "" }
	switch shape := p.shapeOf(machine); {
	case machine.Refusal != "":
		return model.Class{Problem: machine.Refusal, Intended: shape}
	case p.StorageKey != "" && slices.ContainsFunc(machine.Disks, namesNoStorage):
		return model.Class{Problem: fmt.Sprintf("a disk has no %s, without which the provider fails: give each disk one", p.StorageKey), Intended: shape}
	default:
		return model.Class{Shape: shape, Warnings: machine.Doubts, IsEstimate: len(machine.Doubts) > 0}
	}
}

// ReadRequest implements platform.Platform.
func (p Platform) ReadRequest(providerData string) (model.Shape, error) {
	machine, err := p.Dialect(providerData)
	return p.shapeOf(machine), err
}

func (p Platform) shapeOf(m providerdata.Machine) model.Shape {
	shape := model.Shape{CPUs: m.CPUs, Memory: p.MemoryUnit.Times(m.Memory), Siting: model.Siting{
		Node: m.Node, Group: m.Group, Template: m.Template, Devices: slices.Sorted(slices.Values(m.Devices)), HugePages: m.HugePages,
	}}
	for _, disk := range m.Disks {
		shape.Disks = append(shape.Disks, model.Disk{Pool: disk.Storage, Selector: disk.Selector, Size: p.DiskUnit.Times(disk.Size)})
	}
	return shape
}

// Interpret implements platform.Platform.
func (Platform) Interpret(cfg model.HostConfig, view model.HostView, orders []platform.Order) platform.Host {
	host := platform.Host{Land: LandingsOf(view), KeptFreeOn: map[string]model.Bytes{}}
	for _, node := range view.Nodes {
		host.KeptFreeOn[node.Name] = zfs.KeptFree(cfg, model.HostView{Memory: node.Memory, KeptFree: node.KeptFree})
	}
	host.Progress, host.Unordered = match(view.VMs, orders)
	var unseen []string
	for i, order := range orders {
		// A clone waits on any node, and starts on one with room. Such a VM is the copy that match made.
		if vm := host.Progress[i].VM; vm != nil && vm.State == model.VMStopped && !order.IsLeaving() && isBalanced(view, vm.Node) {
			vm.Node = ""
		}
		isLongBuilt := order.UUID != "" && order.State == model.MachineProvisioning && view.Began.Sub(order.Since) > longestBuild
		if isLongBuilt && host.Progress[i].VM == nil {
			unseen = append(unseen, order.Name)
		}
	}
	host.Rules = Rules{unseen: unseen}
	return host
}

func isBalanced(view model.HostView, name string) bool {
	return slices.ContainsFunc(view.Nodes, func(node model.NodeView) bool { return node.Name == name && node.Balanced })
}

// longestBuild is how long after its request a VM should be there.
const longestBuild = 15 * time.Minute

// Rules implements platform.Rules. They refuse nothing, since all that a machine needs is judged on its node.
type Rules struct {
	// unseen are the requests that the provider has built, and whose VM the host does not show.
	unseen []string
}

// DiskCost implements platform.Rules.
func (Rules) DiskCost(disk model.Disk) platform.DiskCost {
	return platform.DiskCost{Reserved: disk.Size}
}

// Obstacles implements platform.Rules.
func (Rules) Obstacles(model.Shape, []string) platform.Obstacles { return platform.Obstacles{} }

// MemoryGate implements platform.Rules.
func (Rules) MemoryGate(model.Shape, platform.MemoryLoad) model.Bound { return model.Unbounded() }

// Warnings implements platform.Rules.
func (r Rules) Warnings(model.Budget, time.Time) (aboutMemory, aboutDisks []string) {
	if len(r.unseen) == 0 {
		return nil, nil
	}
	return []string{fmt.Sprintf("Omni has machines whose VMs the host does not show (%s), so it may hide others too: "+
		"check that the oracle's login may read everything, and that the host is this provider's", model.Listed(r.unseen))}, nil
}
