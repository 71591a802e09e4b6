package fleettest

import (
	"fmt"
	"slices"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	clienttesting "k8s.io/client-go/testing"
)

// AddPod puts a pod on a node. It may be called during an eviction.
func (s *Site) AddPod(name, nodeName string, annotations map[string]string) {
	assert.NoError(s.t, s.Kube.Tracker().Add(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: metav1.NamespaceDefault, UID: uuid.NewUUID(), Annotations: annotations},
		Spec:       corev1.PodSpec{NodeName: nodeName},
	}))
}

// AddSizedPod puts a pod on a node, and waits until the fleet sees it. It may select labels of its node.
func (s *Site) AddSizedPod(name, nodeName, memory string, selector map[string]string) {
	s.t.Helper()
	requests := corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(memory)}
	require.NoError(s.t, s.Kube.Tracker().Add(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: metav1.NamespaceDefault, UID: uuid.NewUUID()},
		Spec: corev1.PodSpec{
			NodeName: nodeName, NodeSelector: selector, Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}},
		},
	}))
	s.Await(func(c *assert.CollectT) {
		pods, err := s.Cluster.Kube.PodsOn(s.t.Context(), nodeName)
		require.NoError(c, err)
		assert.True(c, slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Name == name }))
	})
}

// SetCapacity gives a Node its size. It offers none of that to further pods.
func (s *Site) SetCapacity(nodeName string, cpus, memoryGiB int) {
	s.t.Helper()
	patch := fmt.Appendf(nil, `{"status": {"capacity": {"cpu": "%d", "memory": "%dGi", "ephemeral-storage": "%dGi"}}}`, cpus, memoryGiB, diskGiB)
	_, err := s.Kube.CoreV1().Nodes().Patch(s.t.Context(), nodeName, types.MergePatchType, patch, metav1.PatchOptions{})
	require.NoError(s.t, err)
}

// listPodsByNode obeys a selector on the node's name, which the fake client would ignore.
func (s *Site) listPodsByNode(action clienttesting.Action) (bool, runtime.Object, error) {
	nodeName, isByNode := action.(clienttesting.ListAction).GetListRestrictions().Fields.RequiresExactMatch("spec.nodeName")
	if !isByNode {
		return false, nil, nil
	}
	object, err := s.Kube.Tracker().List(action.GetResource(), corev1.SchemeGroupVersion.WithKind("Pod"), action.GetNamespace())
	if err != nil {
		return true, nil, err
	}
	list := object.(*corev1.PodList)
	list.Items = slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.Spec.NodeName != nodeName })
	return true, list, nil
}

// OnEviction serves the eviction API. A pod is deleted at once, unless decide returns an error. A dry run always succeeds.
// The fake client is locked meanwhile, so decide may use only its Tracker.
func (s *Site) OnEviction(decide func(pod string) error) {
	s.Kube.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		eviction, isEviction := action.(clienttesting.CreateAction).GetObject().(*policyv1.Eviction)
		if !isEviction {
			return false, nil, nil
		}
		if len(eviction.DeleteOptions.DryRun) > 0 {
			return true, nil, nil
		}
		if err := decide(eviction.Name); err != nil {
			return true, nil, err
		}
		return true, nil, s.Kube.Tracker().Delete(action.GetResource(), eviction.Namespace, eviction.Name)
	})
}
