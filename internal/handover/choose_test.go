package handover

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headroom-oracle/headroom/internal/fleet"
)

// owing has the machines a and b, of which those named have long been owed and are due.
func owing(names ...string) situation {
	now := situation{machines: []fleet.Machine{{Name: "a", NodeName: "a"}, {Name: "b", NodeName: "b"}}, debts: map[string]debt{}}
	for _, name := range names {
		now.debts[name] = debt{owed: true, lasted: true, pressing: true}
	}
	return now
}

func (s situation) whileRemoving(name string) situation {
	s.autoscaler.Removes = map[string]bool{name: true}
	return s
}

// running has the nodes a and b.
func running(pods ...*corev1.Pod) workloads {
	return workloads{nodes: []*corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, {ObjectMeta: metav1.ObjectMeta{Name: "b"}}}, pods: pods}
}

func toDrain(now situation, running workloads) (names []string) {
	for _, m := range choose(now, running, nil, &failures{}).toDrain {
		names = append(names, m.Name)
	}
	return names
}

func TestNoSecondMachineGoesForADebtThatHasMoved(t *testing.T) {
	assert.Empty(t, toDrain(owing("b").whileRemoving("a"), running()))
	assert.Equal(t, []string{"b"}, toDrain(owing("a", "b").whileRemoving("a"), running()))
}

func TestAMachineWhoseDrainFailedIsPassedOver(t *testing.T) {
	now := owing("a", "b")
	chosen := choose(now, running(), nil, &failures{byMachine: map[string]failure{"a": {why: "its last drain failed"}}})
	assert.Equal(t, choice{marks: []mark{{"a", "its last drain failed"}}, toDrain: now.machines[1:]}, chosen)
}

func TestOnlyAMarkedPodThatMayEndGetsTheNoticeAndOnlyOnce(t *testing.T) {
	marked := podOn("a", "backup")
	marked.Annotations = map[string]string{"karpenter.sh/do-not-disrupt": "true"}
	early := owing()
	early.debts["a"] = debt{owed: true, notice: time.Hour}
	assert.Empty(t, toDrain(early, running(marked)))

	marked.Spec.RestartPolicy = corev1.RestartPolicyNever
	assert.Equal(t, []string{"a"}, toDrain(early, running(marked)))
	assert.Empty(t, toDrain(owing("a"), running(marked)), "there is no notice")
	early.machines[0].Annotations = map[string]string{"headroom.dev/keep": "pod /backup is marked not to be disrupted"}
	assert.Equal(t, choice{}, choose(early, running(marked), nil, &failures{}))
}

func TestARemovalThatStallsHoldsUpNoDebt(t *testing.T) {
	h, began := cordonedNodes(), time.Now()
	after := func(passed time.Duration, owed string) situation {
		now := owing(owed).whileRemoving("a")
		h.timers.Start(began.Add(passed))
		now.stalled = h.timeRemovals(now.machines, now.autoscaler)
		return now
	}
	assert.Error(t, h.awaitRemoval(after(0, "b")))
	assert.Equal(t, choice{}, choose(after(9*time.Minute, "a"), running(), nil, &h.failures))

	chosen := choose(after(10*time.Minute, "a"), running(), nil, &h.failures)
	assert.Equal(t, choice{marks: []mark{{"a", "its autoscaler has been removing it for over 10m0s: see what blocks that drain"}}}, chosen)

	next := after(11*time.Minute, "b")
	assert.NoError(t, h.awaitRemoval(next))
	assert.Equal(t, []string{"b"}, toDrain(next, running()))
}
