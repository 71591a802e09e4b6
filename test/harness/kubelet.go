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
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/sim/talossim"
)

// runKubelets is the only fake part of Kubernetes: it registers the cluster's machines,
// deletes their Nodes as Omni does, and starts and stops the pods bound to them.
// Like a real kubelet it registers once, so a Node that is deleted stays deleted.
func (k *Kube) runKubelets(omni *omnisim.Omni, cluster string) {
	ctx, cancel := context.WithCancel(context.Background())
	// left holds the Nodes that are deleted because their machine has left.
	var left sync.Map
	stop := omni.OnNode(func(event omnisim.NodeEvent) {
		switch machine := event.Node; {
		case machine.Cluster != cluster, machine.Kubelet.Failure != "":
		case event.Change == omnisim.Joined:
			assert.NoError(k.t, k.join(ctx, machine))
		case event.Change == omnisim.Left:
			left.Store(machine.Name, true)
			assert.NoError(k.t, client.IgnoreNotFound(k.Client.Delete(ctx, nodeOf(machine))))
		}
	})
	// A watch from no version needs a feature that not every etcd has.
	present, err := k.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	require.NoError(k.t, err)
	nodes, err := k.CoreV1().Nodes().Watch(ctx, metav1.ListOptions{ResourceVersion: present.ResourceVersion})
	require.NoError(k.t, err)
	var running sync.WaitGroup
	running.Go(func() {
		// Talos watches its own Node, and is not ready without it.
		for event := range nodes.ResultChan() {
			if node, ok := event.Object.(*corev1.Node); ok && event.Type == watch.Deleted {
				if _, hasLeft := left.LoadAndDelete(node.Name); !hasLeft {
					_ = omni.LoseNode(node.Status.NodeInfo.SystemUUID) // The machine may be gone.
				}
			}
		}
	})
	running.Go(func() {
		for ctx.Err() == nil {
			k.syncPods(ctx)
			time.Sleep(250 * time.Millisecond)
		}
	})
	k.t.Cleanup(func() {
		stop()
		cancel()
		running.Wait()
	})
}

// join registers the Node with the node's own identity, and then sends Talos's labels and taints in one update.
// On a worker Talos uses that identity too, so the API server decides what arrives.
func (k *Kube) join(ctx context.Context, machine omnisim.Node) error {
	config := rest.CopyConfig(k.env.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: "system:node:" + machine.Name, Groups: []string{"system:nodes"}}
	sender, err := client.New(config, client.Options{Mapper: k.Client.RESTMapper()})
	if err != nil {
		return err
	}
	node := nodeOf(machine)
	if err := sender.Create(ctx, node); err != nil {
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
	if gpus, err := strconv.Atoi(machine.MachineLabels["gpus"]); err == nil {
		count := *resource.NewQuantity(int64(gpus), resource.DecimalSI)
		node.Status.Capacity["nvidia.com/gpu"], node.Status.Allocatable["nvidia.com/gpu"] = count, count
	}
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
