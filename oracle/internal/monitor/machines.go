package monitor

import (
	"cmp"
	"fmt"
	"maps"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func (m *Monitor) lookAtMachines(machines []model.Machine, fresh map[string]bool) {
	if m.built == nil {
		m.built = map[string]map[string]model.Machine{}
	}
	built := map[string]map[string]model.Machine{}
	for host := range fresh {
		built[host] = map[string]model.Machine{}
	}
	sets := map[string]bool{}
	var stuck []model.StuckMachine
	for _, machine := range machines {
		sets[machine.Set] = true
		if machine.Host != "" && machine.State == model.MachineState(model.VMRunning) && m.Now().Sub(m.owed[machine.Set].at) > settleGrace {
			delete(m.owed, machine.Set)
		}
		if !fresh[machine.Host] || machine.Line == model.LineHeld {
			continue
		}
		if since, isStuck := m.lookForTrouble(machine); isStuck {
			stuck = append(stuck, model.StuckMachine{Machine: machine, InStateSince: since})
		}
		if known, ok := m.built[machine.Host][machine.Request]; ok {
			// Omni forgets the owner before the host forgets the VM.
			built[machine.Host][machine.Request] = known
		} else if machine.Line == model.LineVMs && machine.Request != "" && machine.Cluster != "" {
			built[machine.Host][machine.Request] = machine
		}
	}
	m.Oracle.SetStuck(stuck)
	for host, now := range built {
		if before, read := m.built[host]; read {
			m.recordMissing(now, before, func(model.Machine) history.Kind { return history.MachineAdded })
			m.recordMissing(before, now, m.kindOfRemoval)
		}
		m.built[host] = now
	}
	maps.DeleteFunc(m.owed, func(set string, owed owedMachine) bool { return owed.Host != "" && !sets[set] })
}

func (m *Monitor) kindOfRemoval(machine model.Machine) history.Kind {
	if _, owed := m.owed[machine.Set]; owed {
		return history.MachineReclaimed
	}
	return history.MachineRemoved
}

func topicOf(kind history.Kind, machine model.Machine) history.Topic {
	return history.Topic{Kind: kind, Host: machine.Host, Cluster: machine.Cluster, Class: machine.Class, Subject: cmp.Or(machine.Request, machine.Name)}
}

// recordMissing records the machines of these that those lacks.
func (m *Monitor) recordMissing(these, those map[string]model.Machine, kindOf func(model.Machine) history.Kind) {
	for request, machine := range these {
		if _, ok := those[request]; ok {
			continue
		}
		kind := kindOf(machine)
		verb := map[history.Kind]string{history.MachineAdded: "added", history.MachineRemoved: "removed", history.MachineReclaimed: "handed over"}[kind]
		event := history.Event{
			Topic: topicOf(kind, machine), At: m.Now(), CPUs: machine.Shape.CPUs, Memory: int64(machine.Shape.Memory),
			Message: fmt.Sprintf("cluster %s %s machine %s (%d vCPUs, %s) on host %s", machine.Cluster, verb, request, machine.Shape.CPUs, machine.Shape.Memory, machine.Host),
		}
		if kind == history.MachineReclaimed {
			m.recordHandover(m.owed[machine.Set], event)
		} else {
			m.History.Record(event)
		}
	}
}

// recordHandover adds to the event what the machine was handed over for.
// A debt that was paid within moments is recorded first, since it has proved to be real.
func (m *Monitor) recordHandover(owed owedMachine, event history.Event) {
	m.recordDebt(owed.debt)
	event.At, event.Reason = m.Now(), owed.debt.topic.Reason
	event.Message += " for " + owed.debt.topic.Subject
	m.History.Record(event)
}

// lookForTrouble reports a machine that has failed or is stuck. For a stuck one, it returns when its wait began.
func (m *Monitor) lookForTrouble(machine model.Machine) (since time.Time, isStuck bool) {
	topic := topicOf(history.MachineStuck, machine)
	switch machine.State {
	case model.MachineFailed:
		m.report(topic, m.Now(), 0, "machine %s of cluster %s has failed, and keeps its room until it is removed: %s", topic.Subject, machine.Cluster, machine.Error)
	case model.MachineWanted, model.MachineProvisioning, model.MachineRemoving:
		m.report(topic, m.Now(), stuckAfter, "machine %s of cluster %s has been %s for %s: see the provider's log", topic.Subject, machine.Cluster, machine.State, stuckAfter)
		since = m.is[topic].since
		return since, m.Now().Sub(since) >= stuckAfter
	}
	return time.Time{}, false
}
