package observer

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/awslabs/operatorpkg/status"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/fleet"
)

func TestOnlyReadsReachTheServer(t *testing.T) {
	arrived := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		arrived <- request.Method + " " + request.URL.Path
		http.NotFound(w, request)
	}))
	defer server.Close()
	api, err := kubernetes.NewForConfig(&rest.Config{Host: server.URL, WrapTransport: ReadOnly})
	require.NoError(t, err)

	ctx, named := t.Context(), metav1.ObjectMeta{Name: "a", Namespace: "default"}
	_, event := api.CoreV1().Events("default").Create(ctx, &corev1.Event{}, metav1.CreateOptions{})
	_, lease := api.CoordinationV1().Leases("default").Update(ctx, &coordinationv1.Lease{ObjectMeta: named}, metav1.UpdateOptions{})
	_, taint := api.CoreV1().Nodes().Patch(ctx, "a", types.MergePatchType, []byte("{}"), metav1.PatchOptions{})
	for name, err := range map[string]error{
		"event": event, "lease": lease, "taint": taint,
		"eviction": api.CoreV1().Pods("default").EvictV1(ctx, &policyv1.Eviction{ObjectMeta: named}),
		"deletion": api.CoreV1().Nodes().Delete(ctx, "a", metav1.DeleteOptions{}),
		"upgrade":  api.CoreV1().RESTClient().Get().SetHeader("Upgrade", "websocket").Do(ctx).Error(),
	} {
		assert.ErrorIs(t, err, fleet.ErrObserving, name)
	}
	_, err = api.CoreV1().Nodes().Get(ctx, "a", metav1.GetOptions{})
	require.True(t, apierrors.IsNotFound(err))
	require.Len(t, arrived, 1)
	assert.Equal(t, "GET /api/v1/nodes/a", <-arrived)
}

func TestAPoolBecomesReadyInTheViewAlone(t *testing.T) {
	nodeClass := &v1alpha1.OmniNodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	pool := func(name, nodeClass string, labels map[string]string) *karpv1.NodePool {
		pool := &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: name}}
		pool.Spec.Template.Labels = labels
		pool.Spec.Template.Spec.NodeClassRef = &karpv1.NodeClassReference{Name: nodeClass}
		return pool
	}
	kube := fake.NewClientBuilder().WithStatusSubresource(nodeClass).WithObjects(
		nodeClass, pool("good", "default", nil), pool("classless", "missing", nil), pool("invalid", "default", map[string]string{"a": "not a value"}),
	).Build()
	view := NewView(kube)
	readyPools := func() (names []string) {
		var pools karpv1.NodePoolList
		require.NoError(t, view.List(t.Context(), &pools))
		for _, pool := range pools.Items {
			if pool.StatusConditions().IsTrue(status.ConditionReady) {
				names = append(names, pool.Name)
			}
		}
		return names
	}
	assert.Empty(t, readyPools())

	offered := nodeClass.DeepCopy()
	offered.StatusConditions().SetTrue(v1alpha1.ConditionOffered)
	require.NoError(t, view.Status().Patch(t.Context(), offered, client.MergeFrom(nodeClass)))
	assert.Equal(t, []string{"good"}, readyPools())
	require.NoError(t, kube.Get(t.Context(), client.ObjectKeyFromObject(nodeClass), nodeClass))
	assert.Empty(t, nodeClass.Status.Conditions)
}

func TestTheViewHidesAClaimWithoutAMachine(t *testing.T) {
	waiting := &karpv1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: "waiting"}}
	launched := &karpv1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: "launched"}, Status: karpv1.NodeClaimStatus{ProviderID: "omni://dev/a"}}
	view := NewView(fake.NewFakeClient(waiting, launched))

	var claims karpv1.NodeClaimList
	require.NoError(t, view.List(t.Context(), &claims))
	require.Len(t, claims.Items, 1)
	assert.Equal(t, "launched", claims.Items[0].Name)
	require.NoError(t, view.Get(t.Context(), client.ObjectKeyFromObject(launched), launched))
	assert.True(t, apierrors.IsNotFound(view.Get(t.Context(), client.ObjectKeyFromObject(waiting), waiting)))
}
