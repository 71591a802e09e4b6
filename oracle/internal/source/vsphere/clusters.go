package vsphere

import (
	"math"
	"slices"

	"github.com/vmware/govmomi/vim25/types"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// cluster is a compute resource. A host that stands alone has one to itself.
type cluster struct {
	hosts []ref
	// isBalanced says that DRS is fully automated.
	isBalanced bool

	// HA's admission control keeps a percentage of all memory, or that of some of the largest hosts, or some hosts whole.
	failoverPercent int64
	failures        int
	failoverHosts   []ref
}

func readCluster(v *values) cluster {
	config := get[types.ClusterConfigInfoEx](v, "configurationEx")
	drs, ha := config.DrsConfig, config.DasConfig
	c := cluster{hosts: v.refs("host"), isBalanced: isTrue(drs.Enabled) && drs.DefaultVmBehavior == types.DrsBehaviorFullyAutomated}
	if !isTrue(ha.Enabled) || !isTrueOrUnset(ha.AdmissionControlEnabled) {
		return c
	}
	switch policy := ha.AdmissionControlPolicy.(type) {
	case *types.ClusterFailoverResourcesAdmissionControlPolicy:
		c.failoverPercent = int64(policy.MemoryFailoverResourcesPercent)
		if isTrueOrUnset(policy.AutoComputePercentages) {
			c.failures = max(int(policy.FailoverLevel), 1)
		}
	case *types.ClusterFailoverLevelAdmissionControlPolicy:
		c.failures = max(int(policy.FailoverLevel), 1)
	case *types.ClusterFailoverHostAdmissionControlPolicy:
		c.failoverHosts = policy.FailoverHosts
	default:
		c.failures = max(int(ha.FailoverLevel), 1)
	}
	return c
}

// reserve is the memory that HA keeps in a cluster whose working hosts have these sizes.
func (c cluster) reserve(sizes []model.Bytes) model.Bytes {
	slices.Sort(sizes)
	largest := sizes[max(len(sizes)-c.failures, 0):]
	return max(model.Sum(largest...), shareOf(model.Sum(sizes...), float64(c.failoverPercent), 100))
}

// shareOf rounds up.
func shareOf(amount model.Bytes, part, whole float64) model.Bytes {
	return model.Bytes(math.Ceil(float64(amount) * part / whole))
}

// failovers spreads each cluster's reserve over its working hosts, in proportion to the memory that their VMs leave free.
// HA keeps it in the cluster as a whole, so what a full host cannot keep falls to the others.
// So does what a host has too much, which DRS will move to them.
func (all *inventory) failovers() map[ref]model.Bytes {
	taken := map[ref]model.Bytes{}
	for id, m := range all.vms {
		if all.takesRoom(id) {
			taken[m.host] += m.memory
		}
	}
	kept := map[ref]model.Bytes{}
	for _, c := range all.clusters {
		var (
			sizes              []model.Bytes
			allFree, overdraft model.Bytes
			free               = map[ref]model.Bytes{}
		)
		for _, id := range c.hosts {
			if h, isListed := all.hosts[id]; isListed && h.problem == "" {
				sizes, free[id] = append(sizes, h.memory), max(h.memory-taken[id], 0)
				allFree, overdraft = allFree+free[id], overdraft+max(taken[id]-h.memory, 0)
			}
		}
		if reserve := c.reserve(sizes); (reserve > 0 || c.isBalanced) && allFree > 0 {
			for id, own := range free {
				kept[id] = min(shareOf(reserve+overdraft, float64(own), float64(allFree)), own)
			}
		}
	}
	return kept
}
