package provider

import (
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/fleettest"
)

var (
	homelab   = fleettest.Amount{CPUs: 32, GiB: 128}
	largeHost = fleettest.Amount{CPUs: 128, GiB: 1024}
)

// startSized has the pool default, whose VMs are cut from the class small on an empty host.
func startSized(t *testing.T, host fleettest.Amount) fixture {
	f := start(t)
	f.SetHost(host, host)
	f.setSized(v1alpha1.SizedTerm{})
	f.addPool("default", func(*karpv1.NodePool) {})
	return f
}

func (f fixture) setSized(term v1alpha1.SizedTerm) {
	term.Base = "small"
	f.setSpec(v1alpha1.Spec{Sized: []v1alpha1.SizedTerm{term}})
}

func (f fixture) pool() *karpv1.NodePool {
	var pools karpv1.NodePoolList
	require.NoError(f.t, f.kube.List(f.t.Context(), &pools))
	return &pools.Items[0]
}

func (f fixture) changePool(change func(*karpv1.NodePoolSpec)) {
	pool := f.pool()
	change(&pool.Spec)
	require.NoError(f.t, f.kube.Update(f.t.Context(), pool))
}

func (f fixture) instanceTypes() map[string]*cloudprovider.InstanceType {
	types, err := f.provider.GetInstanceTypes(f.t.Context(), f.pool())
	require.NoError(f.t, err)
	byName := map[string]*cloudprovider.InstanceType{}
	for _, t := range types {
		byName[t.Name] = t
	}
	return byName
}

func newPod(cpu, memory string) *corev1.Pod {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
	uid := uuid.NewUUID()
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: string(uid), Namespace: metav1.NamespaceDefault, UID: uid},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}},
	}
}

func newPods(count int, cpu, memory string) (pods []*corev1.Pod) {
	for range count {
		pods = append(pods, newPod(cpu, memory))
	}
	return pods
}

func (f fixture) addDaemonSet(pod *corev1.Pod) *appsv1.DaemonSet {
	set := &appsv1.DaemonSet{ObjectMeta: pod.ObjectMeta, Spec: appsv1.DaemonSetSpec{Template: corev1.PodTemplateSpec{Spec: pod.Spec}}}
	require.NoError(f.t, f.kube.Create(f.t.Context(), set))
	return set
}

// plan is a node that Karpenter wants, with the type that Create tries first for it.
type plan struct {
	*scheduling.NodeClaim
	claim *karpv1.NodeClaim
	cut   v1alpha1.InstanceType
}

// schedule runs Karpenter's own scheduler for a cluster without nodes. It also counts the pods that got no node.
func (f fixture) schedule(t require.TestingT, pods ...*corev1.Pod) (plans []plan, left int) {
	ctx := options.ToContext(f.t.Context(), &options.Options{IgnoreDRARequests: true})
	nodes := state.NewCluster(clock.RealClock{}, f.kube, f.provider)
	provisioner := provisioning.NewProvisioner(f.kube, events.NewRecorder(&record.FakeRecorder{}), f.provider, nodes, clock.RealClock{}, nil, nil)
	scheduler, err := provisioner.NewScheduler(ctx, pods, nil, nil)
	require.NoError(t, err)
	results, err := scheduler.Solve(ctx, pods)
	require.NoError(t, err)
	nodeClass := f.nodeClass()
	for _, planned := range results.TruncateInstanceTypes(ctx, scheduling.MaxInstanceTypes).NewNodeClaims {
		claim := planned.ToNodeClaim()
		claim.UID = uuid.NewUUID()
		claim.Name = string(claim.UID)
		types, err := f.provider.candidates(ctx, f.provider.offers(nodeClass, claim.Labels), nodeClass, claim)
		require.NoError(t, err)
		require.NotEmpty(t, types, "a claim that cannot be launched would be made again and again")
		plans = append(plans, plan{planned, claim, types[0]})
	}
	return plans, len(results.PodErrors)
}

// machinesFor describes the machines that pods get, such as "2 on small-3c-5g", and then any pods that get none.
func (f fixture) machinesFor(pods ...*corev1.Pod) (machines []string) {
	plans, left := f.schedule(f.t, pods...)
	for _, p := range plans {
		machines = append(machines, fmt.Sprint(len(p.Pods), " on ", p.cut.Name))
	}
	if left > 0 {
		machines = append(machines, fmt.Sprint(left, " left"))
	}
	return machines
}

// launchFor makes the machine of one pod, and stores its claim as Karpenter would.
func (f fixture) launchFor(pod *corev1.Pod) *karpv1.NodeClaim {
	plans, _ := f.schedule(f.t, pod)
	require.Len(f.t, plans, 1)
	claim := plans[0].claim
	created, err := f.provider.Create(f.t.Context(), claim)
	require.NoError(f.t, err)
	maps.Copy(claim.Labels, created.Labels)
	claim.Status = created.Status
	require.NoError(f.t, f.kube.Create(f.t.Context(), claim))
	return claim
}
