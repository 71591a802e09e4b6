package share

import (
	"cmp"
	"maps"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// holding is either one cluster's working machines, or its idle occupants.
// They are kept apart, or a cluster that holds room could lose the machines that it is guaranteed.
type holding struct {
	cluster string
	idle    bool
}

func holdingOf(occupant *Occupant) holding { return holding{occupant.Cluster, occupant.isIdle()} }

// allowance says how much room can go from a holding. If bounded is false, all of it can.
type allowance func(holding) (most model.Room, bounded bool)

func noGuarantees(holding) (model.Room, bool) { return nil, false }

// mayLose lets a holding lose what its cluster has borrowed. Working machines cover the guarantee first.
// Example: with a guarantee of 2, one machine and a hold of 3, the machine stays and 2 of the hold may go.
func mayLose(host Occupancy, guarantees []Quota) allowance {
	working, idle := map[string]model.Room{}, map[string]model.Room{}
	for _, occupant := range host.Occupants {
		if occupant.ControlPlane {
			continue
		}
		rooms := working
		if occupant.isIdle() {
			rooms = idle
		}
		total := rooms[occupant.Cluster]
		total.Add(occupant.Size)
		rooms[occupant.Cluster] = total
	}
	entitlements := Entitlements(Moment{Quotas: guarantees}, working, nil)
	return func(of holding) (model.Room, bool) {
		switch entitled := entitlements.Of(of.cluster); {
		case entitled.Unmeasured:
			return nil, true
		case of.idle:
			return idle[of.cluster].Beyond(entitled.Unused), true
		default:
			return entitled.Borrowed(), true
		}
	}
}

// largestGuarantees gives each cluster the most that it is guaranteed at any moment of the horizon.
// It keeps only the fields of a Quota that protect machines from GiveWay. To lend a guarantee weakens none of that.
func largestGuarantees(horizon []Moment) []Quota {
	byCluster := map[string]Quota{}
	for _, moment := range horizon {
		for _, quota := range moment.Quotas {
			largest := byCluster[quota.Cluster]
			byCluster[quota.Cluster] = Quota{
				Cluster:    quota.Cluster,
				Guarantee:  largest.Guarantee.AtLeast(quota.Guarantee),
				Unmeasured: largest.Unmeasured || quota.Unmeasured,
			}
		}
	}
	return slices.SortedFunc(maps.Values(byCluster), func(a, b Quota) int { return cmp.Compare(a.Cluster, b.Cluster) })
}
