package explain

import (
	"cmp"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// holders adds up the machines of each cluster, and lists by itself what belongs to none.
type holders map[model.Holder]*holding

type holding struct {
	room     model.Room
	machines int
}

func (h holders) add(machine *model.Machine, count int, each model.Room) {
	holder := model.Holder{Name: cmp.Or(machine.Cluster, machine.Name), IsCluster: machine.Cluster != ""}
	if machine.State == model.MachineClaimed {
		holder.Name = "claim " + machine.Name
	}
	if h[holder] == nil {
		h[holder] = &holding{}
	}
	h[holder].room.Add(each.Times(count))
	h[holder].machines += count
}

// list has the largest first.
func (h holders) list() (list []model.Holder) {
	for holder, held := range h {
		holder.Machines, holder.Amount = held.machines, held.room.Amount()
		list = append(list, holder)
	}
	slices.SortFunc(list, func(a, b model.Holder) int {
		return cmp.Or(cmp.Compare(b.Memory, a.Memory), cmp.Compare(a.Name, b.Name))
	})
	return list
}

func hostHolders(host ledger.OnHost) []model.Holder {
	all := holders{}
	for charge := range host.Book.Charges() {
		all.add(&charge.Machine, charge.Count, host.Book.SizeOfEach(charge))
	}
	return all.list()
}

// MemoryOwners divides the memory that is charged on each host, as the holders of an explanation do.
// The result is by model.NodeKey, and has each node too, with the machines that are known to be there.
func MemoryOwners(state *ledger.State) map[string]model.MemoryOwners {
	byKey := map[string]model.MemoryOwners{}
	for host := range state.Hosts() {
		byKey[host.Host()] = model.MemoryOwners{Clusters: map[string]model.Bytes{}}
		for _, node := range host.Book.NodeNames() {
			byKey[model.NodeKey(host.Host(), node)] = model.MemoryOwners{Clusters: map[string]model.Bytes{}}
		}
		for charge := range host.Book.Charges() {
			memory := host.Book.SizeOfEach(charge).Times(charge.Count).Memory()
			for _, key := range slices.Compact([]string{host.Host(), model.NodeKey(host.Host(), charge.Node)}) {
				if owners, isKnown := byKey[key]; isKnown {
					byKey[key] = withCharge(owners, &charge.Machine, memory)
				}
			}
		}
	}
	return byKey
}

func withCharge(owners model.MemoryOwners, machine *model.Machine, memory model.Bytes) model.MemoryOwners {
	switch {
	case machine.Cluster != "":
		owners.Clusters[machine.Cluster] = model.Sum(owners.Clusters[machine.Cluster], memory)
	case machine.Line == model.LineHeld:
		owners.OtherHolds = model.Sum(owners.OtherHolds, memory)
	default:
		owners.OtherVMs = model.Sum(owners.OtherVMs, memory)
	}
	return owners
}

// readyMadeHolders are those who have, or are promised, a machine of the class. Their amounts are the machines' hardware.
func readyMadeHolders(stock ledger.Commons, fit model.Fit) []model.Holder {
	all := holders{}
	for _, occupant := range stock.Occupancy().Occupants {
		if occupant.Size.Fits(stock.SizeOf(fit)) > 0 {
			hardware := model.MemoryRoom(occupant.Shape.Memory).Plus(model.Room{{Resource: model.ResourceCPU, Amount: occupant.Shape.CPUs}})
			for _, disk := range occupant.Shape.Disks {
				hardware.Add(model.Room{{Resource: model.ResourcePool(""), Amount: int64(disk.Size)}})
			}
			all.add(occupant.Machine, 1, hardware)
		}
	}
	return all.list()
}
