package harness

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	coordinationv1 "k8s.io/client-go/applyconfigurations/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/sim/talossim"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

const (
	// These two are the kubelet's defaults for its Lease.
	leaseSeconds  = 40
	leaseInterval = 10 * time.Second

	podSyncInterval = 250 * time.Millisecond
)

// kubelets are the only fake part of Kubernetes. They register a cluster's machines, renew their Leases,
// delete their Nodes as Omni does, and start and stop the pods bound to them.
// Like a real kubelet each registers once, so a Node that is deleted stays deleted.
type kubelets struct {
	kube    *Kube
	site    *Site
	running sync.WaitGroup

	mu sync.Mutex
	// stopRenewing ends the renewals of each Node's Lease.
	stopRenewing map[string]context.CancelFunc
	// left holds the Nodes that are deleted because their machine has left.
	left map[string]bool
}

// runKubelets makes the cluster's machines join this Kubernetes, from now until the test ends.
func (k *Kube) runKubelets(site *Site, cluster string) {
	omni := site.Omni
	ctx, cancel := context.WithCancel(context.Background())
	all := &kubelets{kube: k, site: site, stopRenewing: map[string]context.CancelFunc{}, left: map[string]bool{}}
	unsubscribe := omni.OnNode(func(event omnisim.NodeEvent) {
		switch machine := event.Node; {
		case machine.Cluster != cluster, machine.Kubelet.Failure != "":
		case event.Change == omnisim.Joined:
			assert.NoError(k.t, all.join(ctx, machine))
		case event.Change == omnisim.Left:
			assert.NoError(k.t, all.leave(ctx, machine))
		}
	})
	// A watch from no version needs a feature that not every etcd has.
	present, err := k.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	require.NoError(k.t, err)
	nodes, err := k.CoreV1().Nodes().Watch(ctx, metav1.ListOptions{ResourceVersion: present.ResourceVersion})
	require.NoError(k.t, err)
	all.running.Go(func() { all.reportLostNodes(nodes, omni) })
	all.running.Go(func() {
		for sleep.For(ctx, podSyncInterval) {
			k.syncPods(ctx)
		}
	})
	k.t.Cleanup(func() {
		unsubscribe()
		cancel()
		all.running.Wait()
	})
}

// reportLostNodes tells Omni of each Node that is deleted under a running machine.
// Talos watches its own Node, and is not ready without it.
func (all *kubelets) reportLostNodes(nodes watch.Interface, omni *omnisim.Omni) {
	for event := range nodes.ResultChan() {
		node, isNode := event.Object.(*corev1.Node)
		if !isNode || event.Type != watch.Deleted {
			continue
		}
		all.mu.Lock()
		hasLeft := all.left[node.Name]
		delete(all.left, node.Name)
		all.mu.Unlock()
		if !hasLeft {
			_ = omni.LoseNode(node.Status.NodeInfo.SystemUUID) // The machine may be gone.
		}
	}
}

// join registers the Node with the node's own identity, and then sends Talos's labels and taints in one update.
// On a worker Talos uses that identity too, so the API server decides what arrives.
func (all *kubelets) join(ctx context.Context, machine omnisim.Node) error {
	k := all.kube
	config := rest.CopyConfig(k.env.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: "system:node:" + machine.Name, Groups: []string{"system:nodes"}}
	sender, err := client.New(config, client.Options{Mapper: k.Client.RESTMapper()})
	if err != nil {
		return err
	}
	node := nodeOf(machine)
	if gpus := all.site.gpusOf(machine); gpus > 0 {
		count := *resource.NewQuantity(int64(gpus), resource.DecimalSI)
		node.Status.Capacity["nvidia.com/gpu"], node.Status.Allocatable["nvidia.com/gpu"] = count, count
	}
	if err := sender.Create(ctx, node); err != nil {
		return err
	}
	if err := all.keepLease(ctx, sender, machine.Name); err != nil {
		return err
	}
	if machine.ControlPlane {
		sender = k.Client
	}
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := sender.Get(ctx, client.ObjectKeyFromObject(node), node); err != nil {
			return err
		}
		updated := talossim.Metadata{Labels: node.Labels, Taints: node.Spec.Taints}.With(machine.Kubelet.Requested)
		node.Labels, node.Spec.Taints = updated.Labels, updated.Taints
		return sender.Update(ctx, node)
	})
	if apierrors.IsForbidden(err) {
		k.t.Logf("Talos's update was refused: %v", err)
		return nil
	}
	return client.IgnoreNotFound(err)
}

// keepLease writes a Node's Lease, and then renews it until its machine leaves.
func (all *kubelets) keepLease(ctx context.Context, kubelet client.Client, nodeName string) error {
	ctx, stop := context.WithCancel(ctx)
	all.mu.Lock()
	all.stopRenewing[nodeName] = stop
	all.mu.Unlock()
	renew := func() error {
		spec := coordinationv1.LeaseSpec().WithHolderIdentity(nodeName).WithLeaseDurationSeconds(leaseSeconds).WithRenewTime(metav1.NowMicro())
		return kubelet.Apply(ctx, coordinationv1.Lease(nodeName, corev1.NamespaceNodeLease).WithSpec(spec), client.FieldOwner("kubelet"))
	}
	all.running.Go(func() {
		for sleep.For(ctx, leaseInterval) {
			_ = renew() // The next renewal tries again.
		}
	})
	return renew()
}

func (all *kubelets) leave(ctx context.Context, machine omnisim.Node) error {
	all.mu.Lock()
	all.left[machine.Name] = true
	if stop := all.stopRenewing[machine.Name]; stop != nil {
		stop()
	}
	all.mu.Unlock()
	return client.IgnoreNotFound(all.kube.Client.Delete(ctx, nodeOf(machine)))
}

// gpusOf is what a device plugin would find: the PCI devices of a VM on Proxmox, or what a ready-made machine's label says.
func (s *Site) gpusOf(machine omnisim.Node) int {
	if s.Proxmox != nil {
		for _, vm := range s.Proxmox.Cluster.Guests() {
			if vm.Name == machine.Request {
				return len(vm.Devices)
			}
		}
	}
	gpus, _ := strconv.Atoi(machine.MachineLabels["gpus"])
	return gpus
}

// nodeOf is the Node that a machine's kubelet registers.
func nodeOf(machine omnisim.Node) *corev1.Node {
	kubelet := machine.Kubelet
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: machine.Name, Labels: map[string]string{
			corev1.LabelHostname: machine.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
		}},
		Spec: corev1.NodeSpec{ProviderID: kubelet.ProviderID, Taints: slices.Clone(kubelet.Registered.Taints)},
		Status: corev1.NodeStatus{
			Capacity:    kubelet.Capacity.DeepCopy(),
			Allocatable: kubelet.Allocatable.DeepCopy(),
			NodeInfo:    corev1.NodeSystemInfo{SystemUUID: machine.UUID},
			Conditions: []corev1.NodeCondition{
				{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastTransitionTime: metav1.Now()},
			},
		},
	}
	maps.Copy(node.Labels, kubelet.Registered.Labels)
	return node
}

// syncPods ignores errors, since the next round tries again.
func (k *Kube) syncPods(ctx context.Context) {
	pods, err := k.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName!="})
	if err != nil {
		return
	}
	for _, pod := range pods.Items {
		switch {
		case pod.DeletionTimestamp != nil:
			_ = k.Client.Delete(ctx, &pod, client.GracePeriodSeconds(0))
		case pod.Status.Phase == corev1.PodPending:
			pod.Status.Phase = corev1.PodRunning
			pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue})
			_ = k.Client.Status().Update(ctx, &pod)
		}
	}
}
