package kubeview

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/resource"
)

// byNode is the index of pods by the name of their node.
const byNode = "node"

// unfinished selects the pods that run or may yet run.
var unfinished = fields.ParseSelectorOrDie("status.phase!=Succeeded,status.phase!=Failed")

// kind is what an informer needs to know of one kind of object.
type kind struct {
	// resource is the kind's name in RBAC.
	resource string
	example  runtime.Object
	fields   string
	indexers cache.Indexers
	list     cache.ListWithContextFunc
	watch    cache.WatchFuncWithContext
}

// listWatcher is the part of a typed client that an informer uses.
type listWatcher[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func newKind[List runtime.Object](resource string, example runtime.Object, client listWatcher[List]) kind {
	list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.List(ctx, options)
	}
	return kind{resource: resource, example: example, list: list, watch: client.Watch}
}

func nodeKind(client kubernetes.Interface) kind {
	return newKind("nodes", &corev1.Node{}, client.CoreV1().Nodes())
}

func budgetKind(client kubernetes.Interface) kind {
	return newKind("poddisruptionbudgets", &policyv1.PodDisruptionBudget{}, client.PolicyV1().PodDisruptionBudgets(""))
}

func podKind(client kubernetes.Interface) kind {
	pods := newKind("pods", &corev1.Pod{}, client.CoreV1().Pods(""))
	pods.fields = unfinished.String()
	pods.indexers = cache.Indexers{byNode: func(pod any) ([]string, error) {
		return []string{pod.(*corev1.Pod).Spec.NodeName}, nil
	}}
	return pods
}

// trim drops the bulky parts that no reader uses, before an object is stored.
func trim(object any) (any, error) {
	switch o := object.(type) {
	case *corev1.Node:
		o.ManagedFields = nil
		o.Status.Images = nil
	case *corev1.Pod:
		o.ManagedFields = nil
		if o.Spec.NodeName != "" {
			o.Spec = corev1.PodSpec{
				NodeName:                      o.Spec.NodeName,
				RestartPolicy:                 o.Spec.RestartPolicy,
				Containers:                    []corev1.Container{footprint(o)},
				Tolerations:                   o.Spec.Tolerations,
				TerminationGracePeriodSeconds: o.Spec.TerminationGracePeriodSeconds,
				Volumes:                       ClaimedVolumes(o),
			}
			o.Status = corev1.PodStatus{}
		}
	}
	return object, nil
}

// footprint is one container that takes as much of a node as the whole pod: its requests and its host ports.
func footprint(pod *corev1.Pod) (whole corev1.Container) {
	whole.Resources.Requests = resource.PodRequests(pod, resource.PodResourcesOptions{})
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			if port.HostPort != 0 {
				whole.Ports = append(whole.Ports, port)
			}
		}
	}
	return whole
}
