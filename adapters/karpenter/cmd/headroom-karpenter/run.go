package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/awslabs/operatorpkg/controller"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/karpenter/pkg/cloudprovider/metrics"
	"sigs.k8s.io/karpenter/pkg/cloudprovider/overlay"
	"sigs.k8s.io/karpenter/pkg/controllers"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/operator"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/catalog"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/child"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/footprint"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/observer"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/provider"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/identity"
	"github.com/headroom-oracle/headroom/internal/sleep"
	"github.com/headroom-oracle/headroom/internal/telemetry"
)

// confirmInterval is the time between two looks at whether the fleet has confirmed the cluster.
const confirmInterval = 250 * time.Millisecond

func run(stop context.Context, cfg config, kubeconfig string, observe bool, log *slog.Logger) error {
	access, credentials, err := renewableKubeAccess(kubeconfig)
	if err != nil {
		return err
	}
	if observe {
		access.Wrap(observer.ReadOnly)
	} else {
		cfg.oracle.Scales(cfg.cluster)
	}
	if err := checkAccess(stop, access); err != nil {
		return err
	}
	signals, err := telemetry.Start(stop, "headroom-karpenter", cli.Version(), log)
	if err != nil {
		return err
	}
	defer signals.Close(stop, log)
	// A replica that does not lead must renew them too, or it could not take over.
	credentials = append(cfg.credentials(), credentials...)
	go credentials.Run(stop, log)
	return runKarpenter(stop, access, setup{
		adapter: cfg.adapterOptions(observe, log),
		cluster: cfg.access(cfg.cluster),
		attach: func(_ context.Context, m manager.Manager, cluster *adapter.Cluster) error {
			if err := m.AddMetricsServerExtraHandler("/metrics/headroom", signals.Handler()); err != nil || observe {
				return err
			}
			presence := adapter.Presence{
				Oracle: cfg.oracle, Cluster: cfg.cluster, Kind: footprint.Owner, Standing: cluster.Standing, Credentials: credentials,
			}
			return m.Add(manager.RunnableFunc(func(ctx context.Context) error { presence.Run(ctx, cluster.Log); return nil }))
		},
	})
}

// setup is what differs between a Karpenter that runs by itself and one that has a supervisor.
type setup struct {
	adapter adapter.Options
	cluster adapter.Access
	// signature is what the node classes' status is signed with, if anything.
	signature string
	attach    child.Attach
}

// runKarpenter can be called once in a process.
func runKarpenter(stop context.Context, access *rest.Config, with setup) error {
	log := with.adapter.Log
	shared, err := adapter.New(with.adapter)
	if err != nil {
		return err
	}

	// Karpenter takes no configuration for its clients. It makes them all from what this function returns.
	ctrl.GetConfigOrDie = func() *rest.Config { return rest.CopyConfig(access) }
	ctx, op := operator.NewOperator()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(stop, cancel)

	kube, chooseControllers := op.GetClient(), actingControllers
	if with.adapter.Observe {
		kube, chooseControllers = observer.NewView(kube), observer.Controllers
	}
	with.cluster.Kube = op.KubernetesInterface
	cluster := shared.AddCluster(with.cluster)
	omni := provider.New(kube, cluster)
	op.WithControllers(ctx,
		&catalog.StatusController{Kube: kube, Cluster: cluster, Log: log, Signature: with.signature},
		&provider.Collector{Provider: omni, Uncached: op.GetAPIReader(), Events: op.EventRecorder},
	)
	// On a cluster that is not theirs, Karpenter's controllers would drain nodes that they can neither remove nor replace.
	startKarpenter := func(leading context.Context) error {
		if !awaitConfirmation(leading, cluster, log) {
			return nil
		}
		for _, c := range chooseControllers(ctx, op, kube, omni) {
			if err := c.Register(ctx, op.Manager); err != nil {
				return err
			}
		}
		return watchForOtherCluster(leading, cluster)
	}
	// Like the controllers, these run only in the leader.
	err = errors.Join(
		op.Add(manager.RunnableFunc(func(ctx context.Context) error { shared.Run(ctx); return nil })),
		op.Add(manager.RunnableFunc(func(ctx context.Context) error { omni.Run(ctx); return nil })),
		op.Add(manager.RunnableFunc(startKarpenter)),
		with.attach(ctx, op.Manager, cluster),
	)
	if err != nil {
		return err
	}
	return op.Manager.Start(ctx)
}

// actingControllers are all of Karpenter's own, and the one that shares their state.
func actingControllers(ctx context.Context, op *operator.Operator, kube client.Client, omni *provider.Provider) []controller.Controller {
	measured := metrics.Decorate(omni)
	overlaid := overlay.Decorate(measured, kube, op.InstanceTypeStore)
	nodes := state.NewCluster(op.Clock, kube, overlaid)
	own := controllers.NewControllers(ctx, op.Manager, op.Clock, kube, op.EventRecorder, overlaid, measured, nodes, op.InstanceTypeStore)
	return append([]controller.Controller{provider.NewWarmKeeper(omni, nodes)}, own...)
}

// awaitConfirmation waits until this Kubernetes is known to be the cluster in Omni. It returns false if ctx ends first.
func awaitConfirmation(ctx context.Context, cluster *adapter.Cluster, log *slog.Logger) bool {
	var logged string
	for sleep.For(ctx, confirmInterval) {
		doubt := cluster.Current()
		if doubt == nil {
			log.InfoContext(ctx, "the cluster is confirmed, so Karpenter starts", "cluster", cluster.Name())
			return true
		}
		if doubt.Error() != logged {
			logged = doubt.Error()
			log.InfoContext(ctx, "Karpenter does not start until the cluster is confirmed", "cluster", cluster.Name(), "why", doubt)
		}
	}
	return false
}

// watchForOtherCluster returns an error once this Kubernetes turns out to be another cluster, or nil when ctx ends.
// The error ends the process, since controllers that have started cannot be stopped in any other way.
func watchForOtherCluster(ctx context.Context, cluster *adapter.Cluster) error {
	for sleep.For(ctx, confirmInterval) {
		if doubt := cluster.Current(); errors.Is(doubt, identity.ErrForeignControlPlane) {
			return fmt.Errorf("the adapter stops, because %w", doubt)
		}
	}
	return nil
}

// checkAccess explains what would make Karpenter panic.
func checkAccess(ctx context.Context, access *rest.Config) error {
	api, err := kubernetes.NewForConfig(access)
	if err != nil {
		return err
	}
	if _, err := api.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{}); err != nil {
		return fmt.Errorf("the cluster cannot be read: check the kubeconfig and its RBAC (%w)", err)
	}
	for _, group := range []string{"karpenter.sh/v1", v1alpha1.Group + "/v1alpha1"} {
		if _, err := api.Discovery().ServerResourcesForGroupVersion(group); err != nil {
			return fmt.Errorf("the cluster does not serve %s: run `headroom-karpenter crds --apply` (%w)", group, err)
		}
	}
	return nil
}
