// Package grid places whole machines on the nodes of one host.
//
// A [Grid] has a column for each thing that can run out: the memory, vCPUs, devices and own storages of each node,
// and each shared storage once. [Cells] are an amount in each column, such as what is free.
// A [Need] says what one machine would take of them, on each node that could get it.
//
// Example: nodes a and b have 20 GiB free each, and share a storage with 250 GiB. A machine of 16 GiB and 100 GiB
// fits twice, once on each node. One of 32 GiB does not fit, although 40 GiB are free in all.
package grid

import (
	"maps"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
)

// Grid is the layout of one view. It never changes.
type Grid struct {
	// Nodes are in the order of their names.
	Nodes []Node
	// Storages has the column of each of the view's, in their order.
	Storages []Storage

	columns  []model.Resource
	columnOf map[model.Resource]int
	pins     bool
	overhead model.Bytes
	land     func(model.Shape, *model.NodeView) platform.Landing
	// known holds the needs of some shapes by their keys, since working one out asks every node.
	known map[string]*Need
}

// Node is a node with its columns.
type Node struct {
	*model.NodeView
	MemoryColumn, CPUColumn int
	// HugePagesColumn is the MemoryColumn on a node that sets none aside.
	HugePagesColumn int
	DeviceColumns   map[string]int
	// storages has those that the node reaches, by name.
	storages map[string]*Storage
}

// Storage is a storage with its column.
type Storage struct {
	*model.Storage
	Column int
	// Peers are all that take their room from the same pool, this one included. A disk on one is charged on each.
	Peers []*Storage
}

// New lays out a view that has nodes. overhead is what each VM costs beyond its memory.
func New(view model.HostView, overhead model.Bytes, land func(model.Shape, *model.NodeView) platform.Landing) *Grid {
	g := &Grid{columnOf: map[model.Resource]int{}, pins: view.Pins, overhead: overhead, land: land}
	for i := range view.Nodes {
		g.Nodes = append(g.Nodes, g.layOutNode(&view.Nodes[i]))
	}
	g.layOutStorages(view.Storages)
	return g
}

func (g *Grid) addColumn(resource model.Resource) int {
	g.columnOf[resource] = len(g.columns)
	g.columns = append(g.columns, resource)
	return len(g.columns) - 1
}

func (g *Grid) layOutNode(view *model.NodeView) Node {
	node := Node{NodeView: view, DeviceColumns: map[string]int{}, storages: map[string]*Storage{}}
	node.MemoryColumn = g.addColumn(model.MemoryOn(view.Name))
	node.CPUColumn = g.addColumn(model.Resource{Limit: model.LimitCPU, Node: view.Name})
	node.HugePagesColumn = node.MemoryColumn
	if view.HugePages > 0 {
		node.HugePagesColumn = g.addColumn(model.Resource{Limit: model.LimitMemory, Pool: model.HugePages, Node: view.Name})
	}
	for _, device := range slices.Sorted(maps.Keys(view.Devices)) {
		node.DeviceColumns[device] = g.addColumn(model.Resource{Limit: model.LimitDevice, Pool: device, Node: view.Name})
	}
	return node
}

func (g *Grid) layOutStorages(storages []model.Storage) {
	type pool struct{ backing, owner string }
	g.Storages = make([]Storage, len(storages))
	byPool := map[pool][]*Storage{}
	for i := range storages {
		view, owner := &storages[i], model.SharedStorage
		if !view.Shared && len(view.Nodes) == 1 {
			owner = view.Nodes[0]
		}
		storage := &g.Storages[i]
		*storage = Storage{Storage: view, Column: g.addColumn(model.Resource{Limit: model.LimitDisk, Pool: view.Name, Node: owner})}
		storage.Peers = []*Storage{storage}
		if view.Backing != "" {
			byPool[pool{view.Backing, owner}] = append(byPool[pool{view.Backing, owner}], storage)
		}
		for _, name := range view.Nodes {
			if node := g.Node(name); node != nil {
				node.storages[view.Name] = storage
			}
		}
	}
	for _, peers := range byPool {
		for _, storage := range peers {
			storage.Peers = peers
		}
	}
}

// Node returns nil for a name that no node has.
func (g *Grid) Node(name string) *Node {
	for i := range g.Nodes {
		if g.Nodes[i].Name == name {
			return &g.Nodes[i]
		}
	}
	return nil
}

// Pins says that a class can name the node of its machines.
func (g *Grid) Pins() bool { return g.pins }

// Resource is what a column counts.
func (g *Grid) Resource(column int) model.Resource { return g.columns[column] }
