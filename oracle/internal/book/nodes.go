package book

// This file sets up the count of a host that has nodes. Its sums for the whole host serve the clusters' terms, and its grid says what fits.

import (
	"cmp"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/book/meter"
	"github.com/headroom-oracle/headroom/oracle/internal/grid"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Grid is nil unless the host is counted node by node.
func (b *Book) Grid() *grid.Grid { return b.grid }

// NodeNames lists the nodes. A host that is not counted node by node has one, with the empty name.
func (b *Book) NodeNames() []string {
	if len(b.view.Nodes) == 0 {
		return []string{""}
	}
	names := make([]string, len(b.view.Nodes))
	for i, node := range b.view.Nodes {
		names[i] = node.Name
	}
	return names
}

// WithShapes names the shapes that will be asked about often. It takes effect with the next view or orders.
func (b *Book) WithShapes(shapes []model.Shape) *Book {
	next := *b
	next.shapes = shapes
	return &next
}

// viewOf is one node as a host of its own. It leaves out the huge pages that are set aside, and the VMs that live in them.
func (b *Book) viewOf(name string) model.HostView {
	i := slices.IndexFunc(b.view.Nodes, func(node model.NodeView) bool { return node.Name == name })
	if i < 0 {
		return b.view
	}
	node := b.view.Nodes[i]
	return model.HostView{Began: b.view.Began, Ended: b.view.Ended, Memory: node.Memory - node.HugePages, Live: node.Live}
}

// meterNodes takes the book's view into the meter of each node.
func (b *Book) meterNodes(isNewRead bool) {
	if len(b.view.Nodes) == 0 {
		only, use := meter.Observe(b.meters[""], b.cfg, b.view, isNewRead)
		b.meters, b.uses, b.use = map[string]meter.Meter{"": only}, map[string]model.MemoryUse{"": use}, use
		return
	}
	guests := map[string][]model.VM{}
	for _, vm := range b.view.VMs {
		guests[vm.Node] = append(guests[vm.Node], vm)
	}
	meters, uses := map[string]meter.Meter{}, map[string]model.MemoryUse{}
	for _, node := range b.view.Nodes {
		view := b.viewOf(node.Name)
		view.VMs = slices.DeleteFunc(guests[node.Name], func(vm model.VM) bool { return vm.HugePages && node.HugePages > 0 })
		if node.WithoutZFS {
			// The meter takes a cache of 0 for one that was not measured.
			view.Live.ARC = 1
		}
		meters[node.Name], uses[node.Name] = meter.Observe(b.meters[node.Name], b.cfg, view, isNewRead)
	}
	b.meters, b.uses = meters, uses
}

// layOut makes the grid if the view or the settings are new, and works out what each column has before any charge.
func (b *Book) layOut() {
	if len(b.view.Nodes) == 0 {
		b.grid = nil
		return
	}
	if b.grid == nil {
		b.grid = grid.New(b.view, b.cfg.VMOverhead, b.host.Land)
	}
	shapes := slices.Clone(b.shapes)
	for i := range b.charges {
		if b.charges[i].Node == "" {
			shapes = append(shapes, b.charges[i].Shape)
		}
	}
	b.grid = b.grid.Knowing(shapes)

	b.capacity, b.inDoubt = b.grid.NewCells(), b.grid.NewCells()
	b.workers, b.leaving = map[string]grid.Cells{}, b.grid.NewCells()
	for i, node := range b.grid.Nodes {
		memory := b.memoryBeforeCharges(i)
		b.capacity[node.HugePagesColumn] = int64(node.HugePages)
		b.capacity[node.MemoryColumn] = int64(memory.Free - node.HugePages)
		b.inDoubt[node.MemoryColumn] = int64(memory.InDoubt)
		b.capacity[node.CPUColumn] = b.vCPUsOf(node.Cores)
		for device, column := range node.DeviceColumns {
			b.capacity[column] = int64(node.Devices[device])
		}
	}
	for i := range b.grid.Storages {
		storage := &b.grid.Storages[i]
		b.capacity[storage.Column] = int64(b.storageBeforeCharges(storage).Free)
	}
	b.spare = b.spareMemory()
}

// memoryBeforeCharges is the budget of the node with this index, as if it had no guest.
func (b *Book) memoryBeforeCharges(index int) model.MemoryBudget {
	node := b.grid.Nodes[index]
	use, keptFree := b.uses[node.Name], b.keptFreeOn(node.Name)
	if node.Memory <= 0 {
		return model.MemoryBudget{}
	}
	budget := model.MemoryBudget{
		Total: model.Sum(node.Memory), ARCFloor: b.FloorOn(node.Name, b.cfg.ARCFloor), SystemReserve: b.cfg.SystemReserve,
		SystemExcess: b.excessOver(use.Measured, keptFree), SetAside: model.Sum(node.Failover), SystemUse: use.Measured, ARC: node.Live.ARC,
	}
	budget.InDoubt = max(0, b.excessOver(use.Suspected, keptFree)-budget.SystemExcess)
	budget.Free = budget.Total - model.Sum(budget.ARCFloor, budget.SystemReserve, budget.SystemExcess, budget.SetAside)
	budget.Squeezed = node.Live.Complete() && model.Sum(node.Live.ARC, node.Live.Available-node.KeptFree) < budget.ARCFloor
	return budget
}

func (b *Book) keptFreeOn(node string) model.Bytes {
	if node == "" {
		return b.host.KeptFree
	}
	return b.host.KeptFreeOn[node]
}

// storageBeforeCharges has the growth of the disks that exist as its only charge.
func (b *Book) storageBeforeCharges(storage *grid.Storage) model.PoolBudget {
	budget := model.PoolBudget{Pool: storage.Name, Total: model.Sum(storage.Used, storage.Available), Used: model.Sum(storage.Used)}
	budget.KeepFree = b.cfg.KeepFree.Of(budget.Total)
	for _, peer := range storage.Peers {
		budget.Add(model.LineVMs, peer.Growth)
	}
	budget.Lines = budget.OutOf(budget.Total - budget.Used - budget.KeepFree)
	return budget
}

// spareMemory is what the guests of the largest nodes would need elsewhere. A node that is out has used up one spare.
func (b *Book) spareMemory() (spare model.Bytes) {
	var sizes []model.Bytes
	spares := b.cfg.SpareNodes
	for _, node := range b.grid.Nodes {
		if node.Problem != "" {
			spares--
		} else {
			sizes = append(sizes, memoryIn(b.capacity, node))
		}
	}
	slices.SortFunc(sizes, func(a, b model.Bytes) int { return cmp.Compare(b, a) })
	return model.Sum(sizes[:min(max(spares, 0), len(sizes))]...)
}

// memoryIn adds a node's huge pages to its other memory. What is overdrawn counts as 0.
func memoryIn(cells grid.Cells, node grid.Node) model.Bytes {
	memory := model.Sum(cells[node.MemoryColumn])
	if node.HugePagesColumn != node.MemoryColumn {
		memory = model.Sum(memory, cells[node.HugePagesColumn])
	}
	return model.Bytes(memory)
}

// FloorOn is what an ARC floor comes to on one node, or with no name on the whole host.
func (b *Book) FloorOn(name string, floor model.Portion) (total model.Bytes) {
	if len(b.view.Nodes) == 0 {
		return floor.Of(b.view.Memory)
	}
	for _, node := range b.view.Nodes {
		if !node.WithoutZFS && node.Memory > 0 && (name == "" || name == node.Name) {
			total = model.Sum(total, floor.Of(node.Memory))
		}
	}
	return total
}

// RisesTo says by how much another ARC floor is higher on each node. It is nil unless the host is counted node by node.
func (b *Book) RisesTo(floor model.Portion) (rises model.Room) {
	if floor == b.cfg.ARCFloor {
		return nil
	}
	for _, node := range b.view.Nodes {
		if rise := b.FloorOn(node.Name, floor) - b.FloorOn(node.Name, b.cfg.ARCFloor); rise != 0 {
			rises = append(rises, model.Part{Resource: model.MemoryOn(node.Name), Amount: int64(rise)})
		}
	}
	return rises
}
