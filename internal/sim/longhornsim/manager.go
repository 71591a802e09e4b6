package longhornsim

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const managerPrefix = "instance-manager-"

// managerName is the name of a node's instance manager, and of its budget. Longhorn's own names end in a hash.
func managerName(nodeName string) string { return managerPrefix + nodeName }

func managerLabels(nodeName string) map[string]string {
	return map[string]string{
		"longhorn.io/component":             "instance-manager",
		"longhorn.io/instance-manager-type": "aio",
		"longhorn.io/node":                  nodeName,
	}
}

// syncManager takes one step for a node. A cordoned node gets neither a new pod nor a new budget.
func (l *Longhorn) syncManager(ctx context.Context, now cluster, nodeName string) (err error) {
	budgets, hasBudget := l.client.PolicyV1().PodDisruptionBudgets(Namespace), now.budgets[managerName(nodeName)]
	switch schedulable := now.isSchedulable(nodeName); {
	case schedulable && now.managerOn(nodeName) == nil:
		_, err = l.client.CoreV1().Pods(Namespace).Create(ctx, managerPod(nodeName), metav1.CreateOptions{})
	case !now.runsManager(nodeName):
	case schedulable && !hasBudget:
		_, err = budgets.Create(ctx, managerBudget(nodeName), metav1.CreateOptions{})
	case !schedulable && hasBudget && !l.needs(now, nodeName):
		err = budgets.Delete(ctx, managerName(nodeName), metav1.DeleteOptions{})
	}
	return err
}

// needs says that a node runs an engine, or holds a replica that no protected replica on another node could replace.
func (l *Longhorn) needs(now cluster, nodeName string) bool {
	isProtected := func(other string) bool {
		return other != nodeName && now.isSchedulable(other) && now.runsManager(other) && now.budgets[managerName(other)]
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(l.volumes)), func(v *volume) bool {
		return v.engine == nodeName || slices.Contains(v.replicas, nodeName) && !slices.ContainsFunc(v.replicas, isProtected)
	})
}

// deleteStrayBudgets deletes the budgets of the nodes that are gone.
func (l *Longhorn) deleteStrayBudgets(ctx context.Context, now cluster) error {
	for name := range now.budgets {
		if _, exists := now.workers[strings.TrimPrefix(name, managerPrefix)]; exists {
			continue
		}
		if err := l.client.PolicyV1().PodDisruptionBudgets(Namespace).Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// managerPod belongs to a resource of Longhorn's and not to a DaemonSet. It is bound to its node without the scheduler.
func managerPod(nodeName string) *corev1.Pod {
	name := managerName(nodeName)
	owner := metav1.OwnerReference{APIVersion: "longhorn.io/v1beta2", Kind: "InstanceManager", Name: name, UID: types.UID(name), Controller: new(true)}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: managerLabels(nodeName), OwnerReferences: []metav1.OwnerReference{owner}},
		Spec: corev1.PodSpec{
			NodeName:      nodeName,
			RestartPolicy: corev1.RestartPolicyNever,
			Containers:    []corev1.Container{{Name: "instance-manager", Image: "none"}},
		},
	}
}

// managerBudget allows no eviction for as long as it exists.
func managerBudget(nodeName string) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: managerName(nodeName)},
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:     &metav1.LabelSelector{MatchLabels: managerLabels(nodeName)},
			MinAvailable: new(intstr.FromInt32(1)),
		},
	}
}
