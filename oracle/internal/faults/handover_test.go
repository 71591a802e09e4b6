package faults

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/headroom-oracle/headroom/internal/handover"
)

const (
	// evictionTime is how long a pod takes to end. A node's pods end one after another.
	evictionTime = 12 * time.Second
	// longestRefusal is how long after the first eviction a budget must still refuse, for a drain to have a reason to give up.
	longestRefusal = 9 * time.Minute
	// timeToLift is how long after the cordon a budget must still refuse, for a drain that has evicted nothing to give up.
	timeToLift = time.Minute
)

// handOver runs the real handover, as an adapter does whose autoscaler keeps nothing.
func (a *adapter) handOver() {
	for wait(a.life, handover.Interval+a.world.latency(a.name+"handover")) == nil {
		for _, m := range a.cluster.Handover.Round(a.life, handover.Autoscaler{}) {
			if m.Joined {
				_ = a.cluster.Remover.Remove(a.life, m.Name, "it is owed")
			} else {
				_ = a.cluster.Remover.Cancel(a.life, m.Name, "it is owed")
			}
		}
	}
}

// Patch cordons or uncordons a node.
func (c nodeClient) Patch(ctx context.Context, name string, _ types.PatchType, data []byte, _ metav1.PatchOptions, _ ...string) (*corev1.Node, error) {
	var patch corev1.Node
	if err := json.Unmarshal(data, &patch); err != nil {
		return nil, err
	}
	a := c.adapter
	return &patch, a.callKube(ctx, "patch "+name, func(k *kube) error {
		switch n := k.nodes[name]; {
		case n == nil:
			return apierrors.NewNotFound(corev1.Resource("nodes"), name)
		case n.cordoned && !patch.Spec.Unschedulable:
			a.world.judgeUncordon(a, n)
			n.cordoned = false
		case !n.cordoned && patch.Spec.Unschedulable:
			a.world.count("cordons", n.set)
			a.world.judgeCordon(a, n)
			n.cordoned, n.cordonedAt, n.reprieved = true, time.Now(), n.has(markedPod)
			n.askedAt, n.blocked = time.Time{}, false
		}
		return nil
	})
}

// EvictV1 starts the end of a pod, if the budget allows. Now and then the call is lost.
func (c podClient) EvictV1(ctx context.Context, eviction *policyv1.Eviction) error {
	a, w := c.adapter, c.adapter.world
	return a.callKube(ctx, "evict "+eviction.Name, func(k *kube) error {
		if !w.calm && w.chance("a lost eviction") < 5 {
			return errKubeAway
		}
		for _, n := range k.nodes {
			i := slices.IndexFunc(n.pods, func(p pod) bool { return p.name == eviction.Name })
			if i < 0 {
				continue
			}
			dryRun := len(eviction.DeleteOptions.DryRun) > 0
			if n.askedAt.IsZero() {
				n.askedAt = time.Now()
			}
			switch {
			case n.pods[i].kind == budgetedPod && k.budgetSpent:
				n.reprieved = n.reprieved || time.Since(n.askedAt) > longestRefusal
				return apierrors.NewTooManyRequests("the budget allows no eviction", 10)
			case dryRun:
				return nil
			case n.pods[i].kind == markedPod:
				w.fail("pod %s was evicted, though it is marked not to be", eviction.Name)
			}
			w.judgeEviction(a, n.set)
			w.judgeLossOf(a, n, n.pods[i])
			n.pods[i].ends = time.Now().Add(time.Duration(i+1) * evictionTime)
			return nil
		}
		return apierrors.NewNotFound(corev1.Resource("pods"), eviction.Name)
	})
}

// showSpentBudget notes the nodes that an adapter now knows to be blocked.
func (k *kube) showSpentBudget() {
	for _, n := range k.nodes {
		if n.cordoned && n.has(budgetedPod) && time.Since(n.cordonedAt) >= timeToLift {
			n.blocked = true
		}
	}
}
