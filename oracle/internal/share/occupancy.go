package share

import (
	"cmp"
	"maps"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Occupant is one machine on a host, or the room of one machine in a reservation.
type Occupant struct {
	*model.Machine
	Size model.Room
	// Ends is the calendar time at which a hold ends by itself. It is zero for all else.
	Ends time.Time
	// Running says that its memory is really taken, and not only promised.
	Running bool
}

// HasEnded says that the occupant is a hold which is over at a calendar time.
func (o *Occupant) HasEnded(at time.Time) bool { return !o.Ends.IsZero() && !o.Ends.After(at) }

// isIdle says that the occupant runs no pod and may never: it is a reservation, or a failed or stopped machine.
func (o *Occupant) isIdle() bool {
	if o.State == model.MachineFailed || o.State == model.MachineState(model.VMStopped) {
		return true
	}
	return o.Line == model.LineHeld
}

// NewestFirst is the order of an Occupancy.
func NewestFirst(a, b *Occupant) int {
	if byAge := b.Since.Compare(a.Since); byAge != 0 {
		return byAge
	}
	return cmp.Compare(b.Name, a.Name)
}

// Occupancy is who is on a host, and what they leave free. No method changes it.
type Occupancy struct {
	// Occupants are in the order of NewestFirst.
	Occupants []*Occupant
	// Use is the room of each cluster's workers and reservations.
	Use map[string]model.Room
	// Free is negative where the host is overcommitted. Freed is the part of it that Without has added.
	Free, Freed model.Room
	// FirstEnd is no later than the Ends of any occupant. It is zero if none has one.
	FirstEnd time.Time
}

// Without returns the host as it would be once some occupants had gone.
func (o Occupancy) Without(goes func(*Occupant) bool) Occupancy {
	gone := filter(o.Occupants, goes)
	if len(gone) == 0 {
		return o
	}
	o.Occupants = filter(o.Occupants, func(occupant *Occupant) bool { return !goes(occupant) })
	o.Use = maps.Clone(o.Use)
	for _, occupant := range gone {
		if occupant.IsWorker() {
			o.Use[occupant.Cluster] = o.Use[occupant.Cluster].Beyond(occupant.Size)
		}
	}
	freed := SizeOf(gone)
	o.Free, o.Freed = o.Free.Plus(freed), o.Freed.Plus(freed)
	return o
}

// At returns the host without the holds that are over at a calendar time.
func (o Occupancy) At(at time.Time) Occupancy {
	if o.FirstEnd.IsZero() || o.FirstEnd.After(at) {
		return o
	}
	return o.Without(func(occupant *Occupant) bool { return occupant.HasEnded(at) })
}

// Among returns a test for whether an occupant is one of these.
func Among(occupants []*Occupant) func(*Occupant) bool {
	set := make(map[*Occupant]bool, len(occupants))
	for _, occupant := range occupants {
		set[occupant] = true
	}
	return func(occupant *Occupant) bool { return set[occupant] }
}

// SizeOf adds up the room of some occupants.
func SizeOf(occupants []*Occupant) (total model.Room) {
	for _, occupant := range occupants {
		total.Add(occupant.Size)
	}
	return total
}

// MachinesOf describes occupants for a caller, one row each.
func MachinesOf(occupants []*Occupant) (machines []model.Machine) {
	for _, occupant := range occupants {
		machine := *occupant.Machine
		machine.Count = 1
		machines = append(machines, machine)
	}
	return machines
}

// filter returns a new list of the occupants for which keep is true.
func filter(occupants []*Occupant, keep func(*Occupant) bool) (kept []*Occupant) {
	for _, occupant := range occupants {
		if keep(occupant) {
			kept = append(kept, occupant)
		}
	}
	return kept
}
