package provider

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
)

func TestShapesHaveADataDiskOnlyOnRequest(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.AddClassWithDataDisk("storage")
	offer := func(dataDisk bool) (disksAskedFor []int64) {
		memory := []resource.Quantity{resource.MustParse("6Gi")}
		f.setSpec(v1alpha1.Spec{Shapes: []v1alpha1.ShapeTerm{{Base: "storage", CPUs: []int64{2}, Memory: memory, DataDisk: dataDisk}}})
		nodeClass := f.nodeClass()
		return f.provider.room(t.Context(), nodeClass, nodeClass.Status.InstanceTypes[0]).Disks
	}
	hasDataDisk := func(set string) (has bool) {
		f.Await(func(c *assert.CollectT) {
			machine, _ := f.Cluster.Machines.Get(set)
			class, known := f.Cluster.Fleet().Class(machine.Class)
			require.True(c, known)
			has = class.HasDataDisk()
		})
		return has
	}

	assert.Equal(t, []int64{40 << 30, 100 << 30}, offer(true))
	oldClaim, oldSet := f.launch("old")
	assert.True(t, hasDataDisk(oldSet))
	machine, _ := f.Cluster.Machines.Get(oldSet)
	assert.NotContains(t, machine.Annotations[annotationLaunch], "DataDisk", "its record is like those that earlier releases wrote")

	assert.Equal(t, []int64{40 << 30}, offer(false))
	_, newSet := f.launch("new")
	assert.False(t, hasDataDisk(newSet))
	drift, err := f.provider.IsDrifted(t.Context(), oldClaim)
	require.NoError(t, err)
	assert.Empty(t, drift, "a machine that has the disk stays")
}
