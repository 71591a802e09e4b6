package nassim

import (
	"encoding/json"
	"time"
)

// AnyMethod stands, in SetFault, for every method that has no fault of its own.
const AnyMethod = "*"

// Fault spoils calls of one method. Its parts apply in the order of the fields.
type Fault struct {
	Hang        bool          // no reply until the fault is cleared or replaced
	DelayBefore time.Duration // before the host's state is read
	Before      func()        // runs just before the state is read; may change the host
	After       func()        // runs just after, so what it changes is missing from the reply
	DelayAfter  time.Duration // between the read and the reply

	Err    *Error          // replaces the reply
	Result json.RawMessage // replaces the result
	Frame  string          // replaces the whole message, and need not be JSON

	Times int // calls to spoil; 0 for all
}

type activeFault struct {
	Fault
	spoiled int
	cleared chan struct{}
}

type faultState struct {
	byMethod     map[string]*activeFault
	down         bool
	unreachable  bool
	dropEvents   bool
	libvirtDown  bool
	realtimeZero bool
	netdataDown  bool
	keyRevoked   bool
}

// SetFault spoils the calls of a method from now on. The zero Fault heals it, and exempts it from AnyMethod.
func (n *NAS) SetFault(method string, fault Fault) {
	n.locked(func() {
		if old := n.faults.byMethod[method]; old != nil {
			close(old.cleared)
		}
		n.faults.byMethod[method] = &activeFault{Fault: fault, cleared: make(chan struct{})}
	})
}

// ClearFaults undoes every SetFault, and lets hanging calls go on.
func (n *NAS) ClearFaults() {
	n.locked(func() {
		for _, fault := range n.faults.byMethod {
			close(fault.cleared)
		}
		clear(n.faults.byMethod)
	})
}

// faultFor uses up one turn of the fault that applies to a call, if any does.
func (n *NAS) faultFor(method string) (Fault, <-chan struct{}) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, key := range []string{method, AnyMethod} {
		if f := n.faults.byMethod[key]; f != nil && (f.Times == 0 || f.spoiled < f.Times) {
			f.spoiled++
			return f.Fault, f.cleared
		}
	}
	return Fault{}, nil
}

// Down cuts the power: connections drop, guests stop, and changes fail with ErrDown.
func (n *NAS) Down() {
	n.locked(func() {
		n.faults.down = true
		n.dropSessions()
		for _, vm := range n.vms {
			n.powerOff(vm)
		}
		for _, instance := range n.instances {
			instance.State = Stopped
		}
	})
}

// Up boots the host after Down. Autostart VMs pass the start gate one by one, and those that fail stay stopped.
func (n *NAS) Up() {
	n.locked(func() {
		if !n.faults.down {
			return
		}
		n.faults.down, n.bootedAt, n.memory.arcMax = false, time.Now(), n.cfg.ARCMax
		n.memory.arc = 0
		clear(n.anonymous)
		for _, instance := range n.instances {
			if instance.Autostart {
				instance.State, instance.Touched = Running, min(bootTouch, instance.limit())
			}
		}
		for _, vm := range n.vms {
			if !vm.Autostart {
				continue
			}
			if err := n.start(vm, false); err != nil {
				n.refusals = append(n.refusals, Refusal{Method: "vm.start", Subject: vm.Name, Err: err})
			}
		}
		n.observeMemory()
	})
}

// Ping is the provider's health check: ErrDown between Down and Up.
func (n *NAS) Ping() error { return n.change("core.ping", "", func() *Error { return nil }) }

// SetUnreachable cuts or mends the network. The host runs on, and can still be changed in process.
func (n *NAS) SetUnreachable(unreachable bool) {
	n.locked(func() {
		n.faults.unreachable = unreachable
		if unreachable {
			n.dropSessions()
		}
	})
}

func (n *NAS) reachable() (ok bool) {
	n.locked(func() { ok = !n.faults.down && !n.faults.unreachable })
	return ok
}

// DropConnections cuts every open connection without a close frame.
func (n *NAS) DropConnections() { n.locked(n.dropSessions) }

func (n *NAS) dropSessions() {
	for s := range n.sessions {
		s.drop()
	}
}

// ExpireSessions ends every login so far. The connections stay open and core.ping keeps working.
func (n *NAS) ExpireSessions() {
	n.locked(func() {
		for s := range n.sessions {
			s.expiresAt = time.Time{}
		}
	})
}

// SetKeyRevoked makes logins with the right key fail as EXPIRED.
func (n *NAS) SetKeyRevoked(revoked bool) { n.locked(func() { n.faults.keyRevoked = revoked }) }

// SetDropEvents loses every event, realtime samples included.
func (n *NAS) SetDropEvents(drop bool) { n.locked(func() { n.faults.dropEvents = drop }) }

// SetLibvirtDown makes every VM read as ERROR (25.x) or STOPPED (26) while it keeps its RAM.
func (n *NAS) SetLibvirtDown(down bool) { n.locked(func() { n.faults.libvirtDown = down }) }

// SetRealtimeZero makes every figure of reporting.realtime read 0, as when netdata lacks the metric.
func (n *NAS) SetRealtimeZero(zero bool) { n.locked(func() { n.faults.realtimeZero = zero }) }

// SetNetdataDown stops the source of reporting.realtime, which can still be subscribed to.
// Release 25.04 then sends samples without figures, and later ones send nothing.
func (n *NAS) SetNetdataDown(down bool) { n.locked(func() { n.faults.netdataDown = down }) }
