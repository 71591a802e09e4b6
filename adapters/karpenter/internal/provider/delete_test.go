package provider

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/identity"
)

func TestDeleteRemovesOneMachineAndThenFindsNone(t *testing.T) {
	t.Parallel()
	f := start(t)
	_, bystander := f.launch("bystander")
	claim, set := f.launch("leaving")
	f.AwaitNode(set)

	require.NoError(t, f.provider.Delete(t.Context(), claim))
	assert.Equal(t, []string{bystander}, f.Staying())
	f.Await(func(c *assert.CollectT) {
		assert.True(c, cloudprovider.IsNodeClaimNotFoundError(f.provider.Delete(t.Context(), claim)))
	})
	listed, err := f.provider.List(t.Context())
	require.NoError(t, err)
	require.Len(t, listed, 1)
	assert.Equal(t, "omni://dev/"+bystander, listed[0].Status.ProviderID)
}

func TestDeleteHasANodeThatIsOpenToPodsDrainedFirst(t *testing.T) {
	t.Parallel()
	f := start(t)
	claim, set := f.launch("restored")
	node := f.AwaitNode(set)
	node.ResourceVersion, node.Finalizers = "", []string{karpv1.TerminationFinalizer}
	require.NoError(t, f.kube.Create(t.Context(), node))

	require.NoError(t, f.provider.Delete(t.Context(), claim))
	assert.Equal(t, []string{set}, f.Staying())
	require.NoError(t, f.kube.Get(t.Context(), client.ObjectKeyFromObject(node), node))
	assert.NotNil(t, node.DeletionTimestamp, "which is what makes Karpenter drain it")

	claim.StatusConditions().SetTrue(karpv1.ConditionTypeDrained)
	require.NoError(t, f.provider.Delete(t.Context(), claim))
	assert.Empty(t, f.Staying())
}

// Karpenter lets go of a node that is "not found", and deletes the claims that a list lacks.
func TestNothingIsNotFoundOnAViewThatCannotBeTrusted(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		spoil             func(fixture)
		reason, condition string
	}{
		"Omni is away":    {func(f fixture) { f.LoseOmni() }, "Omni", "OmniUnreachable"},
		"a restored copy": {becomeACopy, "restored copy", "ClusterNotConfirmed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t)
			known, set := f.launch("known")
			unknown := newClaim("unknown", "1Gi")
			unknown.Status.ProviderID = "omni://dev/dev-default-hraaaaaaaa"
			_, err := f.provider.Get(t.Context(), unknown.Status.ProviderID)
			require.True(t, cloudprovider.IsNodeClaimNotFoundError(err))

			c.spoil(f)
			_, getErr := f.provider.Get(t.Context(), unknown.Status.ProviderID)
			_, listErr := f.provider.List(t.Context())
			_, driftErr := f.provider.IsDrifted(t.Context(), known)
			for _, err := range []error{getErr, listErr, driftErr, f.provider.Delete(t.Context(), unknown), f.provider.Delete(t.Context(), known)} {
				require.ErrorContains(t, err, c.reason)
				assert.False(t, cloudprovider.IsNodeClaimNotFoundError(err))
			}
			assert.Equal(t, []string{set}, f.Staying())

			f.updateStatus()
			nodeClass := f.nodeClass()
			assert.Equal(t, c.condition, nodeClass.StatusConditions().Get(v1alpha1.ConditionValid).Reason)
			assert.Len(t, nodeClass.Status.InstanceTypes, 2, "or every node would drift")
		})
	}
}

// becomeACopy gives Kubernetes a control plane that Omni's cluster does not have.
func becomeACopy(f fixture) {
	foreign := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "copy", Labels: map[string]string{identity.LabelControlPlane: ""}}}
	foreign.Status.NodeInfo.SystemUUID = "c0"
	foreign.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	_, err := f.Kube.CoreV1().Nodes().Create(f.t.Context(), foreign, metav1.CreateOptions{})
	require.NoError(f.t, err)
	f.Await(func(c *assert.CollectT) { assert.Error(c, f.Cluster.Current()) })
}

func TestAnotherClustersMachineIsNotCalledGone(t *testing.T) {
	t.Parallel()
	_, err := start(t).provider.Get(t.Context(), "omni://dev-eu/dev-eu-default-hraaaaaaaa")
	require.ErrorContains(t, err, "is no machine of cluster dev")
	assert.False(t, cloudprovider.IsNodeClaimNotFoundError(err))
}
