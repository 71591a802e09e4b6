package provider

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/sim/providersim"
)

type eventLog struct{ messages []string }

func (l *eventLog) Publish(published ...events.Event) {
	for _, event := range published {
		l.messages = append(l.messages, event.Reason+": "+event.Message)
	}
}

func TestOnlyAMachineWithNeitherClaimNorNodeIsCollected(t *testing.T) {
	t.Parallel()
	f := start(t)
	_, busyOrphan := f.launch("busy")
	f.AwaitNode(busyOrphan)
	f.Omni.BlockJoins(func(omnisim.Node) bool { return true })
	cached, cachedSet := f.launch("cached")
	fresh, freshSet := f.launch("not-cached-yet")
	_, renewedSet := f.launch("restored-without-status")
	renamed, renamedSet := f.launch("restored-with-status")
	renamed.Name, renamed.UID = "renamed", "new"
	_, emptyOrphan := f.launch("empty")
	require.NoError(t, f.kube.Create(t.Context(), cached.DeepCopy()))
	collector := &Collector{Provider: f.provider, Uncached: fake.NewFakeClient(cached, fresh, renamed, newClaim("restored-without-status", "1Gi"))}

	f.Await(func(c *assert.CollectT) {
		require.NoError(c, collector.collect(t.Context()))
		assert.NotContains(c, f.Staying(), emptyOrphan)
		assert.Regexp(c, `a machine is stuck.* machine=`+busyOrphan+` .*it has no NodeClaim`, f.Logged())
	})
	assert.ElementsMatch(t, []string{busyOrphan, cachedSet, freshSet, renewedSet, renamedSet}, f.Staying())
}

func TestAnUnreadableAPIServerConfirmsNoOrphan(t *testing.T) {
	t.Parallel()
	f := start(t)
	away := interceptor.NewClient(f.kube, interceptor.Funcs{
		List: func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) error {
			return errors.New("the API server is away")
		},
	})
	orphans, err := (&Collector{Provider: f.provider, Uncached: away}).confirmOrphans(t.Context(), []string{"unclaimed"})
	require.ErrorContains(t, err, "the API server is away")
	assert.Empty(t, orphans)
}

func TestAFailedMachineEndsItsClaimAndRestsItsType(t *testing.T) {
	t.Parallel()
	f := start(t)
	heal := f.Provider.Fail(providersim.StepUploadISO, nil, errors.New("the bridge is down"))
	claim, _ := f.launch("doomed")
	require.NoError(t, f.kube.Create(t.Context(), claim))
	published := &eventLog{}
	collector := &Collector{Provider: f.provider, Uncached: f.kube, Events: published}

	f.Await(func(c *assert.CollectT) {
		require.NoError(c, collector.collect(t.Context()))
		assert.True(c, apierrors.IsNotFound(f.kube.Get(t.Context(), client.ObjectKeyFromObject(claim), claim)))
	})
	require.Len(t, published.messages, 1)
	assert.Regexp(t, "^ProvisioningFailed: .*the bridge is down", published.messages[0])
	heal()
	assert.Equal(t, "large", f.typeFor(newClaim("next", "1Gi")))
}
