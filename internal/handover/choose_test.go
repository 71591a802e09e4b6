package handover

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headroom-oracle/headroom/internal/fleet"
)

// owing has the machines a and b, of which those named have long been owed.
func owing(names ...string) situation {
	now := situation{machines: []fleet.Machine{{Name: "a", NodeName: "a"}, {Name: "b", NodeName: "b"}}, debts: map[string]debt{}}
	for _, name := range names {
		now.debts[name] = debt{owed: true, due: true}
	}
	return now
}

func (s situation) whileRemoving(name string) situation {
	s.autoscaler.Removes = map[string]bool{name: true}
	return s
}

func toDrain(now situation, running workloads) (names []string) {
	for _, m := range choose(now, running, nil, nil).toDrain {
		names = append(names, m.Name)
	}
	return names
}

func podOn(nodeName string) *corev1.Pod { return &corev1.Pod{Spec: corev1.PodSpec{NodeName: nodeName}} }

func budgetForAll(allowed int32) []*policyv1.PodDisruptionBudget {
	return []*policyv1.PodDisruptionBudget{{
		Spec:   policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}},
		Status: policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed},
	}}
}

func TestNoSecondMachineGoesForADebtThatHasMoved(t *testing.T) {
	assert.Equal(t, choice{waitFor: "a"}, choose(owing("b").whileRemoving("a"), workloads{}, nil, nil))
	assert.Equal(t, []string{"b"}, toDrain(owing("a", "b").whileRemoving("a"), workloads{}))
}

func TestNodesThatShareABudgetAreDrainedInTurn(t *testing.T) {
	running := workloads{pods: []*corev1.Pod{podOn("a"), podOn("b")}}
	assert.Equal(t, []string{"a", "b"}, toDrain(owing("a", "b"), running))
	running.budgets = budgetForAll(1)
	assert.Equal(t, []string{"a"}, toDrain(owing("a", "b"), running))
	assert.Empty(t, toDrain(owing("a", "b").whileRemoving("a"), running))
}

func TestAMachineWhoseDrainFailedIsPassedOver(t *testing.T) {
	now := owing("a", "b")
	chosen := choose(now, workloads{}, nil, map[string]string{"a": "its last drain failed"})
	assert.Equal(t, choice{marks: []mark{{"a", "its last drain failed"}}, toDrain: now.machines[1:]}, chosen)
}

func TestADrainThatHasBegunWaitsForItsBudget(t *testing.T) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
	running := workloads{nodes: []*corev1.Node{node}, pods: []*corev1.Pod{podOn("a")}, budgets: budgetForAll(0)}
	assert.Empty(t, toDrain(owing("a"), running))
	node.Labels = map[string]string{"headroom.dev/draining": "true"}
	assert.Empty(t, toDrain(owing("a"), running), "someone has uncordoned it")
	node.Spec.Unschedulable = true
	assert.Equal(t, []string{"a"}, toDrain(owing("a"), running))

	running.pods = append(running.pods, podOn("b"))
	assert.Equal(t, []string{"a"}, toDrain(owing("a").whileRemoving("b"), running), "it waits for no other machine")
}
