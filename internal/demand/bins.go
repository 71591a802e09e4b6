package demand

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/headroom-oracle/headroom/internal/kubeview"
)

// unnamed names a node that has not registered. No real one can have this name.
// With an empty name, a node would match every pod that asks for a node by name.
const unnamed = "new node"

// amounts has one figure for each of the resources that the bins count.
type amounts []int64

func (a amounts) take(size amounts, count int) {
	for i := range a {
		a[i] -= size[i] * int64(count)
	}
}

// times is how often a size fits.
func (a amounts) times(size amounts) int {
	most := int64(mostPods)
	for i, each := range size {
		if each > 0 {
			most = min(most, max(a[i], 0)/each)
		}
	}
	return int(most)
}

// bin is the room that one node has for waiting pods.
type bin struct {
	free  amounts
	ports []hostPort
	// most is kind.mostOn for each kind.
	most []int
}

// takes says whether the bin has room for a pod of the kind at that index.
func (b bin) takes(index int, k *kind) bool {
	return b.most[index] > 0 && b.free.times(k.size) > 0 && !overlap(k.Ports, b.ports)
}

// fill returns how many pods of each kind the bin would take. It changes nothing.
func (b bin) fill(kinds []*kind) []int {
	b.free, b.ports = slices.Clone(b.free), slices.Clone(b.ports)
	counts := make([]int, len(kinds))
	for i, k := range kinds {
		if k.left == 0 || !b.takes(i, k) {
			continue
		}
		counts[i] = min(k.left, b.most[i], b.free.times(k.size))
		if len(k.Ports) > 0 {
			counts[i], b.ports = 1, append(b.ports, k.Ports...)
		}
		b.free.take(k.size, counts[i])
	}
	return counts
}

// bins makes the bins of one cluster.
type bins struct {
	kinds []*kind
	// resources are the number of pods, which comes first, CPU, memory, and all else that some waiting pod requests.
	resources []corev1.ResourceName
	daemons   []*corev1.Pod
	running   map[string][]*corev1.Pod
}

// newBins also gives each kind its size.
func newBins(cluster Cluster, kinds []*kind) bins {
	b := bins{kinds: kinds, running: map[string][]*corev1.Pod{}}
	b.resources = []corev1.ResourceName{corev1.ResourcePods, corev1.ResourceCPU, corev1.ResourceMemory}
	for _, k := range kinds {
		for name := range k.Requests {
			if !slices.Contains(b.resources, name) {
				b.resources = append(b.resources, name)
			}
		}
	}
	for _, k := range kinds {
		k.size = b.sizeOf(k.pod)
	}
	for _, template := range cluster.Daemons {
		b.daemons = append(b.daemons, daemonPod(template))
	}
	for _, pod := range cluster.Running {
		b.running[pod.Spec.NodeName] = append(b.running[pod.Spec.NodeName], pod)
	}
	return b
}

func (b bins) amountsOf(list corev1.ResourceList) amounts {
	a := make(amounts, len(b.resources))
	for i, name := range b.resources {
		quantity := list[name]
		if a[i] = quantity.Value(); name == corev1.ResourceCPU {
			a[i] = quantity.MilliValue()
		}
	}
	return a
}

// listOf is the reverse of amountsOf.
func (b bins) listOf(a amounts) corev1.ResourceList {
	list := corev1.ResourceList{}
	for i, name := range b.resources {
		if list[name] = *resource.NewQuantity(a[i], resource.BinarySI); name == corev1.ResourceCPU {
			list[name] = *resource.NewMilliQuantity(a[i], resource.DecimalSI)
		}
	}
	return list
}

func (b bins) sizeOf(pod *corev1.Pod) amounts {
	size := b.amountsOf(requestsOf(pod))
	size[0] = 1
	return size
}

// existing is the bin of a Node that has arrived.
func (b bins) existing(node *corev1.Node) bin {
	if node.Spec.Unschedulable || !kubeview.IsReady(node) {
		return bin{most: make([]int, len(b.kinds))}
	}
	return b.binOf(node, b.running[node.Name])
}

// predicted is the bin of a node whose DaemonSets may not have started yet.
func (b bins) predicted(template *corev1.Node) bin {
	node := *template
	node.Name = cmp.Or(node.Name, unnamed)
	pods := slices.DeleteFunc(slices.Clone(b.running[node.Name]), kubeview.IsDaemon)
	for _, daemon := range b.daemons {
		if mayRunOn(&node, daemon, nodeaffinity.GetRequiredNodeAffinity(daemon)) {
			pods = append(pods, daemon)
		}
	}
	return b.binOf(&node, pods)
}

func (b bins) binOf(node *corev1.Node, pods []*corev1.Pod) bin {
	room := bin{free: b.amountsOf(node.Status.Allocatable)}
	for _, pod := range pods {
		room.free.take(b.sizeOf(pod), 1)
		room.ports = append(room.ports, hostPortsOf(pod)...)
	}
	for _, k := range b.kinds {
		room.most = append(room.most, k.mostOn(node))
	}
	return room
}
