package faults

import (
	"context"
	"math"
	"net/url"
	"syscall"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	policyclient "k8s.io/client-go/kubernetes/typed/policy/v1"
)

// errKubeAway is what client-go returns when the API server does not answer.
var errKubeAway = &url.Error{Op: "Get", URL: "https://kubernetes", Err: syscall.ECONNREFUSED}

var budgetedLabels = map[string]string{"app": "database"}

// callKube is one request of the adapter to the Kubernetes that its kubeconfig leads to.
func (a *adapter) callKube(ctx context.Context, about string, handle func(*kube) error) error {
	if err := a.reach(ctx, about, &a.kubeGap, errKubeAway); err != nil {
		return err
	}
	a.world.mu.Lock()
	defer a.world.mu.Unlock()
	a.kube.endEvictedPods()
	return handle(a.kube)
}

// These clients answer the calls that an adapter makes. Any other call panics.
// They give it no right to watch, so each of its reads is a call.
type (
	kubeClient struct {
		kubernetes.Interface
		adapter *adapter
	}
	coreClient struct {
		coreclient.CoreV1Interface
		adapter *adapter
	}
	policyClient struct {
		policyclient.PolicyV1Interface
		adapter *adapter
	}
	coordinationClient struct {
		coordinationclient.CoordinationV1Interface
		adapter *adapter
	}
	leaseClient struct {
		coordinationclient.LeaseInterface
		adapter *adapter
	}
	nodeClient struct {
		coreclient.NodeInterface
		adapter *adapter
	}
	podClient struct {
		coreclient.PodInterface
		adapter *adapter
	}
	eventClient  struct{ coreclient.EventInterface }
	budgetClient struct {
		policyclient.PodDisruptionBudgetInterface
		adapter *adapter
	}
)

func (c kubeClient) CoreV1() coreclient.CoreV1Interface { return coreClient{adapter: c.adapter} }

func (c kubeClient) PolicyV1() policyclient.PolicyV1Interface {
	return policyClient{adapter: c.adapter}
}

func (c coreClient) Nodes() coreclient.NodeInterface { return nodeClient{adapter: c.adapter} }

func (c coreClient) Pods(string) coreclient.PodInterface { return podClient{adapter: c.adapter} }

func (coreClient) Events(string) coreclient.EventInterface { return eventClient{} }

// Create fails, which no drain may mind.
func (eventClient) Create(context.Context, *corev1.Event, metav1.CreateOptions) (*corev1.Event, error) {
	return nil, errKubeAway
}

func (c policyClient) PodDisruptionBudgets(string) policyclient.PodDisruptionBudgetInterface {
	return budgetClient{adapter: c.adapter}
}

func (c kubeClient) CoordinationV1() coordinationclient.CoordinationV1Interface {
	return coordinationClient{adapter: c.adapter}
}

func (c coordinationClient) Leases(string) coordinationclient.LeaseInterface {
	return leaseClient{adapter: c.adapter}
}

func (c leaseClient) List(ctx context.Context, _ metav1.ListOptions) (*coordinationv1.LeaseList, error) {
	list := &coordinationv1.LeaseList{}
	err := c.adapter.callKube(ctx, "leases", func(k *kube) error {
		if k.leasesForbidden {
			return apierrors.NewForbidden(coordinationv1.Resource("leases"), "", nil)
		}
		for _, name := range sortedKeys(k.nodes) {
			var lease coordinationv1.Lease
			lease.Name, lease.Spec.RenewTime = name, &metav1.MicroTime{Time: k.backedUp}
			if k.backedUp.IsZero() && k.nodes[name].ready {
				lease.Spec.RenewTime.Time = time.Now()
			}
			list.Items = append(list.Items, lease)
		}
		return nil
	})
	return list, err
}

var errNoWatch = apierrors.NewForbidden(corev1.Resource("any"), "", nil)

func (nodeClient) Watch(context.Context, metav1.ListOptions) (watch.Interface, error) {
	return nil, errNoWatch
}

func (podClient) Watch(context.Context, metav1.ListOptions) (watch.Interface, error) {
	return nil, errNoWatch
}

func (budgetClient) Watch(context.Context, metav1.ListOptions) (watch.Interface, error) {
	return nil, errNoWatch
}

func (c nodeClient) Get(ctx context.Context, name string, _ metav1.GetOptions) (*corev1.Node, error) {
	var object corev1.Node
	return &object, c.adapter.callKube(ctx, name, func(k *kube) error {
		if k.nodes[name] == nil {
			return apierrors.NewNotFound(corev1.Resource("nodes"), name)
		}
		object = k.nodes[name].object()
		return nil
	})
}

func (c nodeClient) List(ctx context.Context, options metav1.ListOptions) (*corev1.NodeList, error) {
	list := &corev1.NodeList{}
	err := c.adapter.callKube(ctx, "nodes"+options.String(), func(k *kube) error {
		for _, name := range sortedKeys(k.nodes) {
			object := k.nodes[name].object()
			if _, labelled := object.Labels[options.LabelSelector]; labelled || options.LabelSelector == "" {
				list.Items = append(list.Items, object)
			}
		}
		return nil
	})
	return list, err
}

func (n *node) object() corev1.Node {
	var object corev1.Node
	object.Name, object.Status.NodeInfo.SystemUUID = n.name, n.uuid
	object.Spec = corev1.NodeSpec{ProviderID: n.providerID, Unschedulable: n.cordoned}
	object.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
	if n.ready {
		object.Status.Conditions[0].Status = corev1.ConditionTrue
	}
	if n.cordoned {
		object.Labels = map[string]string{"headroom.dev/draining": "true"}
	}
	if n.controlPlane {
		object.Labels = map[string]string{"node-role.kubernetes.io/control-plane": ""}
	}
	return object
}

func (c podClient) List(ctx context.Context, options metav1.ListOptions) (*corev1.PodList, error) {
	list := &corev1.PodList{}
	selector := fields.ParseSelectorOrDie(options.FieldSelector)
	err := c.adapter.callKube(ctx, "pods"+options.String(), func(k *kube) error {
		for _, name := range sortedKeys(k.nodes) {
			if !selector.Matches(fields.Set{"spec.nodeName": name}) {
				continue
			}
			for _, p := range k.nodes[name].pods {
				list.Items = append(list.Items, p.object(name))
			}
		}
		return nil
	})
	return list, err
}

func (p pod) object(nodeName string) corev1.Pod {
	var object corev1.Pod
	object.Name, object.UID, object.Spec.NodeName = p.name, types.UID(p.name), nodeName
	if !p.ends.IsZero() {
		object.DeletionTimestamp = &metav1.Time{Time: p.ends}
	}
	switch p.kind {
	case budgetedPod:
		object.Labels = budgetedLabels
	case markedPod:
		object.Annotations = map[string]string{"karpenter.sh/do-not-disrupt": "true"}
	}
	return object
}

func (c budgetClient) List(ctx context.Context, _ metav1.ListOptions) (*policyv1.PodDisruptionBudgetList, error) {
	var budget policyv1.PodDisruptionBudget
	budget.Name, budget.UID = "database", "database"
	budget.Spec.Selector = &metav1.LabelSelector{MatchLabels: budgetedLabels}
	err := c.adapter.callKube(ctx, "budgets", func(k *kube) error {
		if k.budgetSpent {
			k.showSpentBudget()
		} else {
			// A budget that is not spent refuses no eviction here.
			budget.Status.DisruptionsAllowed = math.MaxInt32
		}
		return nil
	})
	return &policyv1.PodDisruptionBudgetList{Items: []policyv1.PodDisruptionBudget{budget}}, err
}
