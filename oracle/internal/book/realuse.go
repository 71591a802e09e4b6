package book

import (
	"github.com/headroom-oracle/headroom/oracle/internal/book/strain"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// RealUse is the memory that the last view proves to be taken. It leaves out all that is pending, held or merely suspected.
func (b *Book) RealUse() strain.Reading {
	r := strain.Reading{At: b.view.Began, Sampled: b.view.Live.NotBefore, KeptFree: b.host.KeptFree, Reserve: b.cfg.SystemReserve}
	if b.view.Live.Arrived.After(r.At) {
		r.At = b.view.Live.Arrived
	}
	if !b.view.LiveStopped {
		r.Measured = b.use.Measured
	}
	for i := range b.charges {
		switch charge := &b.charges[i]; {
		case !charge.running && charge.isOutsideOmni():
			r.Dormant = model.Sum(r.Dormant, charge.size.Memory())
		case !charge.running:
		case charge.Request == "":
			r.Foreign = model.Sum(r.Foreign, charge.size.Memory())
		case charge.IsLeaving():
			r.Leaving = model.Sum(r.Leaving, charge.size.Memory())
			fallthrough
		default:
			r.Ordered = model.Sum(r.Ordered, charge.size.Memory())
		}
	}
	return r
}

// OutsideOmni is the memory that is charged for VMs which Omni did not make, and for the system beyond its reserve.
func (b *Book) OutsideOmni() model.Bytes {
	total := b.systemExcess(b.use.Measured)
	for i := range b.charges {
		if charge := &b.charges[i]; charge.isOutsideOmni() {
			total = model.Sum(total, charge.size.Memory())
		}
	}
	return total
}

func (c *Charge) isOutsideOmni() bool { return c.Line == model.LineVMs && c.Request == "" }

// Floor is the ARC floor in force.
func (b *Book) Floor() model.Bytes { return b.cfg.ARCFloor.Of(b.view.Memory) }
