package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/internal/omniconn"
)

// Reclaimer is an adapter's part in giving back the machines that its cluster owes.
type Reclaimer interface {
	// Protects says why the adapter will not give up a machine, or is empty.
	// It returns ErrLeaving for one whose removal cannot be stopped any more.
	Protects(ctx context.Context, m Machine) (string, error)
	// Evict drains a machine through the eviction API and removes it. ctx ends when
	// the machine is no longer owed, and Evict then undoes what it can.
	Evict(ctx context.Context, m Machine) error
	// Tidy undoes what an Evict left behind. It is called after a start and after each Evict, while none runs.
	Tidy(ctx context.Context) error
}

// ErrLeaving is what Reclaimer.Protects returns for a machine that is going anyway.
var ErrLeaving = errors.New("it is leaving")

// ReclaimWith must be called before Run. Without it, nothing is removed for another cluster.
func (c *Cluster) ReclaimWith(r Reclaimer) { c.reclaimer = r }

// owed lists the sets that the oracle wants back. It is empty while the oracle is away, and without reclaim.
func (c *Cluster) owed() map[string]bool {
	sets := map[string]bool{}
	if share := c.share(); share.GetReclaim() {
		for _, debt := range share.GetDebts() {
			for _, machine := range debt.GetMachines() {
				sets[machine.GetSet()] = true
			}
		}
	}
	return sets
}

type eviction struct {
	cancel context.CancelFunc
	done   chan struct{}
	// err may be read once done is closed.
	err error
}

// failure keeps a machine that could not be drained for a time, so that the oracle asks for another.
type failure struct {
	until time.Time
	why   string
}

// reclaim marks the machines that must stay, so that the oracle asks for others, and evicts those that it asks for.
func (u *upkeep) reclaim(ctx context.Context) error {
	owed := u.owed()
	u.endEvictions(owed)
	if !u.tidy && len(u.evictions) == 0 && u.reclaimer != nil && u.kube != nil && !u.fleet.opts.Observe {
		if err := u.reclaimer.Tidy(ctx); err != nil {
			return err
		}
		u.tidy = true
	}
	machines := u.Machines()
	marked := slices.ContainsFunc(machines, func(m Machine) bool { return has(m.Annotations, omniconn.AnnotationKeep) })
	switch {
	case len(owed) == 0 && !marked, !u.lasted("reclaim", u.fleet.Leftover()/10):
		return nil
	case u.reclaimer == nil || u.kube == nil:
		return errors.New("the cluster owes machines, and the adapter cannot drain them: give it a kubeconfig, or inCluster")
	}
	nodes, err := u.readNodes(ctx)
	if err != nil {
		return err
	}
	due, err := u.judge(ctx, machines, nodes, owed)
	for _, m := range due {
		u.evict(ctx, m)
	}
	return err
}

// judge updates the marks, and returns the machines to evict. There are none while another machine
// is leaving that the oracle does not know of yet, since that one may well pay the debt.
func (u *upkeep) judge(ctx context.Context, machines []Machine, nodes nodeState, owed map[string]bool) (due []Machine, err error) {
	var (
		waitFor  string
		draining []string
	)
	for _, m := range machines {
		if m.Removing || u.evictions[m.Name] != nil {
			draining = append(draining, m.NodeName)
			continue
		}
		why, unknown := u.reclaimer.Protects(ctx, m)
		if unknown != nil {
			err, draining = errors.Join(err, ignoring(unknown, ErrLeaving)), append(draining, m.NodeName)
			if !owed[m.Name] && len(owed) > 0 {
				waitFor = m.Name
			}
			continue
		}
		if !owed[m.Name] && !has(m.Annotations, omniconn.AnnotationKeep) {
			continue
		}
		why = cmp.Or(why, m.Pinned, nodes.protects(m.NodeName), u.failures[m.Name].why)
		if why != m.Annotations[omniconn.AnnotationKeep] {
			u.log.InfoContext(ctx, "whether a machine can be handed over has changed", "machine", m.Name, "staysBecause", why)
			err = errors.Join(err, u.annotate(ctx, m.Name, omniconn.AnnotationKeep, why, why != ""))
		} else if why == "" && u.owedSince(m.Name) >= u.fleet.Leftover() {
			due = append(due, m)
		}
	}
	if waitFor != "" {
		clear(u.debts)
		return nil, cmp.Or(err, fmt.Errorf("no machine is handed over until %s has left: if that lasts, see what blocks its drain", waitFor))
	}
	return nodes.inTurn(due, draining), err
}

// owedSince lets a debt that is only a moment's double charge pass.
func (u *upkeep) owedSince(name string) time.Duration {
	if since, ok := u.debts[name]; ok {
		return time.Since(since)
	}
	return 0
}

// endEvictions stops those that are no longer wanted, and forgets those that have ended.
func (u *upkeep) endEvictions(owed map[string]bool) {
	maps.DeleteFunc(u.debts, func(name string, _ time.Time) bool { return !owed[name] })
	maps.DeleteFunc(u.failures, func(_ string, f failure) bool { return time.Now().After(f.until) })
	for name := range owed {
		u.debts[name] = cmp.Or(u.debts[name], time.Now())
	}
	for name, e := range u.evictions {
		if !owed[name] {
			e.cancel()
		}
		select {
		case <-e.done:
			delete(u.evictions, name)
			delete(u.debts, name)
			if e.err != nil {
				u.failures[name] = failure{time.Now().Add(10 * u.fleet.Leftover()), fmt.Sprintf("its last drain failed: %.200s", e.err.Error())}
			}
		default:
		}
	}
}

func (u *upkeep) evict(ctx context.Context, m Machine) {
	if u.fleet.opts.Observe {
		u.log.InfoContext(ctx, "would hand over a machine", "machine", m.Name, "node", m.NodeName)
		delete(u.debts, m.Name)
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	e := &eviction{cancel: cancel, done: make(chan struct{})}
	u.evictions[m.Name], u.tidy = e, false
	u.log.InfoContext(ctx, "handing over a machine", "machine", m.Name, "node", m.NodeName)
	go func() {
		defer close(e.done)
		defer cancel()
		if err := u.reclaimer.Evict(ctx, m); err != nil && ctx.Err() == nil {
			e.err = err
			u.log.WarnContext(ctx, "a machine could not be handed over", "machine", m.Name, "error", err)
		}
	}()
}

func ignoring(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}
