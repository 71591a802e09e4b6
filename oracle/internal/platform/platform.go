// Package platform says what differs between hypervisors, as pure rules.
//
// Each hypervisor implements [Platform] in a folder below this one. Everything that all
// hypervisors share, such as budgets, holds and shares, is worked out elsewhere from these answers.
package platform

import (
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Platform is one hypervisor, together with the Omni provider that builds VMs on it.
type Platform interface {
	// ReadClass reads a class's provider data. It sets the shape, the interfaces and the warnings.
	// If the provider would refuse the data, it sets Problem and Intended instead of the shape.
	ReadClass(providerData string) model.Class
	// ReadRequest sizes a machine that Omni has already ordered. It refuses as little as it can,
	// since a machine without a size is not charged.
	ReadRequest(providerData string) (model.Shape, error)
	// Interpret says what the last read of a host means, beside what Omni wants there.
	// Before the first read, the view is empty.
	Interpret(cfg model.HostConfig, view model.HostView, orders []Order) Host
}

// Order is a MachineRequest, or those units of a set's count that no request fills yet.
type Order struct {
	model.Machine
	// UUID is that of the VM, once the provider has reported it.
	UUID string
}

// Host is what a platform makes of one read. It never changes afterwards.
type Host struct {
	// Progress has one entry for each order, in the order given.
	Progress []Progress
	// Unordered are the VMs that belong to no order.
	Unordered []Guest
	// Pools are sorted by name.
	Pools []Pool
	// Growth is what existing disks may still take, by the name of each Space that they would take it from.
	Growth map[string]Growth
	// KeptFree is RAM that the system leaves unused, and so cannot be given to VMs. KeptFreeBy says who does.
	KeptFree   model.Bytes
	KeptFreeBy string
	// KeptFreeOn stands for KeptFree by node, if the view has nodes.
	KeptFreeOn map[string]model.Bytes
	Rules
	// Land is set if the view has nodes. It says how a machine would be built on one of them, however full that is.
	Land func(shape model.Shape, node *model.NodeView) Landing
}

// Landing is one machine on one node.
type Landing struct {
	// Obstacle, when set, says why the machine cannot be there, and Limit to what that belongs.
	Obstacle string
	Limit    model.Limit
	// Disks are what it takes of the node's storages, each named by Pool. A disk that any of several might get is listed for each.
	Disks []model.Disk
}

// Rules are the questions that are asked of a host for each count.
type Rules interface {
	// DiskCost is what a new disk takes. The disk's pool has been filled in.
	DiskCost(disk model.Disk) DiskCost
	// Obstacles say why a machine could not be built, however empty the host were.
	Obstacles(shape model.Shape, interfaces []string) Obstacles
	// MemoryGate is how many more machines the provider and the hypervisor would admit, whatever our budget allows.
	MemoryGate(shape model.Shape, load MemoryLoad) model.Bound
	// Warnings name what an operator should look at, beyond a budget that is overdrawn.
	Warnings(budget model.Budget, now time.Time) (aboutMemory, aboutDisks []string)
}

// Guest is a VM with the disks that it has.
type Guest struct {
	*model.VM
	Disks []model.Disk
}

// Progress is how much of an order the host shows.
type Progress struct {
	// Guest has a nil VM until there is one.
	Guest
	// Unbuilt are the disks, of each machine, that still have to be created.
	Unbuilt []model.Disk
}

// Pool is storage that classes name. It is also a Space of the same name.
type Pool struct {
	Name            string
	Used, Available model.Bytes
	// Problem says why nothing can be created in it, if that is so.
	Problem string
}

// Space is something that a disk takes its room from: a pool, or a part of one with a quota.
type Space struct {
	Name      string
	Available model.Bytes
	// Limits is false for a space that only mirrors the one around it. Disks are charged to it, and it refuses none.
	Limits bool
}

// DiskCost is what one new disk takes.
type DiskCost struct {
	// Reserved is taken from each of Spaces, which lists the innermost first.
	Reserved model.Bytes
	Spaces   []Space
	// Slack must be left over afterwards, or the hypervisor refuses the disk. SlackRule names its rule.
	Slack     model.Bytes
	SlackRule string
}

// Growth is what the thin disks in one space may still take.
type Growth struct {
	Amount model.Bytes
	// Explain names those disks, and says what to do about them.
	Explain func() string
}

// Obstacles holds a reason for each part of a machine that could never be built. The others are empty.
type Obstacles struct{ Memory, CPU, Disk, Network string }

// MemoryLoad is what has been promised of a host's RAM.
type MemoryLoad struct {
	// Configured adds up the memory of every machine that is charged, without overhead.
	Configured model.Bytes
	// Unstarted is the memory, with overhead, of those that have yet to be admitted.
	// Waiting has one shape for each size among them. Any of them may be the last to start.
	Unstarted model.Bytes
	Waiting   []model.Shape
	// Untouched is what running guests may still take.
	Untouched model.Bytes
	// Projected says that some machines are assumed to have gone, so that the last read's live figures no longer hold.
	Projected bool
}
