package observer

import (
	"context"
	"slices"
	"sync"

	"github.com/awslabs/operatorpkg/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/karpenter/pkg/apis"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
)

// view shows the cluster as Karpenter's scheduler needs it, although no controller may ever have written to it.
type view struct {
	client.Client

	mu sync.Mutex
	// statuses holds what would have been written to each OmniNodeClass.
	statuses map[string]*v1alpha1.Status
}

// NewView returns a client that differs from kube in three ways:
//
//   - The status of an OmniNodeClass is patched in memory, and Get returns it from there.
//   - A listed NodePool has the conditions that Karpenter's controllers would give it.
//   - A NodeClaim without a machine is hidden. The scheduler would wait until it has one, which may be never.
func NewView(kube client.Client) client.Client {
	return &view{Client: kube, statuses: map[string]*v1alpha1.Status{}}
}

func (v *view) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if err := v.Client.Get(ctx, key, object, options...); err != nil {
		return err
	}
	switch object := object.(type) {
	case *v1alpha1.OmniNodeClass:
		v.mu.Lock()
		defer v.mu.Unlock()
		if remembered := v.statuses[object.Name]; remembered != nil {
			object.Status = *remembered.DeepCopy()
		}
	case *karpv1.NodeClaim:
		if hasNoMachine(*object) {
			return apierrors.NewNotFound(schema.GroupResource{Group: apis.Group, Resource: "nodeclaims"}, key.Name)
		}
	}
	return nil
}

func (v *view) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if err := v.Client.List(ctx, list, options...); err != nil {
		return err
	}
	switch list := list.(type) {
	case *karpv1.NodeClaimList:
		list.Items = slices.DeleteFunc(list.Items, hasNoMachine)
	case *karpv1.NodePoolList:
		for i := range list.Items {
			// The caller may have asked to share the cache's own objects.
			pool := list.Items[i].DeepCopy()
			v.setConditions(ctx, pool)
			list.Items[i] = *pool
		}
	}
	return nil
}

func hasNoMachine(claim karpv1.NodeClaim) bool { return claim.Status.ProviderID == "" }

func (v *view) setConditions(ctx context.Context, pool *karpv1.NodePool) {
	conditions := pool.StatusConditions()
	if err := pool.RuntimeValidate(ctx); err != nil {
		conditions.SetFalse(karpv1.ConditionTypeValidationSucceeded, "NodePoolValidationFailed", err.Error())
	} else {
		conditions.SetTrue(karpv1.ConditionTypeValidationSucceeded)
	}

	var nodeClass v1alpha1.OmniNodeClass
	if err := v.Get(ctx, client.ObjectKey{Name: pool.Spec.Template.Spec.NodeClassRef.Name}, &nodeClass); err != nil {
		conditions.SetFalse(karpv1.ConditionTypeNodeClassReady, "NodeClassNotFound", err.Error())
	} else if ready := nodeClass.StatusConditions().Get(status.ConditionReady); !ready.IsTrue() {
		conditions.SetFalse(karpv1.ConditionTypeNodeClassReady, "NodeClassNotReady", "OmniNodeClass "+nodeClass.Name+" offers no instance types")
	} else {
		conditions.SetTrue(karpv1.ConditionTypeNodeClassReady)
	}
}

func (v *view) Status() client.SubResourceWriter { return statusWriter{v.Client.Status(), v} }

// statusWriter keeps the status of an OmniNodeClass in the view.
type statusWriter struct {
	client.SubResourceWriter
	view *view
}

func (w statusWriter) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.SubResourcePatchOption) error {
	nodeClass, isNodeClass := object.(*v1alpha1.OmniNodeClass)
	if !isNodeClass {
		return w.SubResourceWriter.Patch(ctx, object, patch, options...)
	}
	w.view.mu.Lock()
	defer w.view.mu.Unlock()
	w.view.statuses[nodeClass.Name] = nodeClass.Status.DeepCopy()
	return nil
}
