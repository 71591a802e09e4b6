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

// failoverOn is a working host's part of the memory that HA keeps. Each gives the same share of its own.
func (c cluster) failoverOn(memory model.Bytes, hosts map[ref]host) model.Bytes {
	var sizes []model.Bytes
	for _, id := range c.hosts {
		if member, isListed := hosts[id]; isListed && member.problem == "" {
			sizes = append(sizes, member.memory)
		}
	}
	slices.Sort(sizes)
	var total, lost float64
	for i, size := range sizes {
		total += float64(size)
		if i >= len(sizes)-c.failures {
			lost += float64(size)
		}
	}
	kept := max(float64(memory)*float64(c.failoverPercent)/100, float64(memory)*lost/max(total, 1))
	return min(model.Bytes(math.Ceil(kept)), memory)
}
