package handover

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

type (
	pods    = []*corev1.Pod
	budgets = []*policyv1.PodDisruptionBudget
)

func podOn(nodeName, app string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: app, UID: types.UID(app), Labels: map[string]string{"app": app}},
		Spec:       corev1.PodSpec{NodeName: nodeName},
	}
}

func budgetFor(app string, allowed int32) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: app, UID: types.UID(app)},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}},
		Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed},
	}
}

func instanceManagerOn(nodeName string) *corev1.Pod {
	pod := podOn(nodeName, "manager")
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "longhorn.io/v1beta2", Kind: "InstanceManager", Controller: new(true)}}
	return pod
}

func withClaim(pod *corev1.Pod) *corev1.Pod {
	pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{}}}}
	return pod
}

func TestThePodsThatMayKeepANodeGoFirst(t *testing.T) {
	web, db, hooked, manager := podOn("a", "web"), withClaim(podOn("a", "db")), podOn("a", "hooked"), instanceManagerOn("a")
	stuck, tolerant, share := podOn("a", "stuck"), toleratingAll(podOn("a", "tolerant")), podOn("a", "share")
	stuck.DeletionTimestamp = &metav1.Time{Time: time.Now().Add(-time.Hour)}
	slow, brisk := withGrace(podOn("a", "slow"), time.Hour), withGrace(podOn("a", "brisk"), time.Minute)
	share.Labels["longhorn.io/component"] = "share-manager"
	ready := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}}
	for name, c := range map[string]struct {
		pods    pods
		budgets budgets
		first   pods
	}{
		"a budget that is enough":     {pods{web, db}, budgets{budgetFor("db", 1)}, pods{web, db}},
		"a budget that is short":      {pods{web, db, db}, budgets{budgetFor("db", 1)}, pods{db, db}},
		"a dry run that failed":       {pods{web, hooked}, nil, pods{hooked}},
		"a pod that does not end":     {pods{web, stuck}, nil, pods{stuck}},
		"a pod that could come back":  {pods{web, tolerant}, nil, pods{tolerant}},
		"a long grace period":         {pods{web, slow, brisk}, nil, pods{slow}},
		"volumes under Longhorn":      {pods{web, db, share, manager}, budgets{budgetFor("manager", 0)}, pods{db, share}},
		"Longhorn has not yet let go": {pods{web, manager}, budgets{budgetFor("manager", 0)}, pods{}},
		"Longhorn has let go":         {pods{web, manager}, nil, pods{web}},
	} {
		seen := nodeState{node: ready, pods: c.pods, budgets: c.budgets}
		assert.Equal(t, c.first, seen.firstToGo(map[types.UID]bool{"hooked": true}), name)
	}
}

func TestAnInstanceManagerKeepsItsNodeOnlyByItsBudget(t *testing.T) {
	seen := nodeState{node: &corev1.Node{}, pods: pods{instanceManagerOn("a")}}
	assert.True(t, seen.isEmpty())
	seen.budgets = budgets{budgetFor("manager", 0)}
	assert.False(t, seen.isEmpty())
}

func TestAWaryDrainRisksNoEviction(t *testing.T) {
	db := withClaim(podOn("a", "db"))
	for why, seen := range map[string]nodeState{
		"allows too few evictions": {node: &corev1.Node{}, pods: pods{db, db}, budgets: budgets{budgetFor("db", 1)}},
		"may take longer to end":   {node: &corev1.Node{}, pods: pods{withGrace(podOn("a", "slow"), time.Hour)}},
		"Longhorn still needs":     {node: &corev1.Node{}, pods: pods{db, instanceManagerOn("a")}, budgets: budgets{budgetFor("manager", 0)}},
	} {
		assert.Zero(t, seen.obstacle(false))
		assert.ErrorContains(t, seen.obstacle(true), why)
	}
}

func withGrace(pod *corev1.Pod, grace time.Duration) *corev1.Pod {
	pod.Spec.TerminationGracePeriodSeconds = new(int64(grace.Seconds()))
	return pod
}

func toleratingAll(pod *corev1.Pod) *corev1.Pod {
	pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	return pod
}
