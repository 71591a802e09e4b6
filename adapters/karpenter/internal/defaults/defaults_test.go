package defaults

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/fleettest"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

const taintsAndLabels = `
machine:
  nodeLabels: {tier: batch, topology.kubernetes.io/zone: attic}
  kubelet:
    extraConfig:
      registerWithTaints:
        - {key: batch, value: only, effect: NoSchedule}
        - {key: node.cilium.io/agent-not-ready, effect: NoExecute}
`

// start gives the cluster dev these sets, all of size 0. The set dev-batch has taints and labels.
func start(t *testing.T, classesBySet map[string]string) *fleettest.Site {
	site := fleettest.New(t, false)
	require.NoError(t, site.Omni.AddClass(omnisim.Class{Name: "metal", MatchLabels: []string{"rack=1"}}))
	require.NoError(t, site.Omni.AddClass(omnisim.Class{Name: "elsewhere", Provider: "proxmox", ProviderData: "cores: 2\nmemory: 4096\n"}))
	require.NoError(t, site.Omni.AddClass(omnisim.Class{Name: "gpu", Provider: "proxmox", ProviderData: "{cores: 2, memory: 4096, pci_devices: [{mapping: gpu}]}"}))
	require.NoError(t, site.Omni.AddClass(omnisim.Class{Name: "homemade", Provider: "homemade", ProviderData: "{vcpus: 2, ram: 4096}"}))
	for set, class := range classesBySet {
		require.NoError(t, site.Omni.AddSet(omnisim.Set{ID: set, Cluster: "dev", Class: class}))
	}
	require.NoError(t, site.Omni.AddPatch(omnisim.Patch{ID: "400-batch", Cluster: "dev", Set: "dev-batch", Data: taintsAndLabels}))
	site.Run()
	return site
}

func makeDefaults(t *testing.T, site *fleettest.Site, kube client.Client) (pool karpv1.NodePool, nodeClass v1alpha1.OmniNodeClass) {
	plan, err := NewPlan(t.Context(), kube, site.Cluster)
	require.NoError(t, err)
	require.NoError(t, plan.Create(t.Context(), kube))
	require.NoError(t, kube.Get(t.Context(), client.ObjectKey{Name: name}, &pool))
	require.NoError(t, kube.Get(t.Context(), client.ObjectKey{Name: pool.Spec.Template.Spec.NodeClassRef.Name}, &nodeClass))
	return pool, nodeClass
}

func TestTheDefaultFollowsTheMostOrdinarySet(t *testing.T) {
	t.Parallel()
	sized := func(set, class string) v1alpha1.Spec {
		return v1alpha1.Spec{Extends: set, Sized: []v1alpha1.SizedTerm{{Base: class}}}
	}
	asItIs := func(set, class string) v1alpha1.Spec {
		return v1alpha1.Spec{Extends: set, Classes: []v1alpha1.ClassTerm{{Name: class}}}
	}
	for name, c := range map[string]struct {
		sets map[string]string
		want v1alpha1.Spec
	}{
		"the one that Omni named":   {map[string]string{"dev-a": "large", "dev-workers": "small"}, sized("dev-workers", "small")},
		"one that keeps no pod off": {map[string]string{"dev-batch": "large", "dev-web": "small"}, sized("dev-web", "small")},
		"VMs before ready-made":     {map[string]string{"dev-workers": "metal", "dev-web": "small"}, sized("dev-web", "small")},
		"one whose class exists":    {map[string]string{"dev-workers": "gone", "dev-web": "metal"}, asItIs("dev-web", "metal")},
		"another provider's":        {map[string]string{"dev-workers": "elsewhere"}, sized("dev-workers", "elsewhere")},
		"an unknown provider's":     {map[string]string{"dev-workers": "homemade"}, asItIs("dev-workers", "homemade")},
		"one with a GPU":            {map[string]string{"dev-workers": "gpu"}, asItIs("dev-workers", "gpu")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, nodeClass := makeDefaults(t, start(t, c.sets), fake.NewFakeClient())
			assert.Equal(t, c.want, nodeClass.Spec)
		})
	}
}

func TestThePoolRepeatsTaintsAndLabels(t *testing.T) {
	t.Parallel()
	pool, _ := makeDefaults(t, start(t, map[string]string{"dev-batch": "large"}), fake.NewFakeClient())
	template := pool.Spec.Template
	assert.Equal(t, map[string]string{"tier": "batch"}, template.Labels)
	assert.Equal(t, []corev1.Taint{{Key: "batch", Value: "only", Effect: corev1.TaintEffectNoSchedule}}, template.Spec.Taints)
	assert.Equal(t, []corev1.Taint{{Key: "node.cilium.io/agent-not-ready", Effect: corev1.TaintEffectNoExecute}}, template.Spec.StartupTaints)
	assert.Nil(t, template.Spec.ExpireAfter.Duration)
	assert.Equal(t, "5m0s", pool.Spec.Disruption.ConsolidateAfter.String())
}

func TestTheUsersNodeClassIsUsedAndLeftAlone(t *testing.T) {
	t.Parallel()
	site := start(t, map[string]string{"dev-workers": "small", "dev-batch": "large"})
	spec := v1alpha1.Spec{Extends: "dev-batch", Classes: []v1alpha1.ClassTerm{{Name: "large"}}}
	named := func(name string) *v1alpha1.OmniNodeClass {
		return &v1alpha1.OmniNodeClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
	}
	pool, nodeClass := makeDefaults(t, site, fake.NewFakeClient(named("mine")))
	assert.Equal(t, "mine", nodeClass.Name)
	assert.Equal(t, spec, nodeClass.Spec)
	assert.Len(t, pool.Spec.Template.Spec.Taints, 1)

	_, err := NewPlan(t.Context(), fake.NewFakeClient(named("one"), named("two")), site.Cluster)
	assert.ErrorContains(t, err, "apply a NodePool that names one")
}

func TestWithoutAWorkerSetTheUserIsToldWhatToDo(t *testing.T) {
	t.Parallel()
	_, err := NewPlan(t.Context(), fake.NewFakeClient(), start(t, nil).Cluster)
	require.ErrorContains(t, err, "add one in Omni (a size of 0 will do)")
	_, err = NewPlan(t.Context(), fake.NewFakeClient(), start(t, map[string]string{"dev-workers": "gone"}).Cluster)
	assert.ErrorContains(t, err, `worker set dev-workers cannot be copied: there is no class "gone"`)
}
