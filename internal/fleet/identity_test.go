package fleet

import (
	"log/slog"
	"testing"

	"github.com/cosi-project/runtime/pkg/state"
	"github.com/cosi-project/runtime/pkg/state/impl/inmem"
	"github.com/cosi-project/runtime/pkg/state/impl/namespaced"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headroom-oracle/headroom/internal/omniconn"
)

// prodBesideItsCopy is cluster prod in an Omni that also has a restored copy of it. Both have a cp-1.
func prodBesideItsCopy(t *testing.T) *Cluster {
	resources := state.WrapCore(namespaced.NewState(inmem.Build))
	for uuid, member := range map[string][2]string{
		"a1": {"prod", "cp-1"}, "a2": {"prod", "worker"}, "a3": {"prod", "prod-cp"}, "b1": {"copy", "cp-1"}, "b2": {"copy", "copy-cp"},
	} {
		status := omni.NewClusterMachineStatus(uuid)
		status.Metadata().Labels().Set(omni.LabelCluster, member[0])
		status.Metadata().Labels().Set(omni.ClusterMachineStatusLabelNodeName, member[1])
		require.NoError(t, resources.Create(t.Context(), status))
	}
	f, err := New(Options{Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	watch, err := omniconn.Over(resources).Watch(t.Context(), f.mirror.members)
	require.NoError(t, err)
	watch.Stop()
	return f.AddCluster("prod", nil, nil)
}

func TestWhoseNodesTheseAre(t *testing.T) {
	const ready, notReady, silent = corev1.ConditionTrue, corev1.ConditionFalse, corev1.ConditionUnknown
	worker := func(name, uuid string, status corev1.ConditionStatus) corev1.Node {
		return corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{
			NodeInfo: corev1.NodeSystemInfo{SystemUUID: uuid}, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status}},
		}}
	}
	control := func(name, uuid string, status corev1.ConditionStatus) corev1.Node {
		node := worker(name, uuid, status)
		node.Labels = map[string]string{LabelControlPlane: ""}
		return node
	}
	prod := prodBesideItsCopy(t)
	for name, c := range map[string]struct {
		nodes   []corev1.Node
		refusal string
	}{
		"its own":                             {[]corev1.Node{control("cp-1", "A1", ready), worker("joined by hand", "c1", ready)}, ""},
		"its own, with a blank UUID":          {[]corev1.Node{control("prod-cp", "0000-0000", ready)}, ""},
		"its own, with a departed one":        {[]corev1.Node{control("cp-1", "a1", ready), control("old", "c1", silent)}, ""},
		"a copy that is just starting":        {[]corev1.Node{control("prod-cp", "a3", ready), control("copy-cp", "b2", notReady)}, "restored copy"},
		"a copy with the same names":          {[]corev1.Node{control("cp-1", "b1", ready), worker("worker", "a2", ready)}, "restored copy"},
		"a copy whose old nodes are silent":   {[]corev1.Node{worker("worker", "a2", silent)}, "no Ready node"},
		"outside Omni, with one of our names": {[]corev1.Node{worker("worker", "c1", ready)}, "no Ready node"},
		"empty":                               {nil, "no Ready node"},
	} {
		if err := prod.checkNodes(c.nodes); c.refusal == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, c.refusal, name)
		}
	}
}

func TestWhoseControlPlanesTheAutoscalerShows(t *testing.T) {
	shows := func(names ...string) error {
		prod := prodBesideItsCopy(t)
		for _, name := range names {
			prod.NoteControlPlane(name)
		}
		return prod.checkIdentity()
	}
	assert.NoError(t, shows())
	assert.NoError(t, shows("prod-cp", "departed"))
	assert.ErrorContains(t, shows("outside Omni"), "outside Omni")
	assert.ErrorContains(t, shows("prod-cp", "copy-cp"), "copy-cp")
}
