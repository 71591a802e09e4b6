package book

import (
	"github.com/headroom-oracle/headroom/oracle/internal/book/strain"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// RealUse is the memory that the last view proves to be taken on one of NodeNames. It leaves out all that is pending, held or merely suspected.
func (b *Book) RealUse(node string) strain.Reading {
	view := b.viewOf(node)
	r := strain.Reading{At: view.Began, Sampled: view.Live.NotBefore, KeptFree: b.keptFreeOn(node), Reserve: b.cfg.SystemReserve}
	if view.Live.Arrived.After(r.At) {
		r.At = view.Live.Arrived
	}
	if !view.LiveStopped {
		r.Measured = b.uses[node].Measured
	}
	for i := range b.charges {
		switch charge := &b.charges[i]; {
		case charge.Node != node:
		case !charge.running && charge.isOutsideOmni():
			r.Dormant = model.Sum(r.Dormant, charge.plainMemory)
		case !charge.running:
		case charge.Request == "":
			r.Foreign = model.Sum(r.Foreign, charge.plainMemory)
		case charge.IsLeaving():
			r.Leaving = model.Sum(r.Leaving, charge.plainMemory)
			fallthrough
		default:
			r.Ordered = model.Sum(r.Ordered, charge.plainMemory)
		}
	}
	return r
}

// PlainMemory is the RAM of one of NodeNames, without the huge pages that are set aside.
func (b *Book) PlainMemory(node string) model.Bytes { return b.viewOf(node).Memory }

// OutsideOmni is the memory on one of NodeNames that is charged for VMs which Omni did not make, and for the system beyond its reserve.
func (b *Book) OutsideOmni(node string) model.Bytes {
	total := b.excessOver(b.uses[node].Measured, b.keptFreeOn(node))
	for i := range b.charges {
		if charge := &b.charges[i]; charge.isOutsideOmni() && charge.Node == node {
			total = model.Sum(total, charge.plainMemory)
		}
	}
	return total
}

func (c *Charge) isOutsideOmni() bool { return c.Line == model.LineVMs && c.Request == "" }

// Floor is the ARC floor in force, on all nodes together.
func (b *Book) Floor() model.Bytes { return b.FloorOn("", b.cfg.ARCFloor) }
