package provider

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
)

func (f fixture) driftOf(claim *karpv1.NodeClaim) string {
	reason, err := f.provider.IsDrifted(f.t.Context(), claim)
	require.NoError(f.t, err)
	return string(reason)
}

func TestWhichEditsOfANodeClassDriftANode(t *testing.T) {
	t.Parallel()
	f := start(t)
	claim, _ := f.launch("small")
	for name, c := range map[string]struct {
		classes []v1alpha1.ClassTerm
		want    string
	}{
		"another type is dropped": {[]v1alpha1.ClassTerm{{Name: "small"}}, ""},
		"no type is left":         {[]v1alpha1.ClassTerm{{Name: "nothing"}}, ""},
		"its type is dropped":     {[]v1alpha1.ClassTerm{{Name: "large"}}, "NodeClassChanged"},
		"a new generation":        {[]v1alpha1.ClassTerm{{Name: "small", Lineage: v1alpha1.Lineage{Generation: 2}}}, "NodeClassChanged"},
		"a new device":            {[]v1alpha1.ClassTerm{{Name: "small", Resources: map[string]int64{"nvidia.com/gpu": 1}}}, "NodeClassChanged"},
	} {
		f.setSpec(v1alpha1.Spec{Classes: c.classes})
		assert.Equal(t, c.want, f.driftOf(claim), name)
	}
}

func TestAChangedClassDriftsOnlyTheNodesFromBefore(t *testing.T) {
	t.Parallel()
	f := start(t)
	older, _ := f.launch("older")
	backup := f.nodeClass().Status
	f.SetFits("small", 0, "memory is short")
	f.updateStatus()
	assert.Empty(t, f.driftOf(older), "a full host is no drift")

	before, _ := f.Cluster.Fleet().Class("small")
	f.AddClass("small", 2, 5)
	f.Await(func(c *assert.CollectT) {
		class, _ := f.Cluster.Fleet().Class("small")
		assert.NotEqual(c, before.Revision, class.Revision)
		assert.Positive(c, f.Cluster.Room("small").Fits)
	})
	f.updateStatus()
	newer, _ := f.launch("newer")
	assert.Equal(t, "MachineClassChanged", f.driftOf(older))
	assert.Empty(t, f.driftOf(newer))

	restored := f.nodeClass()
	restored.Status = backup
	require.NoError(t, f.kube.Status().Update(t.Context(), restored))
	assert.Empty(t, f.driftOf(newer), "it is the status that is out of date")
}
