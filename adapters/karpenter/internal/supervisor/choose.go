package supervisor

import (
	"fmt"
	"slices"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/footprint"
	"github.com/headroom-oracle/headroom/internal/fleet"
)

// MaxClusters is the most that one supervisor serves. Each takes a process, and some of the oracle's streams.
const MaxClusters = 32

// WouldServe returns the clusters that a new supervisor would grow, and why it would refuse others that ask.
func WouldServe(clusters []footprint.Cluster) (served map[string]footprint.Cluster, refused map[string]string) {
	// An observer leaves out the clusters that are only being left.
	return choose(clusters, nil, true)
}

// choose returns the clusters that get a child, and why those that ask for one in vain do not.
// busy names the clusters whose child has not finished.
func choose(clusters []footprint.Cluster, busy map[string]bool, observe bool) (served map[string]footprint.Cluster, refused map[string]string) {
	// At the limit, a newcomer takes nobody's place.
	seniority := func(c footprint.Cluster) int {
		switch {
		case busy[c.Name]:
			return 0
		case c.Marked:
			return 1
		}
		return 2
	}
	slices.SortStableFunc(clusters, func(a, b footprint.Cluster) int { return seniority(a) - seniority(b) })

	served, refused = map[string]footprint.Cluster{}, map[string]string{}
	for _, c := range clusters {
		// If someone has deleted the mark, the child that still runs writes it again.
		mustBeLeft := !observe && (c.Marked || busy[c.Name] && c.Left > 0)
		switch nameErr := fleet.CheckClusterName(c.Name); {
		case !c.Wanted && !mustBeLeft:
			if c.Mistake != "" {
				refused[c.Name] = c.Mistake
			}
		case nameErr != nil:
			refused[c.Name] = nameErr.Error()
		case len(served) == MaxClusters:
			refused[c.Name] = fmt.Sprintf("one adapter serves at most %d clusters: take the annotation from another, or give this one the chart", MaxClusters)
		default:
			served[c.Name] = c
		}
	}
	return served, refused
}
