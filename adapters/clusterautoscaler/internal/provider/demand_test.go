package provider

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/fleettest"
)

// reportDemand runs one round, and returns the oracle's newest report.
func (f fixture) reportDemand() *headroomv1.Demand {
	f.Cluster.Demand.Report(f.t.Context(), f.provider.outlook())
	reports := f.Oracle.Demands()
	require.NotEmpty(f.t, reports)
	return reports[len(reports)-1]
}

// addWaitingPods adds pods that each need a small machine of their own.
func (f fixture) addWaitingPods(count int) {
	for i := range count {
		f.AddWaitingPod(fmt.Sprint("pod-", i), "2Gi", 0)
	}
}

func TestDemandIsForMachinesBeyondThoseOnTheirWay(t *testing.T) {
	t.Parallel()
	f := start(t, smallGroup("workers", 0, 10))
	f.SetFits("small", 2, "memory is short")
	f.addWaitingPods(5)
	f.AddWaitingPod("expendable", "2Gi", -1)
	f.AddWaitingPod("huge", "64Gi", 0)
	assert.Equal(t, map[string]int32{"small": 5}, f.reportDemand().GetMachines())

	require.NoError(t, f.increase("workers", 2))
	assert.Equal(t, map[string]int32{"small": 3}, f.reportDemand().GetMachines())

	for i := range 5 {
		require.NoError(t, f.Kube.CoreV1().Pods("default").Delete(t.Context(), fmt.Sprint("pod-", i), metav1.DeleteOptions{}))
	}
	f.Await(func(c *assert.CollectT) { assert.Empty(c, f.reportDemand().GetMachines()) })
}

func TestDemandIsOnlyForWhatTheGroupsCouldAdd(t *testing.T) {
	t.Parallel()
	broken := Group{Spec: fleet.Spec{Group: "broken", Class: "large", Extends: "missing"}, Max: 10}
	f := start(t, smallGroup("workers", 0, 3), broken)
	f.addMachine("workers")
	f.addWaitingPods(5)
	assert.Equal(t, map[string]int32{"small": 2}, f.reportDemand().GetMachines())
}

func TestDemandAllowsForDaemonSets(t *testing.T) {
	t.Parallel()
	f := start(t, smallGroup("workers", 0, 10), Group{Spec: fleet.Spec{Group: "large", Class: "large"}, Max: 10})
	daemon := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: "agent", Namespace: "default"}}
	requests := corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("2Gi")}
	daemon.Spec.Template.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}
	require.NoError(t, f.Kube.Tracker().Add(daemon))
	f.addWaitingPods(1)
	assert.Equal(t, map[string]int32{"large": 1}, f.reportDemand().GetMachines())
}

func TestDemandIsReportedWithoutTheRightToListDaemonSets(t *testing.T) {
	t.Parallel()
	site := fleettest.New(t, false)
	site.Kube.PrependReactor("list", "daemonsets", func(action clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, apierrors.NewForbidden(action.GetResource().GroupResource(), "", nil)
	})
	site.Run()
	f := fixture{Site: site, t: t, provider: New(site.Cluster, []Group{smallGroup("workers", 0, 10)})}
	f.addWaitingPods(1)
	assert.Equal(t, map[string]int32{"small": 1}, f.reportDemand().GetMachines())
	assert.Contains(t, f.Logged(), "may not list DaemonSets")
}

func TestDemandCountsThePodsThatADrainWouldEvict(t *testing.T) {
	t.Parallel()
	f := start(t, smallGroup("workers", 0, 10))
	busy, node := f.addNode("workers")
	empty, other := f.addNode("workers")
	f.AddPod("web", node.GetName(), nil)
	f.AddPod("static", other.GetName(), map[string]string{corev1.MirrorPodAnnotationKey: "hash"})
	require.NoError(t, f.Kube.Tracker().Add(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "instance-manager", Namespace: "longhorn-system", OwnerReferences: []metav1.OwnerReference{
			{APIVersion: "longhorn.io/v1beta2", Kind: "InstanceManager", Controller: new(true)},
		}},
		Spec: corev1.PodSpec{NodeName: other.GetName()},
	}))
	f.addWaitingPods(1)
	f.Await(func(c *assert.CollectT) {
		assert.Equal(c, map[string]int32{busy: 1, empty: 0}, f.reportDemand().GetPods())
	})
}

func TestNoDemandIsSentDuringAGap(t *testing.T) {
	t.Parallel()
	f := start(t, smallGroup("workers", 0, 10))
	f.addWaitingPods(1)
	f.reportDemand()
	f.LoseOmni()
	f.reportDemand()
	assert.Len(t, f.Oracle.Demands(), 1)
}

func TestALockedClusterWithdrawsItsDemand(t *testing.T) {
	t.Parallel()
	f := start(t, smallGroup("workers", 0, 10))
	f.addWaitingPods(1)
	assert.NotEmpty(t, f.reportDemand().GetMachines())
	require.NoError(t, f.Omni.LockCluster("dev", true))
	f.Await(func(c *assert.CollectT) { assert.Empty(c, f.reportDemand().GetMachines()) })
}

func TestAnObserverReportsNoDemand(t *testing.T) {
	t.Parallel()
	site := fleettest.New(t, true)
	site.Run()
	assert.False(t, site.Cluster.Demand.Next(t.Context()))
}

func TestAnOracleThatTakesNoDemandIsAskedOnce(t *testing.T) {
	t.Parallel()
	f := start(t, smallGroup("workers", 0, 10))
	f.Oracle.RefuseDemand(status.Error(codes.Unimplemented, "unknown method"))
	f.addWaitingPods(1)
	f.provider.refreshedAt.Store(new(time.Now()))
	f.Cluster.Waits.DemandCheck = time.Hour
	require.True(t, f.Cluster.Demand.Next(t.Context()), "the oracle's first answer makes a report due")
	f.reportDemand()

	f.Cluster.Waits.DemandCheck = time.Millisecond
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	f.provider.reportDemand(ctx)
	assert.Len(t, f.Oracle.Demands(), 1)
	assert.Equal(t, 1, strings.Count(f.Logged(), "demand"))
}

func TestThereIsDemandOnlyWhileAnAutoscalerWouldUseTheRoom(t *testing.T) {
	t.Parallel()
	f := start(t, smallGroup("workers", 0, 10))
	f.addWaitingPods(1)
	neededAt := func(now time.Time) map[string]int32 {
		f.provider.reportDemandOnce(t.Context(), now)
		reports := f.Oracle.Demands()
		require.NotEmpty(t, reports)
		return reports[len(reports)-1].GetMachines()
	}
	f.provider.reportDemandOnce(t.Context(), f.provider.began)
	assert.Empty(t, f.Oracle.Demands(), "a restart of the adapter must not withdraw the last report")
	assert.Empty(t, neededAt(time.Now().Add(firstCallWait)), "no autoscaler has ever called")

	_, err := f.provider.Refresh(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, map[string]int32{"small": 1}, neededAt(time.Now()))
	assert.Empty(t, neededAt(time.Now().Add(longestSilence)), "the autoscaler has stopped")
	assert.Contains(t, f.Logged(), "Cluster Autoscaler does not call")
}
