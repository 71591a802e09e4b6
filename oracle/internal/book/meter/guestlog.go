package meter

import (
	"cmp"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// rememberDepartures is how long a stopped guest is remembered. It is far longer than any sample takes to arrive.
const rememberDepartures = 5 * time.Minute

// guestID tells guests apart from one read to the next. A resized guest has been restarted, so it is a new one.
type guestID struct {
	name   string
	incus  bool
	memory model.Bytes
}

// guest is a VM that holds RAM, or may.
type guest struct {
	id guestID
	// size includes the overhead of a VM.
	size model.Bytes
	// touched is how much of size it is presumed to use. The hypervisor does not say.
	touched model.Bytes
	// ballooned is the part of size that the hypervisor itself holds back for it.
	ballooned model.Bytes
	// doubtful says that its state is unknown, so it may hold no RAM at all.
	doubtful    bool
	passthrough bool
	// arrived says that the last read was the first to show it.
	arrived bool
}

type guests []guest

func (g guests) total(part func(guest) model.Bytes) (total model.Bytes) {
	for _, one := range g {
		total = model.Sum(total, part(one))
	}
	return total
}

func (g guests) size() model.Bytes { return g.total(func(one guest) model.Bytes { return one.size }) }

// departure is what the guests held that one read no longer showed.
type departure struct {
	size model.Bytes
	// goneBy is when that read ended.
	goneBy time.Time
}

// guestLog says which guests may have run at a recent time. A memory sample is
// never of the same instant as a read, so it must be compared with those.
type guestLog struct {
	// running are the guests of the last read, in the host's order.
	running  guests
	departed []departure
	// began is when the last read began.
	began time.Time
	// steadySince is the time from which, until began, exactly the running guests ran.
	steadySince time.Time
}

// record takes in a new read, and returns the size of the guests that have come and gone since the last.
func (l *guestLog) record(view model.HostView, overhead model.Bytes) (arrived, departed model.Bytes) {
	before := make(map[guestID]guest, len(l.running))
	for _, g := range l.running {
		before[g.id] = g
	}
	running := make(guests, 0, len(view.VMs))
	for _, vm := range view.VMs {
		if vm.State == model.VMStopped {
			continue
		}
		g := guestOf(vm, overhead)
		old, known := before[g.id]
		g.touched, g.arrived = min(old.touched, g.size), !known
		if g.arrived {
			arrived = model.Sum(arrived, g.size)
		}
		running = append(running, g)
		delete(before, g.id)
	}
	for _, g := range before {
		departed = model.Sum(departed, g.size)
	}

	ended := cmp.Or(view.Ended, view.Began)
	l.departed = slices.DeleteFunc(l.departed, func(d departure) bool { return view.Began.Sub(d.goneBy) > rememberDepartures })
	if departed > 0 {
		l.departed = append(l.departed, departure{size: departed, goneBy: ended})
	}
	// A guest can come and go between two reads, and then only the host's events tell of it.
	steady := arrived == 0 && departed == 0 && view.GuestsChanged.Before(l.began)
	if !steady {
		l.steadySince = ended
	}
	l.running, l.began = running, view.Began
	return arrived, departed
}

func guestOf(vm model.VM, overhead model.Bytes) guest {
	g := guest{
		id:          guestID{name: vm.Name, incus: vm.Incus, memory: vm.Memory},
		size:        model.Sum(vm.Memory, overhead),
		doubtful:    vm.State == model.VMUnknown,
		passthrough: vm.Passthrough,
	}
	if vm.MinMemory > 0 {
		g.ballooned = max(0, vm.Memory-vm.MinMemory)
	}
	return g
}

// departedSince is the size of the guests that are gone, but may still have run at t.
func (l *guestLog) departedSince(t time.Time) (size model.Bytes) {
	for _, d := range l.departed {
		if d.goneBy.After(t) {
			size = model.Sum(size, d.size)
		}
	}
	return size
}

// steadyDuring says that reads before and after the span show that just the running guests ran in it.
func (l *guestLog) steadyDuring(from, until time.Time) bool {
	return !from.Before(l.steadySince) && !until.After(l.began)
}

// touch presumes that the guests have taken up to so much more, the oldest first. It returns what they have no room for.
func (l *guestLog) touch(amount model.Bytes) (left model.Bytes) {
	for i := range l.running {
		g := &l.running[i]
		taken := min(amount, g.size-g.touched)
		g.touched += taken
		amount -= taken
	}
	return amount
}
