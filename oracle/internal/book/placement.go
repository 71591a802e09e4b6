package book

import (
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/grid"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Place chooses a node for each of count machines that fit. It spreads a cluster's machines over the nodes.
// As far as it can, it leaves whole what each of the tallies in spared keeps.
// nodes is nil where the choice is not ours. mustPin says that the class alone would not put the machines there.
func (b *Book) Place(shape model.Shape, count int, cluster string, spared []Tally) (nodes []string, mustPin bool) {
	if b.grid == nil || !b.grid.Pins() {
		return nil, false
	}
	need, free := b.grid.NeedOf(shape), b.Tally().grantableCells()
	unkept := slices.Clone(free)
	for _, tally := range spared {
		for column, amount := range tally.grantableCells().Minus(tally.kept.All) {
			unkept[column] = min(unkept[column], amount)
		}
	}

	spots := grid.Spread(unkept, need, count, b.crowdsOf(cluster))
	spots = addLeastHarmful(spots, free, need, count, spared)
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

// addLeastHarmful adds spots to those chosen until there are count, or none has room.
// Of equals it takes the first, as Fill does. So a guaranteed machine starts where its room was kept.
func addLeastHarmful(chosen []grid.Spot, free grid.Cells, need *grid.Need, count int, spared []Tally) []grid.Spot {
	taken := make(grid.Cells, len(free))
	for _, spot := range chosen {
		taken.Add(spot.Takes, 1)
	}
	harmAt := func(spot grid.Spot) (harm grid.Harm) {
		for _, tally := range spared {
			harm = max(harm, tally.kept.HarmAt(tally.grantableCells().Minus(taken), spot))
		}
		return harm
	}
	for len(chosen) < count {
		var (
			best  *grid.Spot
			least grid.Harm
		)
		left := free.Minus(taken)
		for i, spot := range need.Spots {
			if grid.RoomAt(left, spot) == 0 || best != nil && least == grid.Harmless {
				continue
			}
			if harm := harmAt(spot); best == nil || harm < least {
				best, least = &need.Spots[i], harm
			}
		}
		if best == nil {
			break
		}
		taken.Add(best.Takes, 1)
		chosen = append(chosen, *best)
	}
	return chosen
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
