package faults

import (
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/state/impl/inmem"
	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

const (
	// The host has room for hostGiB of guests, and ten times as much disk. A machine's disk is ten times its memory.
	hostGiB = 64
	settle  = 15 * time.Second
)

var classNames = []string{"a", "b"}

// machine is the truth about one name, from its grant on.
type machine struct {
	class string
	// promised is the least GiB that it was ever to have: a class that grows under a grant is no promise of ours.
	promised int
	// writable is when the last write for it can land, unless its adapter is known to have stopped.
	writable            time.Time
	built               int
	vm, zvol, deleted   bool
	joined              time.Time
	named, doomedToFail bool
}

type lateWrite struct {
	due      time.Time
	resource resource.Resource
}

// world is the truth, and all who look at it.
type world struct {
	seed     uint64
	step     int
	random   *rand.Rand
	calm     bool
	omni     store
	machines map[string]*machine
	late     []lateWrite
	oracle   *oracle
	adapters []*adapter
	counts   map[string]int
	broken   string
}

func (w *world) fail(format string, args ...any) {
	if w.broken == "" {
		w.broken = fmt.Sprintf("seed %d, step %d: ", w.seed, w.step) + fmt.Sprintf(format, args...)
		for _, name := range w.names() {
			w.broken += fmt.Sprintf("\ntruth: %s set=%t request=%t %+v", name, w.set(name) != nil, w.request(name) != nil, *w.machines[name])
		}
		for _, row := range w.oracle.ledger.Machines() {
			w.broken += fmt.Sprintf("\ncharged: %s %s %s, %d of %s", row.Name, row.Line, row.State, row.Count, row.Shape.Memory)
		}
	}
}

// chance does not depend on the order in which goroutines ask.
func (w *world) chance(about string) int {
	hash := fnv.New64a()
	fmt.Fprint(hash, w.seed, w.step, about)
	return rand.New(rand.NewPCG(hash.Sum64(), 0)).IntN(100)
}

func pick[T any](w *world, from []T) (choice T, ok bool) {
	if len(from) == 0 {
		return choice, false
	}
	return from[w.random.IntN(len(from))], true
}

func labelOf(r resource.Resource, key string) string { return r.Metadata().Labels().Raw()[key] }

func tearingDown(r resource.Resource) bool {
	return r != nil && r.Metadata().Phase() == resource.PhaseTearingDown
}

func (w *world) set(name string) resource.Resource { return w.omni.kind(omni.MachineSetType).now[name] }

func (w *world) request(name string) resource.Resource {
	return w.omni.kind(infra.MachineRequestType).now[name]
}

// write is an adapter's. It may be lost, land late, or land without the adapter hearing of it.
func (w *world) write(s session, r resource.Resource, create bool) error {
	w.omni.mu.Lock()
	defer w.omni.mu.Unlock()
	md := r.Metadata()
	old := w.omni.kind(md.Type()).now[md.ID()]
	switch {
	case s.life.Err() != nil:
		return errAway
	case create && old != nil:
		return inmem.ErrAlreadyExists(md)
	case !create && old == nil:
		return inmem.ErrNotFound(md)
	}
	roll := w.chance(md.ID())
	if w.calm {
		roll = 99
	}
	switch {
	case roll < 4:
		return errAway
	case roll < 20 && create && md.Type() == omni.MachineSetType:
		w.counts["late writes"]++
		w.late = append(w.late, lateWrite{time.Now().Add((settle - time.Second) * time.Duration(w.chance("late"+md.ID())) / 100), r})
		return errAway
	}
	if tearingDown(r) && !tearingDown(old) {
		w.judgeRemoval(r)
	}
	w.omni.put(r)
	if roll < 24 {
		return errAway
	}
	return nil
}

func (w *world) judgeRemoval(r resource.Resource) {
	name := r.Metadata().ID()
	switch m := w.machines[name]; {
	case r.Metadata().Type() == omni.ConfigPatchType:
		if set := w.set(labelOf(r, omni.LabelMachineSet)); set != nil && !tearingDown(set) {
			w.fail("the patch %s of a live machine was removed", name)
		}
	case m == nil:
		w.fail("%s was removed, and is not ours", name)
	case !m.named && !m.joined.IsZero() && time.Since(m.joined) > 2*mostLag:
		w.fail("machine %s was removed, though it had joined and nobody named it", name)
	default:
		w.counts["removals"]++
	}
}

func (w *world) landLateWrites() {
	w.late = slices.DeleteFunc(w.late, func(write lateWrite) bool {
		if time.Now().Before(write.due) {
			return false
		}
		write.resource.Metadata().SetCreated(time.Now())
		w.omni.put(write.resource)
		return true
	})
}

func sizeOf(r resource.Resource) (gib int) {
	_, _ = fmt.Sscan(labelOf(r, "GiB"), &gib)
	return gib
}

func shapeOf(gib int) ledger.Shape {
	return ledger.Shape{CPUs: 1, Memory: ledger.GiB.Times(int64(gib)), Disks: []ledger.Disk{{Size: ledger.GiB.Times(10 * int64(gib))}}}
}

func (w *world) editClass(name string) {
	gib := 2 + w.random.IntN(7)
	class := omni.NewMachineClass(name)
	class.Metadata().Labels().Set("GiB", fmt.Sprint(gib))
	w.omni.put(class)
	for _, m := range w.machines {
		if m.class == name {
			m.promised = min(m.promised, gib)
		}
	}
}

// work takes one machine one step along its life, as Omni and the provider would.
func (w *world) work(name string) {
	m, set, request := w.machines[name], w.set(name), w.request(name)
	switch {
	case set == nil && m.vm && (w.calm || w.random.IntN(10) == 0):
		m.vm, m.zvol, m.deleted = false, false, true
	case set == nil:
	case tearingDown(set):
		w.takeApart(name, m)
	case request == nil:
		request = infra.NewMachineRequest(name)
		m.built = sizeOf(w.omni.kind(omni.MachineClassType).now[m.class])
		request.Metadata().Labels().Set("GiB", fmt.Sprint(m.built))
		request.Metadata().Labels().Set(omni.LabelMachineRequestSet, name)
		w.omni.put(request)
	case !m.zvol:
		m.zvol = true
	case m.doomedToFail:
		if w.omni.kind(infra.MachineRequestStatusType).now[name] == nil {
			w.counts["failed provisions"]++
			status := infra.NewMachineRequestStatus(name)
			status.TypedSpec().Value.Stage = specs.MachineRequestStatusSpec_FAILED
			w.omni.put(status)
		}
	case !m.vm:
		m.vm = true
	case m.joined.IsZero():
		m.joined = time.Now()
		w.showMember(name, true)
	case w.random.IntN(20) == 0:
		w.showMember(name, w.random.IntN(2) == 0) // It reboots, or is back.
	}
}

func (w *world) showMember(name string, ready bool) {
	member := omni.NewClusterMachineStatus(name)
	member.Metadata().Labels().Set(omni.LabelMachineSet, name)
	member.Metadata().Labels().Set(omni.ClusterMachineStatusLabelNodeName, "node-"+name)
	member.TypedSpec().Value.Ready, member.TypedSpec().Value.Stage = ready, specs.ClusterMachineStatusSpec_RUNNING
	w.omni.put(member)
}

func (w *world) takeApart(name string, m *machine) {
	request := w.request(name)
	switch {
	case request != nil && !tearingDown(request):
		request = request.DeepCopy()
		request.Metadata().SetPhase(resource.PhaseTearingDown)
		w.omni.put(request)
		// The provider notices a teardown only on its next pass.
		m.vm = m.vm || m.zvol && !m.doomedToFail
	case request != nil && !m.deleted:
		m.vm, m.zvol, m.deleted = false, false, true
	default:
		w.forget(name)
	}
}

// forget drops a machine from Omni. If that is forced, its VM stays behind.
func (w *world) forget(name string) {
	for _, typ := range []resource.Type{omni.ClusterMachineStatusType, infra.MachineRequestStatusType, infra.MachineRequestType, omni.MachineSetType} {
		w.omni.destroy(typ, name)
	}
	w.machines[name].zvol = w.machines[name].vm
}

// committed is the GiB of memory and of disk that machines have, or may yet take on a grant.
func (w *world) committed() (memory, disk int) {
	for name, m := range w.machines {
		willBuild := w.set(name) != nil && !m.deleted || time.Now().Before(m.writable) ||
			slices.ContainsFunc(w.late, func(write lateWrite) bool { return write.resource.Metadata().ID() == name })
		if willBuild || m.vm {
			memory += m.promised
		}
		if willBuild || m.zvol {
			disk += 10 * m.promised
		}
		if !willBuild && !m.vm && !m.zvol && w.set(name) == nil {
			delete(w.machines, name)
		}
	}
	return memory, disk
}

func (w *world) names() []string { return slices.Sorted(maps.Keys(w.machines)) }
