package handover

import (
	"fmt"
	"slices"
)

// obstacle stands in the way of a drain's first eviction. The zero value is no obstacle.
// As an error, it ends a drain that has been blocked for too long.
type obstacle struct {
	why        string
	byLonghorn bool
}

func (o obstacle) Error() string { return o.why }

func (o obstacle) blocks() bool { return o.why != "" }

// obstacle judges a cordoned node. If wary, it also objects to evictions that could turn out to be in vain.
func (n nodeState) obstacle(wary bool) obstacle {
	if n.node == nil {
		return obstacle{}
	}
	if why := doNotDisrupt(n.node, n.pods); why != "" {
		return obstacle{why: why}
	}
	for _, budget := range n.shortBudgets() {
		switch {
		case isSpent(budget):
			return obstacle{why: fmt.Sprintf("disruption budget %s/%s allows no eviction", budget.Namespace, budget.Name)}
		case wary:
			return obstacle{why: fmt.Sprintf("disruption budget %s/%s allows too few evictions", budget.Namespace, budget.Name)}
		}
	}
	for _, pod := range n.podsToEvict() {
		if why := mayOutlastDrain(pod); wary && why != "" {
			return obstacle{why: why}
		}
	}
	// While a volume is attached, Longhorn's budget says nothing of its replicas. Only an eviction can tell.
	mayLiftLater := !wary && slices.ContainsFunc(n.podsInTheWay(), mayAttachVolume)
	if budget := n.longhornBudget(); budget != nil && !mayLiftLater {
		return obstacle{why: longhornNeedsNode(budget), byLonghorn: true}
	}
	return obstacle{}
}
