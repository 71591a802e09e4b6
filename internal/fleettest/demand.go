package fleettest

import (
	"context"
	"slices"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	clienttesting "k8s.io/client-go/testing"

	"github.com/headroom-oracle/headroom/api/headroomv1"
)

// demands records the reports of demand.
type demands struct {
	mu      sync.Mutex
	reports []*headroomv1.Demand
	refusal error
	// kept and obstacle answer each replacement.
	kept     bool
	obstacle string
}

// SetDemand implements OracleClient.
func (o *Oracle) SetDemand(_ context.Context, request *headroomv1.SetDemandRequest, _ ...grpc.CallOption) (*headroomv1.SetDemandResponse, error) {
	o.demands.mu.Lock()
	defer o.demands.mu.Unlock()
	o.demands.reports = append(o.demands.reports, request.GetDemand())
	return &headroomv1.SetDemandResponse{ReplacementKept: o.demands.kept, ReplacementObstacle: o.demands.obstacle}, o.demands.refusal
}

// AnswerReplacements sets the verdict on each replacement. Until then there is none, as from an oracle of the first release.
func (o *Oracle) AnswerReplacements(kept bool, obstacle string) {
	o.demands.mu.Lock()
	defer o.demands.mu.Unlock()
	o.demands.kept, o.demands.obstacle = kept, obstacle
}

// RefuseDemand makes each report of demand fail.
func (o *Oracle) RefuseDemand(refusal error) {
	o.demands.mu.Lock()
	defer o.demands.mu.Unlock()
	o.demands.refusal = refusal
}

// Demands returns the reports that were sent, in order.
func (o *Oracle) Demands() []*headroomv1.Demand {
	o.demands.mu.Lock()
	defer o.demands.mu.Unlock()
	return slices.Clone(o.demands.reports)
}

// AddWaitingPod adds a pod that the scheduler has found no node for, and waits until the fleet sees it.
func (s *Site) AddWaitingPod(name, memory string, priority int32) {
	s.t.Helper()
	requests := corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(memory)}
	unschedulable := corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}
	require.NoError(s.t, s.Kube.Tracker().Add(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: metav1.NamespaceDefault, UID: uuid.NewUUID()},
		Spec:       corev1.PodSpec{Priority: &priority, Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}},
		Status:     corev1.PodStatus{Conditions: []corev1.PodCondition{unschedulable}},
	}))
	s.Await(func(c *assert.CollectT) {
		pods, err := s.Cluster.Kube.PodsOn(s.t.Context(), "")
		require.NoError(c, err)
		assert.True(c, slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Name == name }))
	})
}

// OnEvent passes on each new Event. The fake client would keep only the first, since it generates no names.
func (s *Site) OnEvent(see func(*corev1.Event)) {
	// The fleet's informers may be using the client already.
	s.Kube.Lock()
	defer s.Kube.Unlock()
	s.Kube.PrependReactor("create", "events", func(action clienttesting.Action) (bool, runtime.Object, error) {
		event := action.(clienttesting.CreateAction).GetObject().(*corev1.Event)
		see(event)
		return true, event, nil
	})
}
