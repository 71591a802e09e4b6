package catalog

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/adapter"
)

const (
	// recheck is how soon a change in Omni reaches the status. The check reads only memory.
	recheck      = 2 * time.Second
	mostProblems = 5
)

// StatusController writes each node class's instance types and conditions, and logs its problems.
type StatusController struct {
	Kube    client.Client
	Cluster *adapter.Cluster
	Log     *slog.Logger
	// Signature, if set, is added to the reason of the condition InstanceTypesOffered.
	Signature string

	// logged holds the problems that each node class had when it was last resolved. Reconcile never runs twice at once.
	logged map[string][]string
}

// Register implements Karpenter's controller interface.
func (c *StatusController) Register(_ context.Context, m manager.Manager) error {
	// A change of the status alone starts no round, or two adapters that disagree would answer each other without a pause.
	specChanged := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	return ctrl.NewControllerManagedBy(m).
		Named("omninodeclass.status").
		For(&v1alpha1.OmniNodeClass{}, specChanged).
		Complete(reconcile.AsReconciler(c.Kube, c))
}

// Reconcile leaves the instance types and Ready as they are while Omni is away, or this Kubernetes
// is not known to be the adapter's cluster: it may belong to another adapter, which relies on them.
func (c *StatusController) Reconcile(ctx context.Context, nodeClass *v1alpha1.OmniNodeClass) (reconcile.Result, error) {
	stored := nodeClass.DeepCopy()
	if err := c.Cluster.Fleet().Current(); err != nil {
		nodeClass.StatusConditions().SetUnknownWithReason(v1alpha1.ConditionValid, "OmniUnreachable", err.Error())
	} else if err := c.Cluster.Current(); err != nil {
		nodeClass.StatusConditions().SetUnknownWithReason(v1alpha1.ConditionValid, "ClusterNotConfirmed", err.Error())
	} else {
		c.workOutStatus(ctx, nodeClass)
	}
	if !equality.Semantic.DeepEqual(stored.Status, nodeClass.Status) {
		err := c.Kube.Status().Patch(ctx, nodeClass, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{}))
		if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			return reconcile.Result{}, err
		}
	}
	return reconcile.Result{RequeueAfter: recheck}, nil
}

// workOutStatus needs a current view of Omni.
func (c *StatusController) workOutStatus(ctx context.Context, nodeClass *v1alpha1.OmniNodeClass) {
	problems := resolve(ctx, c.Cluster, nodeClass)
	warnings, unusable := c.checkTemplates(nodeClass)
	problems = append(problems, unusable...)
	c.Cluster.Predictor.Announce("OmniNodeClass "+nodeClass.Name, warnings)
	c.logNewProblems(ctx, nodeClass.Name, problems)

	conditions := nodeClass.StatusConditions()
	if len(warnings) == 0 {
		conditions.SetTrue(v1alpha1.ConditionAsConfigured)
	} else {
		conditions.SetFalse(v1alpha1.ConditionAsConfigured, "NodesWillDiffer", summary(warnings))
	}
	if len(problems) == 0 {
		conditions.SetTrue(v1alpha1.ConditionValid)
	} else {
		conditions.SetFalse(v1alpha1.ConditionValid, "UnusableEntries", summary(problems))
	}
	if nodeClass.Status.OffersAny() {
		conditions.SetTrueWithReason(v1alpha1.ConditionOffered, v1alpha1.ConditionOffered+c.Signature, "")
	} else {
		conditions.SetFalse(v1alpha1.ConditionOffered, "NoInstanceTypes"+c.Signature, summary(problems))
	}
}

func (c *StatusController) logNewProblems(ctx context.Context, nodeClass string, problems []string) {
	if c.logged == nil {
		c.logged = map[string][]string{}
	}
	if len(problems) > 0 && !slices.Equal(problems, c.logged[nodeClass]) {
		c.Log.WarnContext(ctx, "an OmniNodeClass has entries that cannot work", "nodeClass", nodeClass, "problems", summary(problems))
	}
	c.logged[nodeClass] = problems
}

// checkTemplates returns how new nodes will differ from what the user configured, and why
// any class can give no node at all. Each is listed once, however many types share it.
func (c *StatusController) checkTemplates(nodeClass *v1alpha1.OmniNodeClass) (warnings, unusable []string) {
	offers := NewOffers(c.Cluster.Predictor, nodeClass.Spec.Extends, nodeClass.Status, nil)
	types := slices.Clone(nodeClass.Status.InstanceTypes)
	for _, sizes := range nodeClass.Status.Sized {
		// A size that is too small for the patches is no fault, since a larger one is taken.
		types = append(types, sizes.Ceiling)
		for _, size := range c.Cluster.Predictor.MeasuredSizes(sizes.Ceiling.Class) {
			measured, _ := offers.template(withSize(sizes.Ceiling, size.CPUs, size.Memory))
			warnings = appendNew(warnings, measured.Warnings...)
		}
	}
	for _, t := range types {
		template, err := offers.template(t)
		if err != nil {
			unusable = appendNew(unusable, fmt.Sprintf("class %s is not offered, because %v", t.Class, err))
		}
		warnings = appendNew(warnings, template.Warnings...)
		warnings = appendNew(warnings, overruled(t, offers.inherited)...)
	}
	return warnings, unusable
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func summary(problems []string) string {
	if len(problems) > mostProblems {
		return fmt.Sprintf("%s; and %d more", strings.Join(problems[:mostProblems], "; "), len(problems)-mostProblems)
	}
	return strings.Join(problems, "; ")
}
