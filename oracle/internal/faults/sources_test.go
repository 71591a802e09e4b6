package faults

import (
	"maps"
	"math"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

var watched = []resource.Type{omni.MachineClassType, omni.MachineSetType, infra.MachineRequestType}

var stages = map[string]model.Handover{"cordoned": model.HandoverCordoned, "evicting": model.HandoverEvicting}

// sources are the oracle's views of Omni and of the host.
type sources struct {
	omniGap, hostGap gap
	// omniShown and hostShown are when the ledger last got each view, by the world's clock.
	omniShown, hostShown time.Time

	// seen is what the watches have delivered. watches is nil once they have broken.
	seen         map[resource.Type]map[string]resource.Resource
	watches      []*cursor
	bootstrapped time.Time
	afterGap     bool

	// reading is the read of the host that is under way, and phase how far it has come.
	reading, lastRead model.HostView
	phase             int
	// useRead is the truth behind the memory figures of that read.
	useRead memoryUse
	// firstRead is how many reads the oracles before this one were given.
	firstRead int
}

func (o *oracle) bootstrap() {
	o.afterGap, o.bootstrapped = o.watches == nil, o.now()
	o.seen, o.watches = map[resource.Type]map[string]resource.Resource{}, nil
	for _, typ := range watched {
		k := o.world.omni.kind(typ)
		seen := maps.Clone(k.now)
		watch := &cursor{k, len(k.log), func(event state.Event) {
			id := event.Resource.Metadata().ID()
			seen[id] = event.Resource
			if event.Type == state.Destroyed {
				delete(seen, id)
			}
		}}
		if o.world.without == watchesOnly && typ != omni.MachineClassType {
			clear(seen)
			watch.next = 0
			watch.advance(len(k.log) - 2)
		}
		o.seen[typ], o.watches = seen, append(o.watches, watch)
	}
	if o.world.without == namesSettle {
		o.bootstrapped = o.bootstrapped.Add(o.world.settle)
	}
	o.showOmni()
	if o.world.without == readAfterGap && o.afterGap {
		o.repeatRead()
	}
}

// advanceWatch lets some events of one kind through.
func (o *oracle) advanceWatch() {
	if watch, ok := pick(o.world, o.watches); ok {
		watch.advance(1 + o.world.random.IntN(8))
		o.showOmni()
	}
}

// followOmni does what the source of Omni does when nothing is in its way.
func (o *oracle) followOmni() {
	due := o.ledger.BootstrapDue()
	switch {
	case o.omniGap.lasts():
	case o.watches == nil || !due.IsZero() && !o.now().Before(due):
		o.bootstrap()
	default:
		for _, watch := range o.watches {
			watch.advance(math.MaxInt)
		}
		o.showOmni()
	}
}

func (o *oracle) loseOmni() { o.omniGap, o.watches = o.world.newGap(), nil }

func (o *oracle) showOmni() {
	view := model.OmniView{Bootstrapped: o.bootstrapped, AfterGap: o.afterGap, AsOf: o.now()}
	classes, sets, requests := o.seen[omni.MachineClassType], o.seen[omni.MachineSetType], o.seen[infra.MachineRequestType]
	for _, id := range sortedKeys(classes) {
		view.Classes = append(view.Classes, model.Class{Name: id, ProviderID: "truenas", Shape: sizeOf(classes[id]).shape()})
	}
	for _, id := range sortedKeys(sets) {
		r := sets[id]
		allocation := omni.GetMachineAllocation(r.(*omni.MachineSet))
		byAdapter := labelOf(r, "headroom.dev/owner") != ""
		view.Sets = append(view.Sets, model.Set{
			ID: id, Cluster: labelOf(r, omni.LabelCluster), Class: allocation.GetName(), Count: int(allocation.GetMachineCount()),
			ByAdapter: byAdapter, Removable: byAdapter && !isKept(r), TearingDown: tearingDown(r), Created: r.Metadata().Created(),
			Stays: whyKept(r), Handover: stages[stageOf(r)],
		})
	}
	for _, id := range sortedKeys(requests) {
		r := requests[id]
		view.Requests = append(view.Requests, model.MachineRequest{ID: id, Set: id, ProviderID: "truenas", Shape: sizeOf(r).shape(), TearingDown: tearingDown(r)})
	}
	liesAboutReads := func() bool {
		return o.world.without == droppedStay && !o.ledger.Capacity("", o.now()).Hosts[0].Stale
	}
	liedBefore := liesAboutReads()
	o.save(o.ledger.ObserveOmni(view, o.now())...)
	o.omniShown = time.Now()
	if liedBefore && liesAboutReads() {
		o.repeatRead()
	}
}

// repeatRead passes the last read of the host off as a new one.
func (o *oracle) repeatRead() {
	if view := o.lastRead; view.Memory > 0 {
		view.Began = o.now()
		o.showHost(view)
	}
}

func (o *oracle) showHost(view model.HostView) {
	o.ledger.ObserveHost(o.hostName, view)
	o.hostShown = time.Now()
}

// readHost makes the next call of a read, or delivers it.
func (o *oracle) readHost() {
	w := o.world
	if o.hostGap.lasts() {
		return
	}
	o.phase++
	if o.phase == 1 {
		total := model.GiB.Times(2 * int64(w.capacity[memory]))
		o.reading = model.HostView{Began: o.now(), Memory: total, Cores: hostCores, Pools: []model.Pool{{Name: "tank"}}}
	}
	switch {
	case o.phase == 3:
		if w.without == asOldAsFirst {
			o.reading.Began = o.now()
		}
		o.showHost(o.reading)
		o.lastRead, o.phase = o.reading, 0
		w.shown = append(w.shown, o.useRead)
	case (o.phase == 1) != (w.without == guestsFirst):
		o.listGuests()
		if w.hasEveryReason() {
			o.readMemory()
		}
	default:
		o.readFreeSpace()
	}
}

func (o *oracle) listGuests() {
	for _, name := range o.world.names() {
		m := o.world.machines[name]
		shape, zvol := m.built.shape(), "tank/omni-vms/"+name
		if m.vm {
			vm := model.VM{Name: name, RequestID: name, State: model.VMRunning, CPUs: shape.CPUs, Memory: shape.Memory, Zvols: []string{zvol}}
			o.reading.VMs = append(o.reading.VMs, vm)
		}
		if bytes := shape.Disks[0].Size; m.zvol {
			o.reading.Zvols = append(o.reading.Zvols, model.Zvol{Name: zvol, Size: bytes, Reserved: 2 * bytes})
		}
	}
}

func (o *oracle) readFreeSpace() {
	available := o.world.capacity[disk]
	for _, m := range o.world.machines {
		if m.zvol {
			available -= m.built[disk]
		}
	}
	o.reading.Datasets = []model.Dataset{{Name: "tank", Available: model.GiB.Times(int64(available))}}
}
