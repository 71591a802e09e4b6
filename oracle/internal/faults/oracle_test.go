package faults

import (
	"maps"
	"slices"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

// rule is one of the ledger's ordering rules. Each is taken out by lying to the ledger in the way that the rule forbids.
type rule string

const (
	watchesOnly     rule = "read Omni through watches"
	guestsFirst     rule = "list VMs and zvols before free space"
	asOldAsFirst    rule = "a view is as old as its first call"
	droppedStay     rule = "a dropped machine stays until a later read"
	readAfterGap    rule = "after a gap, grant only on a later read"
	namesSettle     rule = "unseen names settle"
	newStoreSettles rule = "a new store waits"
)

var watched = []resource.Type{omni.MachineClassType, omni.MachineSetType, infra.MachineRequestType}

// oracle is the real ledger, fed as the sources and the service feed it.
type oracle struct {
	world   *world
	without rule
	ledger  *ledger.Ledger
	// skew is how wrong the clock is. It jumps only at a restart, since a running process compares monotonic times.
	skew time.Duration

	created time.Time
	stored  map[string]ledger.Reservation

	// seen and watches are nil during a gap.
	seen         map[resource.Type]map[string]resource.Resource
	watches      []*cursor
	bootstrapped time.Time
	afterGap     bool

	// reading is the read of the host that is under way, and phase how far it has come.
	reading, lastRead ledger.HostView
	phase             int
}

func (o *oracle) now() time.Time { return time.Now().Add(o.skew) }

func (o *oracle) restart(loseStore bool) {
	if loseStore {
		o.created, o.stored = o.now(), map[string]ledger.Reservation{}
	}
	cfg := ledger.Config{
		Hosts:  []ledger.HostConfig{{Name: "nas", ProviderID: "truenas", DefaultPool: "tank", CPURatio: 100, SystemReserve: hostGiB * ledger.GiB}},
		MaxAge: time.Minute, Omni: true, Settle: settle,
	}
	created := o.created
	if created.After(o.now()) {
		created = o.now()
	}
	switch o.without {
	case namesSettle:
		cfg.Settle, created = 0, created.Add(settle)
	case newStoreSettles:
		created = created.Add(-settle)
	}
	o.ledger, o.watches, o.phase, o.lastRead = ledger.New(cfg, created, slices.Collect(maps.Values(o.stored))), nil, 0, ledger.HostView{}
	o.save(o.ledger.Expire(o.now())...)
}

func (o *oracle) save(changed ...ledger.Reservation) {
	for _, r := range changed {
		if o.stored[r.ID] = r; r.Charged() == 0 {
			delete(o.stored, r.ID)
		}
	}
}

func (o *oracle) bootstrap() {
	o.afterGap, o.bootstrapped = o.watches == nil, o.now()
	o.seen, o.watches = map[resource.Type]map[string]resource.Resource{}, nil
	for _, typ := range watched {
		k := o.world.omni.kind(typ)
		seen := maps.Clone(k.now)
		watch := &cursor{k, len(k.log), func(event state.Event) {
			if seen[event.Resource.Metadata().ID()] = event.Resource; event.Type == state.Destroyed {
				delete(seen, event.Resource.Metadata().ID())
			}
		}}
		if o.without == watchesOnly && typ != omni.MachineClassType {
			clear(seen)
			watch.next = 0
			watch.advance(len(k.log) - 2)
		}
		o.seen[typ], o.watches = seen, append(o.watches, watch)
	}
	o.showOmni()
	if o.without == readAfterGap && o.afterGap {
		o.repeatRead()
	}
}

func (o *oracle) showOmni() {
	view := ledger.OmniView{Bootstrapped: o.bootstrapped, AfterGap: o.afterGap, AsOf: o.now()}
	for id, class := range o.seen[omni.MachineClassType] {
		view.Classes = append(view.Classes, ledger.Class{Name: id, ProviderID: "truenas", Shape: shapeOf(sizeOf(class))})
	}
	for id, r := range o.seen[omni.MachineSetType] {
		allocation := omni.GetMachineAllocation(r.(*omni.MachineSet))
		view.Sets = append(view.Sets, ledger.Set{
			ID: id, Cluster: labelOf(r, omni.LabelCluster), Class: allocation.GetName(), Count: int(allocation.GetMachineCount()), TearingDown: tearingDown(r),
		})
	}
	for id, r := range o.seen[infra.MachineRequestType] {
		view.Requests = append(view.Requests, ledger.MachineRequest{ID: id, Set: id, ProviderID: "truenas", Shape: shapeOf(sizeOf(r)), TearingDown: tearingDown(r)})
	}
	wasFresh := !o.ledger.Capacity("", o.now()).Hosts[0].Stale
	o.save(o.ledger.ObserveOmni(view, o.now())...)
	if o.without == droppedStay && wasFresh && !o.ledger.Capacity("", o.now()).Hosts[0].Stale {
		o.repeatRead()
	}
}

func (o *oracle) repeatRead() {
	if view := o.lastRead; view.Memory > 0 {
		view.Began = o.now()
		o.ledger.ObserveHost("nas", view)
	}
}

// readHost makes the next call of a read, or delivers it.
func (o *oracle) readHost() {
	o.phase++
	if o.phase == 1 {
		o.reading = ledger.HostView{Began: o.now(), Memory: 2 * hostGiB * ledger.GiB, Cores: 8, Pools: []ledger.Pool{{Name: "tank", Plain: true}}}
	}
	switch {
	case o.phase == 3:
		if o.without == asOldAsFirst {
			o.reading.Began = o.now()
		}
		o.ledger.ObserveHost("nas", o.reading)
		o.lastRead, o.phase = o.reading, 0
	case (o.phase == 1) != (o.without == guestsFirst):
		for name, m := range o.world.machines {
			shape := shapeOf(m.built)
			if m.vm {
				o.reading.VMs = append(o.reading.VMs, ledger.VM{Name: name, RequestID: name, State: ledger.VMRunning, CPUs: 1, Memory: shape.Memory, Zvols: []string{"tank/omni-vms/" + name}})
			}
			if size := shape.Disks[0].Size; m.zvol {
				o.reading.Zvols = append(o.reading.Zvols, ledger.Zvol{Name: "tank/omni-vms/" + name, Size: size, Reserved: 2 * size})
			}
		}
	default:
		// The pool is larger than the grants need, since a class can grow under them.
		o.reading.Datasets = []ledger.Dataset{{Name: "tank", Available: poolGiB * ledger.GiB}}
		for _, m := range o.world.machines {
			if m.zvol {
				o.reading.Datasets[0].Available -= shapeOf(m.built).Disks[0].Size
			}
		}
	}
}

const poolGiB = 40 * hostGiB

// offered is the GiB that the ledger would grant now.
func (o *oracle) offered() (memory, disk int, fresh bool) {
	o.save(o.ledger.Expire(o.now())...)
	capacity := o.ledger.Capacity("", o.now())
	if host := capacity.Hosts[0]; !host.Stale && !capacity.Omni.Stale {
		return int(host.Memory.Free / ledger.GiB), int(host.Pools[0].Free / ledger.GiB), true
	}
	return 0, 0, false
}
