package book

import (
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
)

// Charge is one row of the book: Count machines of one shape.
type Charge struct {
	model.Machine
	// Ends is when a hold ends by itself. It is zero for all else.
	Ends time.Time

	// size is the room of each machine. It is nil in a stored hold, since a new view can change what its disks cost.
	size model.Room
	// plainMemory is the memory of each, without what it takes of the huge pages that are set aside.
	plainMemory model.Bytes
	// started says that its RAM is taken already, and has not still to be admitted.
	started bool
	// running says that the host proves as much. A VM in an unknown state is only taken to be started.
	running bool
	// unbuilt are the disks, of each machine, that the host does not show.
	unbuilt []model.Disk
}

// HoldKey tells a hold from those of other reservations or claims, and from the parts of its own on other nodes.
func HoldKey(id, node string) string { return model.NodeKey(id, node) }

// IsRunning says that the machine's RAM is really taken.
func (c *Charge) IsRunning() bool { return c.running }

// SizeOfEach is the room that each machine of a charge takes.
func (b *Book) SizeOfEach(charge *Charge) model.Room {
	if charge.size != nil {
		return charge.size
	}
	return b.SizeOf(charge.Shape)
}

// chargesOf charges each order and each VM once.
func (b *Book) chargesOf(orders []platform.Order) []Charge {
	charges := make([]Charge, 0, len(orders)+len(b.host.Unordered))
	for i, order := range orders {
		progress := b.host.Progress[i]
		charge := Charge{Machine: order.Machine, unbuilt: progress.Unbuilt}
		charge.Line = model.LinePending
		if progress.VM != nil {
			charge = b.withVM(charge, progress.Guest)
		}
		charges = append(charges, charge)
	}
	for _, guest := range b.host.Unordered {
		if guest.TakesRoom() {
			row := model.Machine{Count: 1, State: model.MachineProvisioning, Request: guest.RequestID}
			charges = append(charges, b.withVM(Charge{Machine: row}, guest))
		}
	}
	return charges
}

// withVM moves a charge to the vms line, at the size that the VM really has.
func (b *Book) withVM(charge Charge, guest platform.Guest) Charge {
	charge.Name, charge.Host, charge.Node, charge.Line = guest.Name, b.cfg.Name, guest.Node, model.LineVMs
	siting := charge.Shape.Siting
	siting.Devices, siting.HugePages = guest.Devices, guest.HugePages
	charge.Shape = model.Shape{
		CPUs: guest.CPUs, Memory: guest.Memory, MinMemory: guest.MinMemory,
		Disks: slices.Concat(guest.Disks, charge.unbuilt), Siting: siting,
	}
	charge.started = guest.State != model.VMStopped
	charge.running = guest.State == model.VMRunning || guest.State == model.VMSuspended
	// That its request has failed or is being removed says more than the VM's state.
	if charge.State == model.MachineProvisioning {
		charge.State = model.MachineState(guest.State)
	}
	return charge
}
