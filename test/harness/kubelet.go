package harness

import (
	"context"
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

// runKubelets is the only fake part of Kubernetes: it registers the cluster's machines,
// deletes their Nodes as Omni does, and starts and stops the pods bound to them.
func (k *Kube) runKubelets(omni *omnisim.Omni, cluster string) {
	ctx, cancel := context.WithCancel(context.Background())
	stop := omni.OnNode(func(event omnisim.NodeEvent) {
		switch node := nodeOf(event.Node); {
		case event.Node.Cluster != cluster:
		case event.Change == omnisim.Joined:
			assert.NoError(k.t, k.Client.Create(ctx, node))
		case event.Change == omnisim.Left:
			assert.NoError(k.t, client.IgnoreNotFound(k.Client.Delete(ctx, node)))
		}
	})
	var running sync.WaitGroup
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

// nodeOf shares no arithmetic with the adapters. Its memory follows two kernel logs
// of Talos: 85 MiB reserved of 2 GiB, and 466 MiB of 16 GiB.
func nodeOf(machine omnisim.Node) *corev1.Node {
	mebibytes := func(n int) resource.Quantity { return *resource.NewQuantity(int64(n)<<20, resource.BinarySI) }
	memory, disk := machine.MemoryMiB-85-(machine.MemoryMiB-2048)*381/14336, (machine.DiskGiB<<10)-2202-64
	capacity := corev1.ResourceList{
		"cpu": *resource.NewQuantity(int64(machine.CPUs), resource.DecimalSI), "pods": resource.MustParse("110"),
		"memory": mebibytes(memory), "ephemeral-storage": mebibytes(disk),
	}
	if gpus, err := strconv.Atoi(machine.MachineLabels["gpus"]); err == nil {
		capacity["nvidia.com/gpu"] = *resource.NewQuantity(int64(gpus), resource.DecimalSI)
	}
	allocatable := capacity.DeepCopy()
	allocatable["cpu"] = *resource.NewMilliQuantity(int64(machine.CPUs)*1000-50, resource.DecimalSI)
	allocatable["memory"], allocatable["ephemeral-storage"] = mebibytes(memory-484), mebibytes(disk*9/10-256)
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: machine.Name, Labels: map[string]string{
			corev1.LabelHostname: machine.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
		}},
		Spec: corev1.NodeSpec{ProviderID: machine.Kubelet.ProviderID},
		Status: corev1.NodeStatus{Capacity: capacity, Allocatable: allocatable, Conditions: []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastTransitionTime: metav1.Now()},
		}},
	}
	maps.Copy(node.Labels, machine.Kubelet.Labels)
	for _, taint := range machine.Kubelet.Taints {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
	}
	if machine.ControlPlane {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: "node-role.kubernetes.io/control-plane", Effect: corev1.TaintEffectNoSchedule})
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
