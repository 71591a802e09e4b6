// Package book keeps the charges and budgets of one node.
//
// A [Book] lists every machine that is charged there, and a [Tally] is their sum, which says how many more fit.
// Neither ever changes: each With method returns a new one that shares most of its memory with the old.
package book

import (
	"iter"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/book/meter"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/persistent"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
)

// Book is the account of one node. Its sums are worked out when it is made,
// so that a count costs the same however much is charged.
type Book struct {
	cfg      model.HostConfig
	platform platform.Platform

	view   model.HostView
	isRead bool
	meter  meter.Meter
	use    model.MemoryUse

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
}

// New returns the book of a node that has not been read.
func New(cfg model.HostConfig, rules platform.Platform) *Book {
	return Book{cfg: cfg, platform: rules}.recounted()
}

// Config is that of the node's host.
func (b *Book) Config() model.HostConfig { return b.cfg }

// IsRead says that the book has had a view.
func (b *Book) IsRead() bool { return b.isRead }

// View is the last view, or empty.
func (b *Book) View() model.HostView { return b.view }

// ReadAt is when the last read began, or zero.
func (b *Book) ReadAt() time.Time { return b.view.Began }

// MemoryUse is what the samples so far have told.
func (b *Book) MemoryUse() model.MemoryUse { return b.use }

// WithConfig returns the book under changed settings.
func (b *Book) WithConfig(cfg model.HostConfig) *Book {
	next := *b
	next.cfg = cfg
	return next.recounted()
}

// WithView takes in a view, which is either a new read or the last one with a newer sample.
func (b *Book) WithView(view model.HostView) (_ *Book, isNewRead bool) {
	isNewRead = !b.isRead || view.Began.After(b.view.Began)
	next := *b
	next.view, next.isRead = view, true
	next.meter, next.use = meter.Observe(b.meter, b.cfg, view, isNewRead)
	next.dropped = slices.DeleteFunc(slices.Clone(b.dropped), func(d droppedOrder) bool { return !view.Began.Before(d.at) })
	return next.recounted(), isNewRead
}

// WithMemoryUse replaces what the samples have told, for a book that is rebuilt from a snapshot.
func (b *Book) WithMemoryUse(use model.MemoryUse) *Book {
	next := *b
	next.use = use
	return &next
}

// recounted works out every charge and sum again.
func (b Book) recounted() *Book {
	orders := slices.Clip(b.orders)
	for _, dropped := range b.dropped {
		orders = append(orders, dropped.Order)
	}
	b.host = b.platform.Interpret(b.cfg, b.view, orders)
	b.charges = b.chargesOf(orders)

	b.withoutHolds = newSums(b.host.Growth)
	costs := b.diskCosts()
	for i := range b.charges {
		charge := &b.charges[i]
		charge.size = b.sizeOf(charge.Shape, costs)
		b.withoutHolds.add(charge, costs)
	}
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
		size.Add(model.Room{{Resource: model.ResourcePool(disk.Pool), Amount: int64(model.Sum(costOf(disk).Reserved))}})
	}
	return size
}

// Obstacles say why a machine could not be built here, however empty the node were.
func (b *Book) Obstacles(shape model.Shape, interfaces []string) platform.Obstacles {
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
