package demand

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/headroom-oracle/headroom/internal/kubeview"
)

// IsUnschedulable says whether the scheduler has tried a pod, and found no node for it.
func IsUnschedulable(pod *corev1.Pod) bool { return schedulersVerdict(pod) != nil }

func schedulersVerdict(pod *corev1.Pod) *corev1.PodCondition {
	for i, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

// IsWaiting says whether a pod is one that an autoscaler would add a node for.
func IsWaiting(pod *corev1.Pod) bool {
	hasNode := pod.Spec.NodeName != "" || pod.Status.NominatedNodeName != ""
	heldBack := len(pod.Spec.SchedulingGates) > 0 || pod.DeletionTimestamp != nil
	// A node template does not say which devices a node would offer to such claims.
	claimsDevices := len(pod.Spec.ResourceClaims) > 0
	return IsUnschedulable(pod) && !hasNode && !heldBack && !claimsDevices && !kubeview.GoesWithItsNode(pod)
}

// WouldHold says whether a pod could run on a node that had no other pods.
func WouldHold(node *corev1.Node, pod *corev1.Pod) bool {
	return covers(node.Status.Allocatable, requestsOf(pod)) && mayRunOn(node, pod, nodeaffinity.GetRequiredNodeAffinity(pod))
}

// Outgrows returns a pod's requests if it could run on a node but for the CPU or memory that it asks for.
func Outgrows(node *corev1.Node, pod *corev1.Pod) (requests corev1.ResourceList, outgrows bool) {
	requests = requestsOf(pod)
	others := maps.Clone(requests)
	delete(others, corev1.ResourceCPU)
	delete(others, corev1.ResourceMemory)
	allocatable := node.Status.Allocatable
	return requests, !covers(allocatable, requests) && covers(allocatable, others) && mayRunOn(node, pod, nodeaffinity.GetRequiredNodeAffinity(pod))
}

// Alone is a machine for one pod and nothing else.
func Alone(pod *corev1.Pod) Machine {
	return Machine{Requests: requestsOf(pod), Pods: []*corev1.Pod{pod}}
}

func requestsOf(pod *corev1.Pod) corev1.ResourceList {
	return resource.PodRequests(pod, resource.PodResourcesOptions{})
}

func covers(allocatable, requests corev1.ResourceList) bool {
	for name, wanted := range requests {
		if wanted.Cmp(allocatable[name]) > 0 {
			return false
		}
	}
	return true
}

// mayRunOn judges by the node's labels and taints. affinity is the pod's own, which is costly to parse.
func mayRunOn(node *corev1.Node, pod *corev1.Pod, affinity nodeaffinity.RequiredNodeAffinity) bool {
	matches, _ := affinity.Match(node)
	_, repelled := scheduling.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, pod.Spec.Tolerations,
		func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }, false)
	return matches && !repelled
}

// hostPort is a port that only one pod of a node can have.
type hostPort struct {
	Protocol corev1.Protocol
	Number   int32
}

func hostPortsOf(pod *corev1.Pod) (ports []hostPort) {
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			if port.HostPort != 0 {
				ports = append(ports, hostPort{port.Protocol, port.HostPort})
			}
		}
	}
	return ports
}

func overlap(a, b []hostPort) bool {
	return slices.ContainsFunc(a, func(port hostPort) bool { return slices.Contains(b, port) })
}

// daemonPod is the pod that a DaemonSet would make, with the defaults that the API server gives only to pods.
func daemonPod(template corev1.PodTemplateSpec) *corev1.Pod {
	pod := &corev1.Pod{Spec: *template.Spec.DeepCopy()}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			fillDefaults(&containers[i], pod.Spec.HostNetwork)
		}
	}
	return pod
}

// fillDefaults lets a limit stand in for a missing request. On the host's network, every port is a host port.
func fillDefaults(container *corev1.Container, hostNetwork bool) {
	requests := corev1.ResourceList{}
	maps.Copy(requests, container.Resources.Limits)
	maps.Copy(requests, container.Resources.Requests)
	container.Resources.Requests = requests
	if hostNetwork {
		for i := range container.Ports {
			container.Ports[i].HostPort = container.Ports[i].ContainerPort
		}
	}
}
