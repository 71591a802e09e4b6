package ledger

import (
	"fmt"
	"math"
	"slices"
)

// readyMadeBound counts the available machines that a class matches, less all
// that is promised to any class that could take one of them. It also returns
// the least hardware among the machines that the class matches.
func (l *Ledger) readyMadeBound(class string) (bound, Shape) {
	var (
		shape               Shape
		matching, available int
	)
	rivals := map[string]bool{class: true}
	for _, machine := range l.omni.view.ReadyMade {
		if !slices.Contains(machine.Classes, class) {
			continue
		}
		matching++
		shape = leastHardware(shape, machine.Shape)
		if machine.Available {
			available++
			for _, rival := range machine.Classes {
				rivals[rival] = true
			}
		}
	}
	promised := 0
	for _, set := range l.omni.view.Sets {
		if rivals[set.Class] {
			promised += set.waiting()
		}
	}
	for _, r := range l.reservations {
		if rivals[r.Class] {
			promised += r.Charged()
		}
	}
	promised = min(promised, available)
	return bound{available - promised, func() string {
		return fmt.Sprintf("Omni has %d machines that match, of which %d are available and %d of those are promised",
			matching, available, promised)
	}}, shape
}

// waiting is how many more existing machines the set will take.
func (s Set) waiting() int {
	switch {
	case s.TearingDown:
		return 0
	case s.Unlimited:
		return math.MaxInt32
	default:
		return max(s.Count-s.Nodes, 0)
	}
}

// leastHardware ignores a machine whose hardware Omni has yet to learn.
func leastHardware(a, b Shape) Shape {
	if a.Memory == 0 {
		return b
	}
	if b.Memory == 0 {
		return a
	}
	least := Shape{CPUs: min(a.CPUs, b.CPUs), Memory: min(a.Memory, b.Memory)}
	if len(a.Disks) > 0 && len(b.Disks) > 0 {
		least.Disks = []Disk{{Size: min(a.Disks[0].Size, b.Disks[0].Size)}}
	}
	return least
}

// readyMadeRows lists the promises of machines that live on no host of ours.
func (l *Ledger) readyMadeRows() []Machine {
	var rows []Machine
	for _, set := range l.omni.view.Sets {
		if l.classes[set.Class].ReadyMade && !set.Unlimited && set.waiting() > 0 {
			rows = append(rows, set.row(placement{}, set.waiting()))
		}
	}
	for _, r := range l.reservations {
		if r.Host == "" {
			rows = append(rows, r.row(placement{shape: r.Shape}))
		}
	}
	return rows
}
