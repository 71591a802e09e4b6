package faults

import (
	"context"
	"fmt"
	"net/url"
	"syscall"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	return handle(a.kube)
}

// These clients answer the four lists that the fleet asks for. Any other call panics.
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

func (c nodeClient) List(ctx context.Context, _ metav1.ListOptions) (*corev1.NodeList, error) {
	list := &corev1.NodeList{}
	err := c.adapter.callKube(ctx, "nodes", func(k *kube) error {
		for _, name := range sortedKeys(k.nodes) {
			list.Items = append(list.Items, k.nodes[name].object())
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

func (c podClient) List(ctx context.Context, _ metav1.ListOptions) (*corev1.PodList, error) {
	list := &corev1.PodList{}
	err := c.adapter.callKube(ctx, "pods", func(k *kube) error {
		for _, name := range sortedKeys(k.nodes) {
			for i, p := range k.nodes[name].pods {
				list.Items = append(list.Items, p.object(name, i))
			}
		}
		return nil
	})
	return list, err
}

func (p pod) object(nodeName string, number int) corev1.Pod {
	var object corev1.Pod
	object.Name, object.Spec.NodeName = fmt.Sprint(nodeName, "-", number), nodeName
	switch p {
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
		if !k.budgetSpent {
			budget.Status.DisruptionsAllowed = 1
		}
		return nil
	})
	return &policyv1.PodDisruptionBudgetList{Items: []policyv1.PodDisruptionBudget{budget}}, err
}
