package demand

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Fit says how a new node would do for some pods.
type Fit int

// The fits, from worst to best.
const (
	// HoldsTooFew says that some pod would have no place.
	HoldsTooFew Fit = iota
	// HoldsWithOthers says that the pods have a place if the cluster's other nodes take some.
	HoldsWithOthers
	// HoldsAll says that the new node holds them all.
	HoldsAll
)

// Fits judges each of the new nodes as a place for all the waiting pods. Where it cannot tell, it says HoldsTooFew.
// The pods need not be unschedulable: they may be those of a node that is to go.
func Fits(cluster Cluster, newNodes []*corev1.Node) []Fit {
	p := packer{kinds: kindsOf(cluster)}
	nodes := newBins(cluster, p.kinds)
	var others []bin
	for _, node := range cluster.Nodes {
		others = append(others, nodes.existing(node))
	}
	counts := make([]int, len(p.kinds))
	for i, k := range p.kinds {
		counts[i] = k.left
	}
	fits := make([]Fit, len(newNodes))
	for i, node := range newNodes {
		for j, k := range p.kinds {
			k.left = counts[j]
		}
		fits[i] = p.fit(len(cluster.Waiting), nodes.predicted(node), others)
	}
	return fits
}

// fit counts down from all the pods, since the kinds leave out those that they cannot judge.
func (p *packer) fit(pods int, first bin, others []bin) Fit {
	for i, b := range slices.Concat([]bin{first}, others) {
		counts := b.fill(p.kinds)
		p.place(counts)
		for _, count := range counts {
			pods -= count
		}
		switch {
		case pods > 0:
		case i == 0:
			return HoldsAll
		default:
			return HoldsWithOthers
		}
	}
	return HoldsTooFew
}
