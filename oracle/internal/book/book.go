// Package book keeps the charges and budgets of one host.
//
// A [Book] lists every machine that is charged there, and a [Tally] is their sum, which says how many more fit.
// Neither ever changes: each With method returns a new one that shares most of its memory with the old.
package book

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/book/meter"
	"github.com/headroom-oracle/headroom/oracle/internal/grid"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/persistent"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
)

// Book is the account of one host. Its sums are worked out when it is made,
// so that a count costs the same however much is charged.
type Book struct {
	cfg      model.HostConfig
	platform platform.Platform

	view   model.HostView
	isRead bool
	// meters and uses are by NodeNames.
	meters map[string]meter.Meter
	uses   map[string]model.MemoryUse
	// use is that of the empty name, so that a count need not look it up.
	use model.MemoryUse

	// orders are what Omni wants here, and dropped is what it has stopped wanting.
	orders  []platform.Order
	dropped []droppedOrder

	// host is what the platform makes of the view and the orders.
	host platform.Host
	// charges are the VMs and the orders, and withoutHolds is their sum.
	charges      []Charge
	withoutHolds sums

	// holds are the charges of reservations, by their IDs.
	holds persistent.Map[hold]
	// alike adds up the holds of one cluster and shape, so that a release costs the same however many there are.
	alike persistent.Map[hold]
	total sums

	// grid is nil, and the fields below it are unused, unless the view has nodes.
	grid   *grid.Grid
	shapes []model.Shape
	// capacity is what each column has before any charge. inDoubt is the part of that which the system may be using.
	capacity, inDoubt grid.Cells
	// workers is what the VMs of each cluster's workers take, and leaving what those take that are on their way out.
	workers map[string]grid.Cells
	leaving grid.Cells
	// spare is the memory that is kept for the failure of nodes.
	spare model.Bytes
}

// New returns the book of a host that has not been read.
func New(cfg model.HostConfig, rules platform.Platform) *Book {
	return Book{cfg: cfg, platform: rules}.recounted()
}

// Config is the host's.
func (b *Book) Config() model.HostConfig { return b.cfg }

// IsRead says that the book has had a view.
func (b *Book) IsRead() bool { return b.isRead }

// View is the last view, or empty.
func (b *Book) View() model.HostView { return b.view }

// ReadAt is when the last read began, or zero.
func (b *Book) ReadAt() time.Time { return b.view.Began }

// MemoryUse is what the samples so far have told of one of NodeNames.
func (b *Book) MemoryUse(node string) model.MemoryUse { return b.uses[node] }

// WithConfig returns the book under changed settings.
func (b *Book) WithConfig(cfg model.HostConfig) *Book {
	next := *b
	next.cfg, next.grid = cfg, nil
	return next.recounted()
}

// WithView takes in a view, which is either a new read or the last one with a newer sample.
func (b *Book) WithView(view model.HostView) (_ *Book, isNewRead bool) {
	isNewRead = !b.isRead || view.Began.After(b.view.Began)
	next := *b
	next.view, next.isRead, next.grid = view, true, nil
	next.meterNodes(isNewRead)
	next.dropped = slices.DeleteFunc(slices.Clone(b.dropped), func(d droppedOrder) bool { return !view.Began.Before(d.at) })
	return next.recounted(), isNewRead
}

// WithMemoryUse replaces what the samples have told, for a book that is rebuilt from a snapshot.
func (b *Book) WithMemoryUse(node string, use model.MemoryUse) *Book {
	next := *b
	next.uses = maps.Clone(b.uses)
	next.uses[node] = use
	next.use = next.uses[""]
	return next.recounted()
}

// recounted works out every charge and sum again.
func (b Book) recounted() *Book {
	orders := slices.Clip(b.orders)
	for _, dropped := range b.dropped {
		orders = append(orders, dropped.Order)
	}
	b.host = b.platform.Interpret(b.cfg, b.view, orders)
	b.charges = b.chargesOf(orders)

	b.layOut()

	b.withoutHolds = newSums(b.host.Growth, b.grid)
	costs := b.diskCosts()
	for i := range b.charges {
		charge := &b.charges[i]
		charge.size = b.sizeOf(charge.Shape, costs)
		charge.plainMemory = charge.size.Memory()
		b.withoutHolds.add(charge, costs)
		if b.grid != nil {
			b.noteYielding(charge, b.addOnNodes(&b.withoutHolds.nodes, charge))
		}
	}
	b.float(&b.withoutHolds.nodes)
	b.total = b.sumWith(b.alike.Values())
	return &b
}

// Charges yields everything that is charged here. The caller must not change it.
func (b *Book) Charges() iter.Seq[*Charge] {
	return func(yield func(*Charge) bool) {
		for i := range b.charges {
			if !yield(&b.charges[i]) {
				return
			}
		}
		for held := range b.Holds() {
			if !yield(held) {
				return
			}
		}
	}
}

// SizeOf is the room that one machine takes here, with its overhead and what its disks reserve.
func (b *Book) SizeOf(shape model.Shape) model.Room { return b.sizeOf(shape, b.host.DiskCost) }

func (b *Book) sizeOf(shape model.Shape, costOf diskCosts) model.Room {
	size := model.Room{
		{Resource: model.ResourceMemory, Amount: int64(model.Sum(shape.Memory, b.cfg.VMOverhead))},
		{Resource: model.ResourceCPU, Amount: model.Sum(shape.CPUs)},
	}
	for _, disk := range shape.Disks {
		pool := disk.Pool
		if b.grid != nil {
			// The storage depends on the node, so the terms count all storage as one.
			pool = ""
		}
		size.Add(model.Room{{Resource: model.ResourcePool(pool), Amount: int64(model.Sum(costOf(disk).Reserved))}})
	}
	for _, device := range shape.Devices {
		size.Add(model.Room{{Resource: model.ResourceDevice(device), Amount: 1}})
	}
	return size
}

// Obstacles say why a machine could not be built here, however empty the host were.
func (b *Book) Obstacles(shape model.Shape, interfaces []string) platform.Obstacles {
	if b.grid != nil && shape.Memory > 0 {
		return platform.Obstacles{Disk: b.grid.NeedOf(shape).Obstacle}
	}
	return b.host.Obstacles(shape, interfaces)
}

// diskCosts gives the cost of a disk.
type diskCosts func(model.Disk) platform.DiskCost

// diskCosts asks the platform once for each kind of disk. The function is for one goroutine.
func (b *Book) diskCosts() diskCosts {
	known := map[model.Disk]platform.DiskCost{}
	return func(disk model.Disk) platform.DiskCost {
		cost, isKnown := known[disk]
		if !isKnown {
			cost = b.host.DiskCost(disk)
			known[disk] = cost
		}
		return cost
	}
}
