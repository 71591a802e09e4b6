package faults

import (
	"fmt"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// This file models the host's memory: what takes it outside Omni, and the ARC floor.

const (
	// patience is what the manual gives as the default of memory.patience.
	patience = 2 * time.Minute
	// systemReserve is in GiB. The system uses all of it, so any app is past it.
	systemReserve = 16
	// mostOutside bounds the GiB of all outsiders together, so that some ARC is always left.
	mostOutside = 40
	// allDay is an end that no story reaches.
	allDay = 12 * time.Hour
)

// outsider is a VM that was started by hand, or an app.
type outsider struct {
	gib         int
	isApp       bool
	from, until time.Time
}

func (o outsider) runs() bool { return time.Now().Before(o.until) }

// floorShift raises the ARC floor by some GiB. from and to count from midnight.
type floorShift struct {
	rise     int
	from, to time.Duration
}

func (f floorShift) riseAt(moment time.Time) int {
	if since := moment.Sub(midnight); since >= f.from && since < f.to {
		return f.rise
	}
	return 0
}

// memoryUse is the GiB that are really taken at one time, beyond the system's reserve.
type memoryUse struct {
	at                    time.Time
	ordered, byHand, apps int
}

func (u memoryUse) outside() int { return u.byHand + u.apps }
func (u memoryUse) total() int   { return u.ordered + u.outside() }

func (w *world) memoryUse() memoryUse {
	use := memoryUse{at: time.Now()}
	for _, m := range w.machines {
		if m.vm {
			use.ordered += m.built[memory]
		}
	}
	for _, o := range w.outsiders {
		switch {
		case !o.runs():
		case o.isApp:
			use.apps += o.gib
		default:
			use.byHand += o.gib
		}
	}
	return use
}

// startOutsider says whether the host had the memory for it.
func (w *world) startOutsider(gib int, isApp bool, lasts time.Duration) bool {
	if w.memoryUse().outside()+gib > mostOutside {
		return false
	}
	now := time.Now()
	w.log("an outsider takes %d GiB for %s", gib, lasts)
	w.outsiders = append(w.outsiders, outsider{gib, isApp, now, now.Add(lasts)})
	w.news = append(w.news, now, now.Add(patience))
	return true
}

// visitBriefly starts an outsider that is gone before the host's patience is.
func (w *world) visitBriefly() {
	if w.startOutsider(4*w.some(6), w.oneIn(2), w.between(10*time.Second, patience)) && w.memoryUse().total() > w.capacity[memory] {
		w.count("passing shortages")
	}
}

func (w *world) moveIn() {
	if w.startOutsider(4*w.some(5), w.oneIn(2), oneOf(w, w.between(2*patience, 6*patience), allDay)) {
		w.count("outsiders that stay")
	}
}

// writeMemoryInto turns most of the system's half of the host into an ARC floor.
func (w *world) writeMemoryInto(cfg *model.HostConfig) {
	floor := func(rise int) model.Portion {
		return model.Portion{Size: inBytes(w.capacity[memory] - systemReserve + rise)}
	}
	cfg.SystemReserve, cfg.ARCFloor, cfg.Patience = inBytes(systemReserve), floor(0), patience
	if f := w.floorShift; f.rise > 0 {
		cfg.FloorShifts = []model.FloorShift{{Window: model.Window{Days: everyDay, From: f.from, To: f.to}, ARCFloor: floor(f.rise)}}
	}
}

func inBytes(gib int) model.Bytes { return model.GiB.Times(int64(gib)) }

// readMemory adds the hand-started VMs and a live sample to a read. Every guest has touched all its memory.
func (o *oracle) readMemory() {
	w := o.world
	for i, outsider := range w.outsiders {
		if outsider.runs() && !outsider.isApp {
			o.reading.VMs = append(o.reading.VMs, model.VM{Name: fmt.Sprint("by-hand-", i), State: model.VMRunning, Memory: inBytes(outsider.gib)})
		}
	}
	o.useRead = w.memoryUse()
	free := inBytes(1)
	arc := o.reading.Memory - inBytes(systemReserve+o.useRead.total()) - free
	o.reading.Live = model.LiveMemory{ARC: arc, Available: free, NotBefore: o.reading.Began, Arrived: o.reading.Began}
}

// lastShown is the use in the last read that an oracle was given.
func (w *world) lastShown() (use memoryUse) {
	if len(w.shown) == 0 {
		return use
	}
	return w.shown[len(w.shown)-1]
}

// lasting is the least that the reads have shown of a figure, back to one that is as old as the patience.
// It goes by the reads, since no oracle can know of a break between two of them.
func (w *world) lasting(figure func(memoryUse) int) int {
	least := figure(w.lastShown())
	for _, use := range slices.Backward(w.shown) {
		least = min(least, figure(use))
		if w.lastShown().at.Sub(use.at) >= patience {
			return least
		}
	}
	return 0
}

// mostOutsideNow also counts the outsiders that have ended since the last read, as no oracle can know of that yet.
func (w *world) mostOutsideNow() int {
	return max(w.memoryUse().outside(), w.lastShown().outside())
}

// passingUse is the memory that outsiders take now, beyond what they took at some read within the patience.
// An oracle that has just started cannot tell how long an outsider has been there, so only its own reads count.
func (w *world) passingUse() size {
	ownReads, now := w.shown[w.oracle.firstRead:], w.mostOutsideNow()
	least := now
	for _, use := range slices.Backward(ownReads) {
		if w.lastShown().at.Sub(use.at) >= patience {
			break
		}
		least = min(least, use.outside())
	}
	rise := now - least
	for _, c := range w.claims {
		// The room of a claim's VM would only go back to the claim.
		if c.started && c.standsAt(time.Now()) {
			rise -= c.gib
		}
	}
	return size{memory: max(0, rise)}
}
