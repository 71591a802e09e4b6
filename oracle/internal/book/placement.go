package book

import (
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/grid"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Place chooses a node for each of count machines that fit. It spreads a cluster's machines over the nodes.
// As far as it can, it stays within what each of the tallies in spared has free, which is how it leaves kept room alone.
// nodes is nil where the choice is not ours. mustPin says that the class alone would not put the machines there.
func (b *Book) Place(shape model.Shape, count int, cluster string, spared []Tally) (nodes []string, mustPin bool) {
	if b.grid == nil || !b.grid.Pins() {
		return nil, false
	}
	need, free := b.grid.NeedOf(shape), b.Tally().grantableCells()
	unkept := slices.Clone(free)
	for _, tally := range spared {
		for column, amount := range tally.grantableCells() {
			unkept[column] = min(unkept[column], amount)
		}
	}

	crowds, left := b.crowdsOf(cluster), slices.Clone(free)
	spots := grid.Spread(unkept, need, count, crowds)
	for _, spot := range spots {
		left.Subtract(spot.Takes, 1)
	}
	spots = append(spots, grid.Spread(left, need, count-len(spots), crowds)...)
	if len(spots) < count {
		// Where storages are shared by overlapping sets of nodes, only the order of the count is sure to reach it.
		onEach, _ := grid.Fill(free, need, count)
		spots = nil
		for i, machines := range onEach {
			spots = append(spots, slices.Repeat(need.Spots[i:i+1], machines)...)
		}
	}
	for _, spot := range spots {
		nodes = append(nodes, spot.Node.Name)
	}
	return nodes, shape.Node == ""
}

// crowdsOf counts a cluster's machines on each node.
func (b *Book) crowdsOf(cluster string) map[string]int {
	crowds := map[string]int{}
	for charge := range b.Charges() {
		if cluster != "" && charge.Cluster == cluster && !charge.ControlPlane && !charge.IsLeaving() {
			crowds[charge.Node] += charge.Count
		}
	}
	return crowds
}

// LimitsUnpinned is Limits for a writer that leaves the node to the provider.
func (t Tally) LimitsUnpinned(shape model.Shape) []model.Limited {
	g := t.book.grid
	if g == nil {
		return t.Limits(shape)
	}
	return t.limitsOnNodes(g.Unpinned(g.NeedOf(shape)))
}

// Doubts say why a count of this shape is only an estimate.
func (b *Book) Doubts(shape model.Shape) (doubts []string) {
	if b.grid == nil {
		return nil
	}
	need := b.grid.NeedOf(shape)
	if need.Placing == grid.Balanced {
		doubts = append(doubts, "the hypervisor chooses each VM's node, so VMs of other sizes may leave less room than this")
	}
	hasNoneSetAside := func(spot grid.Spot) bool { return spot.Node.HugePages == 0 }
	if shape.HugePages && slices.ContainsFunc(need.Candidates, hasNoneSetAside) {
		doubts = append(doubts, "a node has no hugePages set aside, so a VM starts only if enough free memory is in one piece: set some aside at boot")
	}
	return doubts
}
