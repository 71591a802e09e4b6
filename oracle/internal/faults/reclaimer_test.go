package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/internal/fleet"
)

const (
	// evictionTime is how long a pod takes to end, and how long a refused eviction waits.
	evictionTime = 12 * time.Second
	drainTimeout = 90 * time.Second
)

// reclaimer keeps the contract of fleet.Reclaimer, as an adapter does.
type reclaimer struct{ adapter *adapter }

func (reclaimer) Protects(context.Context, fleet.Machine) (string, error) { return "", nil }

func (r reclaimer) Evict(ctx context.Context, m fleet.Machine) error {
	a := r.adapter
	if !m.Joined {
		if err := a.callKube(ctx, m.Name, func(*kube) error { return nil }); err != nil {
			return err
		}
		return a.cluster.Cancel(ctx, m.Name, "it is owed")
	}
	for began := time.Now(); ; {
		var empty bool
		err := a.callKube(ctx, m.Name, func(k *kube) (err error) {
			empty, err = r.drainFurther(k, m.Name, time.Since(began))
			return err
		})
		if err != nil {
			return err
		}
		if empty {
			return a.cluster.Remove(context.WithoutCancel(ctx), m.Name, "it is owed")
		}
		if err := wait(ctx, evictionTime); err != nil {
			return err
		}
	}
}

// drainFurther cordons a machine's node, and evicts one pod if the budget allows.
func (r reclaimer) drainFurther(k *kube, machine string, elapsed time.Duration) (empty bool, err error) {
	w, n := r.adapter.world, k.nodes[nodeName(machine)]
	if n == nil {
		return false, errors.New("its node is gone")
	}
	if !n.cordoned {
		w.count("cordons")
		n.cordoned, n.reprieved = true, false
	}
	switch {
	case len(n.pods) == 0:
		return true, nil
	case slices.Contains(n.pods, markedPod) || elapsed > drainTimeout:
		w.count("refused drains")
		n.reprieved = true
		return false, fmt.Errorf("a pod cannot be evicted: %w", fleet.ErrStays)
	case n.pods[0] != budgetedPod || !k.budgetSpent:
		w.judgeEviction(r.adapter, machine)
		n.pods = n.pods[1:]
	}
	return false, nil
}

func (r reclaimer) Tidy(ctx context.Context) error {
	a := r.adapter
	return a.callKube(ctx, "tidy", func(k *kube) error {
		for _, name := range sortedKeys(k.nodes) {
			n := k.nodes[name]
			if !n.cordoned {
				continue
			}
			if m, ok := a.cluster.MachineOfNode(n.name, n.providerID); ok && !m.Removing && !m.HandingOver {
				a.world.judgeUncordon(a, n)
				n.cordoned = false
			}
		}
		return nil
	})
}
