package provider

import (
	"fmt"
	"testing"

	"github.com/awslabs/operatorpkg/status"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/api/headroomv1"
)

// addPool adds a NodePool that is ready, after change has had its say.
func (f fixture) addPool(name string, change func(*karpv1.NodePool)) {
	pool := &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: name}}
	pool.Spec.Template.Spec.NodeClassRef = &karpv1.NodeClassReference{Group: v1alpha1.Group, Kind: "OmniNodeClass", Name: "default"}
	pool.StatusConditions().SetTrue(karpv1.ConditionTypeValidationSucceeded)
	pool.StatusConditions().SetTrue(karpv1.ConditionTypeNodeClassReady)
	require.True(f.t, pool.StatusConditions().IsTrue(status.ConditionReady))
	change(pool)
	require.NoError(f.t, f.kube.Create(f.t.Context(), pool))
}

func (f fixture) reportDemand() *headroomv1.Demand {
	outlook, err := f.provider.outlook(f.t.Context())
	require.NoError(f.t, err)
	f.Cluster.Demand.Report(f.t.Context(), outlook)
	reports := f.Oracle.Demands()
	require.NotEmpty(f.t, reports)
	return reports[len(reports)-1]
}

func TestDemandKeepsWithinThePoolsThatGrow(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.setSpec(v1alpha1.Spec{Classes: []v1alpha1.ClassTerm{{Name: "small"}}})
	f.addPool("static", func(pool *karpv1.NodePool) { pool.Spec.Replicas = new(int64(1)) })
	f.addPool("invalid", func(pool *karpv1.NodePool) {
		pool.StatusConditions().SetFalse(karpv1.ConditionTypeValidationSucceeded, "Invalid", "it is invalid")
	})
	f.addPool("default", func(pool *karpv1.NodePool) {
		pool.Spec.Limits = karpv1.Limits{corev1.ResourceCPU: resource.MustParse("7")}
	})
	f.AddWaitingPod("first", "2Gi", -100)
	assert.Equal(t, map[string]int32{"small": 1}, f.reportDemand().GetMachines())

	claim, _ := f.launch("coming")
	claim.Labels[corev1.LabelInstanceTypeStable] = "small"
	require.NoError(t, f.kube.Create(t.Context(), claim))
	assert.Empty(t, f.reportDemand().GetMachines(), "its machine is on its way")

	for i := range 5 {
		f.AddWaitingPod(fmt.Sprint("pod-", i), "2Gi", 0)
	}
	assert.Equal(t, map[string]int32{"small": 2}, f.reportDemand().GetMachines(), "three machines have 6 of the pool's 7 vCPUs")
}

func TestDemandForAShapeHasItsHostAndDisks(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.AddClassWithDataDisk("storage")
	memory := []resource.Quantity{resource.MustParse("4Gi"), resource.MustParse("12Gi"), resource.MustParse("24Gi")}
	f.setSpec(v1alpha1.Spec{Shapes: []v1alpha1.ShapeTerm{{Base: "storage", CPUs: []int64{2}, Memory: memory}}})
	f.addPool("default", func(*karpv1.NodePool) {})
	f.AddWaitingPod("pod", "9Gi", 0)

	report := f.reportDemand()
	assert.Empty(t, report.GetMachines())
	require.Len(t, report.GetShapes(), 1)
	entry := report.GetShapes()[0]
	assert.Equal(t, f.Name, entry.GetHost())
	assert.EqualValues(t, 1, entry.GetCount())
	assert.EqualValues(t, 12<<30, entry.GetShape().GetMemory())
	assert.Len(t, entry.GetShape().GetDisks(), 1)
}
