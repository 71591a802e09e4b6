package nutanix

import (
	"math"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// keepFailover sets each node's part of the cluster's HA reserve. The nodes are in the order of the cluster's computeHosts.
//
// Prism Central tells only the cluster's sum, and AHV keeps it wherever memory is free.
// So each node gives the same fraction of its free memory, and no node is ever asked for more than it has.
func (a api) keepFailover(c *cluster, nodes []model.NodeView) {
	reported, _ := c.stats.HAReserve.latest()
	if reported == 0 {
		return
	}
	var sizes []model.Bytes
	var allFree float64
	hosts, free := c.computeHosts(), make([]model.Bytes, len(nodes))
	for i, node := range nodes {
		if node.Problem == "" {
			size := max(node.Memory-a.systemReserve, 0)
			sizes, free[i] = append(sizes, size), a.leftOf(size, c.vmsOn(hosts[i]))
			allFree += float64(free[i])
		}
	}
	if allFree == 0 {
		return
	}
	fraction := min(float64(max(reported, c.fullReserve(sizes)))/allFree, 1)
	for i := range nodes {
		nodes[i].Failover = min(model.Bytes(math.Ceil(float64(free[i])*fraction)), free[i])
	}
}

func (a api) leftOf(size model.Bytes, vms []vmRow) model.Bytes {
	for _, vm := range vms {
		size = max(max(size-vm.Memory, 0)-a.vmOverhead, 0)
	}
	return size
}

// fullReserve is what the HA reserve grows to as the cluster fills, since it must hold the VMs of the fullest node.
// sizes has what each working node has for VMs.
func (c *cluster) fullReserve(sizes []model.Bytes) (reserve model.Bytes) {
	slices.Sort(sizes)
	for _, size := range sizes[max(len(sizes)-c.failuresCovered(), 0):] {
		reserve = model.Sum(reserve, size)
	}
	return reserve
}

// failuresCovered is how many nodes may fail at once: one, or two where a container has three copies.
func (c *cluster) failuresCovered() int {
	if slices.ContainsFunc(c.containers, func(container containerRow) bool { return container.Copies >= 3 }) {
		return 2
	}
	return 1
}

// sparesCover says that the host's spareNodes keep as much as the HA reserve would. A node that is out has used up one.
func (a api) sparesCover(c *cluster, nodes []model.NodeView) bool {
	out := filter(nodes, func(node model.NodeView) bool { return node.Problem != "" })
	return a.spareNodes-len(out) >= c.failuresCovered()
}

// whyReserveIsUnseen is empty if the cluster's HA reserve is known, or if it cannot have one.
func (c *cluster) whyReserveIsUnseen() string {
	reported, isKnown := c.stats.HAReserve.latest()
	runsVM := slices.ContainsFunc(c.vms, func(vm vmRow) bool { return !vm.isOff() })
	switch {
	case len(c.computeHosts()) < 2:
		return ""
	case !isKnown:
		return "without the v4.3 API"
	case reported == 0 && !runsVM:
		return "while no VM runs"
	}
	return ""
}
