// Package observer shows what Karpenter would add, in a process that cannot write to Kubernetes.
//
// ReadOnly is what makes it safe. The rest makes it useful: Karpenter's own scheduler runs
// on a view in memory, and the provider answers its claims with dry runs.
package observer

import (
	"context"
	"errors"
	"time"

	"github.com/awslabs/operatorpkg/controller"
	"github.com/awslabs/operatorpkg/reconciler"
	"github.com/awslabs/operatorpkg/singleton"
	"k8s.io/apimachinery/pkg/util/uuid"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/controllers/dynamicresources/deviceallocation"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/controllers/state/informer"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator"
	"sigs.k8s.io/karpenter/pkg/operator/options"
	"sigs.k8s.io/karpenter/pkg/state/cost"
	"sigs.k8s.io/karpenter/pkg/state/virtualpods"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/provider"
	"github.com/headroom-oracle/headroom/internal/fleet"
)

const (
	// planInterval is as often as Karpenter itself looks at a pod that stays pending.
	planInterval = 10 * time.Second
	syncInterval = time.Second
)

// Controllers follow the cluster, and log what its pending pods would be given. kube must come from NewView.
func Controllers(ctx context.Context, op *operator.Operator, kube client.Client, omni *provider.Provider) []controller.Controller {
	nodes := state.NewCluster(op.Clock, kube, omni)
	devices := deviceallocation.NewController(kube)
	provisioner := provisioning.NewProvisioner(kube, noEvents{}, omni, nodes, op.Clock, devices, virtualpods.NewVirtualPodCache(kube))
	all := []controller.Controller{
		informer.NewNodeController(kube, nodes),
		informer.NewNodeClaimController(kube, omni, nodes, cost.NewClusterCost(ctx, omni, kube)),
		informer.NewPodController(kube, nodes),
		informer.NewDaemonSetController(kube, nodes),
		&planner{kube: kube, nodes: nodes, provisioner: provisioner, omni: omni},
	}
	if !options.FromContext(ctx).IgnoreDRARequests {
		all = append(all, devices)
	}
	return all
}

type noEvents struct{}

func (noEvents) Publish(...events.Event) {}

// planner schedules as Karpenter's provisioner does, but hands each NodeClaim straight to the provider.
type planner struct {
	kube        client.Client
	nodes       *state.Cluster
	provisioner *provisioning.Provisioner
	omni        cloudprovider.CloudProvider
}

func (p *planner) Register(_ context.Context, m manager.Manager) error {
	return ctrl.NewControllerManagedBy(m).Named("omni.observer").WatchesRawSource(singleton.Source()).Complete(singleton.AsReconciler(p))
}

func (p *planner) Reconcile(ctx context.Context) (reconciler.Result, error) {
	if !p.nodes.Synced(ctx) {
		return reconciler.Result{RequeueAfter: syncInterval}, nil
	}
	if err := errors.Join(p.logUnusablePools(ctx), p.plan(ctx)); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "failed planning for pending pods")
	}
	return reconciler.Result{RequeueAfter: planInterval}, nil
}

// logUnusablePools gives the reason that a user would otherwise read in a NodePool's status.
func (p *planner) logUnusablePools(ctx context.Context) error {
	var pools karpv1.NodePoolList
	if err := p.kube.List(ctx, &pools); err != nil {
		return err
	}
	for _, pool := range pools.Items {
		for _, kind := range []string{karpv1.ConditionTypeValidationSucceeded, karpv1.ConditionTypeNodeClassReady} {
			if condition := pool.StatusConditions().Get(kind); condition.IsFalse() {
				ctrl.LoggerFrom(ctx).Info("a NodePool cannot be used", "NodePool", pool.Name, "why", condition.Message)
			}
		}
	}
	return nil
}

func (p *planner) plan(ctx context.Context) error {
	results, err := p.provisioner.Schedule(ctx)
	if err != nil {
		return err
	}
	for _, planned := range results.NewNodeClaims {
		claim := planned.ToNodeClaim()
		claim.UID = uuid.NewUUID()
		// An observing fleet logs the machine that it would add.
		if _, err := p.omni.Create(ctx, claim); err != nil && !errors.Is(err, fleet.ErrObserving) {
			ctrl.LoggerFrom(ctx).Error(err, "would fail to add a machine", "NodePool", planned.NodePoolName)
		}
	}
	return nil
}
