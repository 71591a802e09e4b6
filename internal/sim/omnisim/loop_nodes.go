package omnisim

import (
	"cmp"
	"math"
	"slices"

	"github.com/blang/semver/v4"
	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/cosi/labels"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
)

// labelEvicted is a user label that keeps a machine from being adopted.
const labelEvicted = "evicted"

// fillSets is the node loop: it keeps as many MachineSetNodes, tearing-down ones
// included, as each set's count. It rests while the cluster is locked.
func (p *pass) fillSets() {
	bySet := groupBy[*omni.MachineSetNode](p.journal, omni.LabelMachineSet)
	for _, set := range all[*omni.MachineSet](p.journal) {
		nodes, allocation := bySet[set.Metadata().ID()], omni.GetMachineAllocation(set)
		if tearingDown(set) {
			if each(nodes, p.teardown) {
				p.release(set, nodeController)
			}
			continue
		}
		if !p.hold(set, nodeController) || allocation == nil || p.checkUnlocked(set) != nil {
			continue
		}
		wanted := int(allocation.MachineCount)
		if allocation.AllocationType == specs.MachineSetSpec_MachineAllocation_Unlimited {
			wanted = math.MaxInt32
		}
		if len(nodes) < wanted {
			p.adopt(set, wanted-len(nodes))
		}
		p.drop(nodes, wanted)
	}
}

func (p *pass) adopt(set *omni.MachineSet, count int) {
	class := find[*omni.MachineClass](p.journal, omni.GetMachineAllocation(set).Name)
	cluster := find[*omni.Cluster](p.journal, label(set, omni.LabelCluster))
	if class == nil || cluster == nil {
		return
	}
	for _, machine := range all[*omni.MachineStatus](p.journal) {
		if count == 0 {
			return
		}
		if !p.adoptable(machine) || !belongs(machine, set, class) || !runsUsableTalos(machine, cluster) {
			continue
		}
		node := omni.NewMachineSetNode(machine.Metadata().ID(), set)
		node.Metadata().Labels().Set(omni.LabelManagedByMachineSetNodeController, "")
		if p.create(node, "") {
			count--
		}
	}
}

func (p *pass) adoptable(machine *omni.MachineStatus) bool {
	return hasLabel(machine, omni.MachineStatusLabelAvailable) && hasLabel(machine, omni.MachineStatusLabelReadyToUse) &&
		!hasLabel(machine, labelEvicted) && !p.requestEnded(machine) && p.linked(machine.Metadata().ID())
}

// runsUsableTalos says that adopting the machine needs no downgrade. One that is not
// installed yet must run the cluster's own minor version.
func runsUsableTalos(machine *omni.MachineStatus, cluster *omni.Cluster) bool {
	runs, runsErr := semver.ParseTolerant(label(machine, omni.MachineStatusLabelTalosVersion))
	wanted, wantedErr := semver.Parse(cluster.TypedSpec().Value.TalosVersion)
	if runsErr != nil || wantedErr != nil || runs.Major > wanted.Major || runs.Minor > wanted.Minor {
		return false
	}
	return hasLabel(machine, omni.MachineStatusLabelInstalled) || runs.Major == wanted.Major && runs.Minor == wanted.Minor
}

func belongs(machine *omni.MachineStatus, set *omni.MachineSet, class *omni.MachineClass) bool {
	spec := class.TypedSpec().Value
	if spec.AutoProvision != nil {
		return label(machine, omni.LabelMachineRequestSet) == set.Metadata().ID()
	}
	queries, err := labels.ParseSelectors(spec.MatchLabels)
	return err == nil && len(queries) > 0 && !hasLabel(machine, omni.LabelNoManualAllocation) &&
		queries.Matches(*machine.Metadata().Labels())
}

// drop tears down the nodes whose request has ended, then those beyond the count: first
// the ones without a status, then the disconnected, then the oldest.
func (p *pass) drop(nodes []*omni.MachineSetNode, wanted int) {
	const disconnected, connected = 1, 2
	var staying []*omni.MachineSetNode
	rank := map[*omni.MachineSetNode]int{}
	for _, node := range nodes {
		machine := find[*omni.MachineStatus](p.journal, node.Metadata().ID())
		if tearingDown(node) || machine != nil && p.requestEnded(machine) {
			p.teardown(node.Metadata())
			continue
		}
		staying = append(staying, node)
		if machine != nil {
			rank[node] = connected
			if hasLabel(machine, omni.MachineStatusLabelDisconnected) {
				rank[node] = disconnected
			}
		}
	}
	slices.SortStableFunc(staying, func(a, b *omni.MachineSetNode) int {
		return cmp.Or(cmp.Compare(rank[a], rank[b]), olderFirst(a, b))
	})
	each(staying[:max(len(staying)-wanted, 0)], p.teardown)
}
