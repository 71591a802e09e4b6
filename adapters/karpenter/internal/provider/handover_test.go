package provider

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/headroom-oracle/headroom/internal/fleet"
)

func TestAHandoverDeletesTheNodeClaimLast(t *testing.T) {
	t.Parallel()
	f := start(t)
	claim, set := f.launch("owed")
	require.NoError(t, f.kube.Create(t.Context(), claim))
	f.AddPod("web", f.AwaitNode(set).Name, nil)
	claimIsGone := func() bool {
		return apierrors.IsNotFound(f.kube.Get(t.Context(), client.ObjectKeyFromObject(claim), &karpv1.NodeClaim{}))
	}
	var evicted []string
	f.OnEviction(func(pod string) error {
		assert.False(t, claimIsGone())
		evicted = append(evicted, pod)
		return nil
	})

	f.SetOwed(set)
	f.Await(func(c *assert.CollectT) {
		f.provider.handOver(t.Context())
		assert.True(c, claimIsGone())
	})
	assert.Equal(t, []string{"web"}, evicted)
	assert.Equal(t, []string{set}, f.Staying(), "it is for Karpenter to remove the machine")
}

func TestWhatANodeClaimSaysOfAHandover(t *testing.T) {
	plans := plansFor([]fleet.Machine{{Name: "plain"}, {Name: "orphan"}, {Name: "deleted"}, {Name: "forceful"}}, map[string]*karpv1.NodeClaim{
		"plain":    {},
		"deleted":  {ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: new(metav1.Now())}},
		"forceful": {Spec: karpv1.NodeClaimSpec{TerminationGracePeriod: &metav1.Duration{Duration: time.Hour}}},
	})
	assert.Equal(t, map[string]bool{"deleted": true}, plans.Removes)
	assert.Len(t, plans.Keeps, 2)
	assert.Contains(t, plans.Keeps["orphan"], "no NodeClaim")
	assert.Contains(t, plans.Keeps["forceful"], "terminationGracePeriod")
}
