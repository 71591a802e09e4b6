package demand

import (
	"cmp"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/headroom-oracle/headroom/internal/talosnode"
)

// leastPrice gives some worth to a pod that requests nothing.
const leastPrice = 1e-5

// kind is the waiting pods that ask the same of a node. The first of them stands for all.
type kind struct {
	needs
	pod        *corev1.Pod
	affinity   nodeaffinity.RequiredNodeAffinity
	neighbours neighbours
	price      float64
	// size is the Requests in the units of the bins.
	size amounts
	// left counts the pods that have no place yet.
	left int
}

// needs is all that decides where a pod can run. Its JSON tells one kind from another.
type needs struct {
	Namespace    string
	Requests     corev1.ResourceList
	Ports        []hostPort
	NodeSelector map[string]string
	Affinity     *corev1.Affinity
	Tolerations  []corev1.Toleration
	Spread       []corev1.TopologySpreadConstraint
	Volumes      []*corev1.NodeSelector
}

// kindsOf sorts the waiting pods into kinds, largest first. It leaves out those whose volumes no node can mount.
func kindsOf(cluster Cluster) (kinds []*kind) {
	byNeeds := map[string]*kind{}
	for _, pod := range cluster.Waiting[:min(len(cluster.Waiting), mostPods)] {
		volumes, mountable := cluster.Storage.placesFor(pod)
		if !mountable {
			continue
		}
		n := needs{
			Namespace: pod.Namespace, Requests: requestsOf(pod), Ports: hostPortsOf(pod), NodeSelector: pod.Spec.NodeSelector,
			Affinity: pod.Spec.Affinity, Tolerations: pod.Spec.Tolerations, Spread: pod.Spec.TopologySpreadConstraints, Volumes: volumes,
		}
		key, _ := json.Marshal(n) // Kubernetes's own types can always be encoded.
		if k, known := byNeeds[string(key)]; known {
			k.left++
		} else if len(kinds) < mostKinds {
			k = newKind(pod, n, cluster)
			byNeeds[string(key)], kinds = k, append(kinds, k)
		}
	}
	for _, k := range kinds {
		k.left = min(k.left, k.neighbours.mostAtOnce())
	}
	slices.SortStableFunc(kinds, func(a, b *kind) int { return cmp.Compare(b.price, a.price) })
	return kinds
}

func newKind(pod *corev1.Pod, n needs, cluster Cluster) *kind {
	return &kind{
		needs:      n,
		pod:        pod,
		affinity:   nodeaffinity.GetRequiredNodeAffinity(pod),
		neighbours: neighboursOf(pod, cluster),
		price:      max(talosnode.PodPrice(n.Requests), leastPrice),
		left:       1,
	}
}

// mostOn is how many of the pods a node may have, however large it is.
func (k *kind) mostOn(node *corev1.Node) int {
	outOfReach := slices.ContainsFunc(k.Volumes, func(place *corev1.NodeSelector) bool {
		matches, _ := scheduling.MatchNodeSelectorTerms(node, place)
		return !matches
	})
	if outOfReach || !covers(node.Status.Allocatable, k.Requests) || !mayRunOn(node, k.pod, k.affinity) {
		return 0
	}
	return k.neighbours.mostOn(node)
}
