package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// drainPause is the time between a drain's failure and its next try.
const drainPause = 5 * time.Second

// setback is a run of failures with no known reason, in which no pod has left.
// A short one must not undo a drain, or its pods would be evicted twice.
type setback struct {
	// waited adds up the pauses between its tries. Time in which the drain could not be tried does not count.
	waited  time.Duration
	nextTry time.Time
	// pods is the fewest that the node has had after a failure.
	pods int
}

// after returns the setback after one more failure, which left so many pods.
func (s setback) after(pods int) setback {
	if s.waited == 0 || pods < s.pods {
		s = setback{pods: pods}
	}
	s.waited, s.nextTry = s.waited+drainPause, time.Now().Add(drainPause)
	return s
}

// eviction is the handover of one machine. While it is paused, its node stays cordoned and no pod is evicted.
type eviction struct {
	cancel context.CancelFunc
	done   chan struct{}
	// The rest may be read once done is closed.
	setback setback
	paused  bool
	err     error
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
	var sofar setback
	if earlier := u.evictions[m.Name]; earlier != nil {
		sofar = earlier.setback
	} else {
		u.log.InfoContext(ctx, "handing over a machine", "machine", m.Name, "node", m.NodeName)
	}
	ctx, cancel := context.WithCancel(ctx)
	e := &eviction{cancel: cancel, done: make(chan struct{}), setback: sofar}
	u.evictions[m.Name] = e
	go func() {
		defer close(e.done)
		defer cancel()
		err := u.reclaimer.Evict(ctx, m)
		if err == nil {
			return
		}
		pods, interrupted := u.podsLeft(ctx, m)
		next := sofar.after(pods)
		patient := next.waited-drainPause < u.fleet.waits.DrainPatience
		switch {
		case interrupted:
			e.paused = true
		case !errors.Is(err, ErrStays) && patient:
			e.paused, e.setback = true, next
		default:
			e.err = err
			u.log.WarnContext(ctx, "a machine could not be handed over", "machine", m.Name, "error", err)
		}
	}()
}

// podsLeft counts the pods of a machine whose drain has just failed. If the drain was stopped, or had lost
// Omni or Kubernetes, it was interrupted, and the failure says nothing about the machine.
func (u *upkeep) podsLeft(ctx context.Context, m Machine) (count int, interrupted bool) {
	if ctx.Err() != nil || u.Blocked() != nil {
		return 0, true
	}
	ctx, cancel := context.WithTimeout(ctx, writeDeadline)
	defer cancel()
	pods, err := u.kube.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + m.NodeName})
	if err != nil {
		return 0, true
	}
	return len(nodeState{pods: pods.Items}.podsOn(m.NodeName)), false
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
		case debts[name].owed && time.Now().After(e.setback.nextTry):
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
