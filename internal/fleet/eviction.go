package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// mostTries is how often in a row a drain may fail for no known reason before its machine is passed over.
// One lost call must not undo a drain, or its pods would be evicted twice.
const mostTries = 5

// eviction is the handover of one machine. While it is paused, its node stays cordoned and no pod is evicted.
type eviction struct {
	cancel context.CancelFunc
	done   chan struct{}
	// The rest may be read once done is closed. tries counts the failures in a row.
	tries  int
	paused bool
	err    error
}

func (e *eviction) running() bool {
	select {
	case <-e.done:
		return false
	default:
		return true
	}
}

func (e *eviction) pause() {
	e.cancel()
	<-e.done
}

// failure keeps a machine that could not be drained for a time, so that the oracle asks for another.
type failure struct {
	until time.Time
	why   string
}

// evict starts a machine's handover, or goes on with one that was paused.
func (u *upkeep) evict(ctx context.Context, m Machine) {
	if u.fleet.opts.Observe {
		u.log.InfoContext(ctx, "would hand over a machine", "machine", m.Name, "node", m.NodeName)
		u.restart(owedCondition(m))
		return
	}
	var tries int
	if earlier := u.evictions[m.Name]; earlier != nil {
		tries = earlier.tries
	} else {
		u.log.InfoContext(ctx, "handing over a machine", "machine", m.Name, "node", m.NodeName)
	}
	ctx, cancel := context.WithCancel(ctx)
	e := &eviction{cancel: cancel, done: make(chan struct{})}
	u.evictions[m.Name] = e
	go func() {
		defer close(e.done)
		defer cancel()
		err := u.reclaimer.Evict(ctx, m)
		switch {
		case err == nil:
		case u.interrupted(ctx):
			e.paused = true
		case !errors.Is(err, ErrStays) && tries+1 < mostTries:
			e.paused, e.tries = true, tries+1
		default:
			e.err = err
			u.log.WarnContext(ctx, "a machine could not be handed over", "machine", m.Name, "error", err)
		}
	}()
}

// interrupted says whether a drain that has just failed was stopped, or had lost Omni or Kubernetes.
// Then the failure says nothing about the machine.
func (u *upkeep) interrupted(ctx context.Context) bool {
	if ctx.Err() != nil || u.Blocked() != nil {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, writeDeadline)
	defer cancel()
	_, err := u.kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1})
	return err != nil
}

func (u *upkeep) pauseEvictions() {
	for _, e := range u.evictions {
		e.pause()
	}
}

// callOffEvictions gives the nodes of paused handovers back to the scheduler.
func (u *upkeep) callOffEvictions(ctx context.Context) error {
	clear(u.evictions)
	return u.tidy(ctx, u.Machines(), nil)
}

// steerEvictions lets a drain run only while its machine is known to be owed, and forgets those that have ended.
func (u *upkeep) steerEvictions(ctx context.Context, machines []Machine, debts map[string]debt) {
	maps.DeleteFunc(u.failures, func(_ string, f failure) bool { return time.Now().After(f.until) })
	byName := map[string]Machine{}
	for _, m := range machines {
		byName[m.Name] = m
	}
	for name, e := range u.evictions {
		machine, exists := byName[name]
		if !debts[name].owed {
			e.pause()
		}
		switch {
		case e.running():
		case e.err != nil:
			u.failures[name] = failure{time.Now().Add(u.fleet.waits.DrainRetry), fmt.Sprintf("its last drain failed: %.200s", e.err.Error())}
			delete(u.evictions, name)
		case !e.paused || !exists || machine.Removing || debts[name].lapsed:
			delete(u.evictions, name)
			u.restart(owedCondition(machine))
		case debts[name].owed:
			u.evict(ctx, machine)
		}
	}
}

// tidy has the adapter undo what it did to the machines that are not being handed over.
// It does so at the start, and whenever another machine is among those.
func (u *upkeep) tidy(ctx context.Context, machines []Machine, handingOver map[string]bool) error {
	u.mu.Lock()
	u.handingOver = handingOver
	u.mu.Unlock()
	if u.reclaimer == nil || u.kube == nil || u.fleet.opts.Observe {
		return nil
	}
	staying, changed := map[string]bool{}, u.tidied == nil
	for _, m := range machines {
		if !handingOver[m.Name] && !m.Removing {
			staying[m.Name] = true
			changed = changed || !u.tidied[m.Name]
		}
	}
	if changed {
		if err := u.reclaimer.Tidy(ctx); err != nil {
			return err
		}
	}
	u.tidied = staying
	return nil
}
