package e2e

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headroom-oracle/headroom/internal/sim/longhornsim"
	"github.com/headroom-oracle/headroom/test/harness"
)

// installLonghorn returns once both of dev's workers have Longhorn's budget.
func (e evening) installLonghorn() *longhornsim.Longhorn {
	longhorn, err := longhornsim.Install(e.t.Context(), e.dev)
	require.NoError(e.t, err)
	var running sync.WaitGroup
	running.Go(func() { longhorn.Run(e.t.Context()) })
	e.t.Cleanup(running.Wait)
	harness.Eventually(e.t, func(c *assert.CollectT) {
		budgets, err := e.dev.PolicyV1().PodDisruptionBudgets(longhornsim.Namespace).List(e.t.Context(), metav1.ListOptions{})
		require.NoError(c, err)
		assert.Len(c, budgets.Items, 2)
	})
	return longhorn
}

func TestLonghornLetsANodeWithoutReplicasGoOnceItsVolumeIsDetached(t *testing.T) {
	withEachAdapter(t, "", func(e evening) {
		longhorn := e.installLonghorn()
		olderNode, newerNode := e.podOf("web").Spec.NodeName, e.podOf("forgotten").Spec.NodeName
		require.NoError(e.t, longhorn.AddVolume(e.t.Context(), "data", olderNode))
		e.dev.Apply(fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: db}
spec:
  nodeName: %s
  containers: [{name: main, image: none}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]`, newerNode))
		harness.Eventually(e.t, func(c *assert.CollectT) { assert.Equal(c, newerNode, longhorn.AttachedTo("data")) })

		e.fall(true)
		e.awaitBatch(8)
		assert.Equal(e.t, []string{e.newer}, e.LostSets())
		assert.Empty(e.t, longhorn.AttachedTo("data"))
	})
}

func TestLonghornKeepsTheNodeOfALastReplicaAndTheNextGoes(t *testing.T) {
	withEachAdapter(t, "", func(e evening) {
		longhorn, bystander := e.installLonghorn(), e.podOf("forgotten")
		require.NoError(e.t, longhorn.AddVolume(e.t.Context(), "data", bystander.Spec.NodeName))

		e.fall(true)
		e.awaitBatch(8)
		assert.Equal(e.t, []string{e.older}, e.LostSets())
		assert.Contains(e.t, e.debtor.Output(), "Longhorn still needs its node")
		assert.Equal(e.t, bystander.UID, e.podOf("forgotten").UID, "no pod is evicted from a node that cannot go")
		assert.False(e.t, e.dev.AwaitRunning("forgotten", 1)[0].Spec.Unschedulable)
	})
}
