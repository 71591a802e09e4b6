package fleet

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headroom-oracle/headroom/api/headroomv1"
)

// leaving names the machine whose removal cannot be stopped.
type leaving string

func (l leaving) Protects(_ context.Context, m Machine) (string, error) {
	if m.Name == string(l) {
		return "", ErrLeaving
	}
	return "", nil
}
func (leaving) Evict(context.Context, Machine) error { return nil }
func (leaving) Tidy(context.Context) error           { return nil }

func newUpkeep(t *testing.T, reclaimer Reclaimer) *upkeep {
	f, err := New(Options{Log: slog.New(slog.DiscardHandler), Observe: true})
	require.NoError(t, err)
	c := f.AddCluster("dev", nil, nil)
	c.ReclaimWith(reclaimer)
	return c.newUpkeep()
}

// due judges machines a and b, of which those named have long been owed.
func due(t *testing.T, u *upkeep, nodes nodeState, names ...string) (evicted []string) {
	debts := map[string]debt{}
	for _, name := range names {
		debts[name] = debt{owed: true, due: true}
	}
	machines, err := u.judge(t.Context(), []Machine{{Name: "a", NodeName: "a"}, {Name: "b", NodeName: "b"}}, nodes, debts)
	require.NoError(t, err)
	for _, m := range machines {
		evicted = append(evicted, m.Name)
	}
	return evicted
}

func TestNoSecondMachineGoesForADebtThatHasMoved(t *testing.T) {
	u := newUpkeep(t, leaving("a"))
	machines, err := u.judge(t.Context(), []Machine{{Name: "a"}, {Name: "b"}}, nodeState{}, map[string]debt{"b": {owed: true, due: true}})
	assert.Empty(t, machines)
	assert.ErrorContains(t, err, "until a has left")
	assert.Equal(t, []string{"b"}, due(t, newUpkeep(t, leaving("a")), nodeState{}, "a", "b"))
}

func TestNodesThatShareABudgetAreDrainedInTurn(t *testing.T) {
	nodes := nodeState{pods: []corev1.Pod{{Spec: corev1.PodSpec{NodeName: "a"}}, {Spec: corev1.PodSpec{NodeName: "b"}}}}
	assert.Equal(t, []string{"a", "b"}, due(t, newUpkeep(t, leaving("")), nodes, "a", "b"))
	nodes.budgets = []policyv1.PodDisruptionBudget{{
		Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}}, Status: policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: 1},
	}}
	assert.Equal(t, []string{"a"}, due(t, newUpkeep(t, leaving("")), nodes, "a", "b"))
	assert.Empty(t, due(t, newUpkeep(t, leaving("a")), nodes, "a", "b"))
}

func TestAMachineWhoseDrainFailedIsPassedOver(t *testing.T) {
	u := newUpkeep(t, leaving(""))
	u.failures["a"] = failure{until: time.Now().Add(time.Hour), why: "its last drain failed"}
	assert.Equal(t, []string{"b"}, due(t, u, nodeState{}, "a", "b"))
}

func TestWarmMachinesOutlastARestartOfTheOracleOnly(t *testing.T) {
	c := newUpkeep(t, nil).Cluster
	c.room.take(&headroomv1.WatchResponse{Share: &headroomv1.Share{Warm: map[string]int32{"etl": 8}}})
	c.room.away = errors.New("away")
	assert.Equal(t, map[string]int{"etl": 8}, c.Warm())
	c.room.heard = time.Now().Add(-time.Hour)
	assert.Empty(t, c.Warm())
}

func TestADrainThatHasBegunWaitsForItsBudget(t *testing.T) {
	nodes := nodeState{
		nodes:   []corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "a"}}},
		pods:    []corev1.Pod{{Spec: corev1.PodSpec{NodeName: "a"}}},
		budgets: []policyv1.PodDisruptionBudget{{Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}}}},
	}
	assert.Empty(t, due(t, newUpkeep(t, leaving("")), nodes, "a"))
	nodes.nodes[0].Labels = map[string]string{"headroom.dev/draining": "true"}
	assert.Equal(t, []string{"a"}, due(t, newUpkeep(t, leaving("")), nodes, "a"))
}

func TestADebtLapsesOnlyWhereTheOracleCouldNameIt(t *testing.T) {
	type (
		fits  = []*headroomv1.Fit
		hosts = []*headroomv1.Host
	)
	stale := &headroomv1.Freshness{Stale: true, AsOf: timestamppb.Now()}
	usual := &headroomv1.Fit{Class: "small", Host: "nas"}
	broken := &headroomv1.Fit{Class: "small", Host: "nas", LimitedBy: "class"}
	offline := &headroomv1.Fit{Class: "large", Host: "nas", LimitedBy: "frozen", FitsBy: map[string]int32{"frozen": 0, "provider": 0}}
	hostless := &headroomv1.Fit{Class: "cloud", LimitedBy: "provider", FitsBy: map[string]int32{"provider": 0}}
	for name, c := range map[string]struct {
		capacity *headroomv1.Capacity
		lapses   bool
	}{
		"all is well":                    {&headroomv1.Capacity{Classes: fits{usual}}, true},
		"another host is stale":          {&headroomv1.Capacity{Classes: fits{usual}, Hosts: hosts{{Name: "other", Freshness: stale}}}, true},
		"a deleted class":                {&headroomv1.Capacity{Classes: fits{hostless}, Hosts: hosts{{Name: "nas"}}}, true},
		"an offline provider":            {&headroomv1.Capacity{Classes: fits{usual, offline}}, false},
		"a broken class on a stale host": {&headroomv1.Capacity{Classes: fits{broken}, Hosts: hosts{{Name: "nas", Freshness: stale}}}, false},
		"a deleted class, a stale host":  {&headroomv1.Capacity{Hosts: hosts{{Name: "nas", Freshness: stale}}}, false},
		"a deleted class, a stale Omni":  {&headroomv1.Capacity{Omni: stale}, false},
	} {
		u := newUpkeep(t, nil)
		u.room.take(&headroomv1.WatchResponse{Capacity: c.capacity})
		machines := []Machine{{Name: "a", Class: "small"}}
		u.startRound(time.Now())
		u.debts(machines)
		u.startRound(time.Now().Add(time.Minute))
		assert.Equal(t, c.lapses, u.debts(machines)["a"].lapsed, name)
	}
}
