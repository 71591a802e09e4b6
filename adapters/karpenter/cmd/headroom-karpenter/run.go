package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"

	"github.com/awslabs/operatorpkg/controller"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/karpenter/pkg/cloudprovider/metrics"
	"sigs.k8s.io/karpenter/pkg/cloudprovider/overlay"
	"sigs.k8s.io/karpenter/pkg/controllers"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/operator"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/catalog"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/provider"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/telemetry"
)

func run(stop context.Context, cfg config, kubeconfig string, observe bool, log *slog.Logger) error {
	identity, err := checkCluster(stop, kubeconfig)
	if err != nil {
		return err
	}
	signals, err := telemetry.Start(stop, "headroom-karpenter", cli.Version(), log)
	if err != nil {
		return err
	}
	defer signals.Close(stop, log)
	machines, err := fleet.New(fleet.Options{Owner: "karpenter", Dial: fleet.AsOperator(cfg.omni), Timeouts: cfg.timeouts, Observe: observe, Log: log})
	if err != nil {
		return err
	}

	ctx, op := operator.NewOperator()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(stop, cancel)
	kube, cluster := op.GetClient(), machines.AddCluster(cfg.cluster, cfg.oracle, op.KubernetesInterface)
	predictor := fleet.NewPredictor(cluster)
	omni := provider.New(kube, cluster, predictor, identity)
	measured := metrics.Decorate(omni)
	overlaid := overlay.Decorate(measured, kube, op.InstanceTypeStore)
	all := controllers.NewControllers(ctx, op.Manager, op.Clock, kube, op.EventRecorder, overlaid, measured,
		state.NewCluster(op.Clock, kube, overlaid), op.InstanceTypeStore)
	if observe {
		all = slices.DeleteFunc(all, removesNodes)
	}
	op.WithControllers(ctx, append(all,
		&catalog.StatusController{Kube: kube, Cluster: cluster, Predictor: predictor},
		&provider.Collector{Provider: omni, Uncached: op.GetAPIReader(), Events: op.EventRecorder},
	)...)
	// Like the controllers, the fleet runs only in the leader.
	err = errors.Join(
		op.Add(manager.RunnableFunc(func(ctx context.Context) error { machines.Run(ctx); return nil })),
		op.Add(manager.RunnableFunc(func(ctx context.Context) error { predictor.Run(ctx); return nil })),
		op.AddMetricsServerExtraHandler("/metrics/headroom", signals.Handler()),
	)
	if err != nil {
		return err
	}
	return op.Manager.Start(ctx)
}

// removesNodes knows Karpenter's controllers that delete a NodeClaim unasked.
func removesNodes(c controller.Controller) bool {
	path := reflect.TypeOf(c).Elem().PkgPath()
	return slices.ContainsFunc([]string{"controllers/disruption", "expiration", "garbagecollection", "node/health", "deprovisioning"},
		func(name string) bool { return strings.HasSuffix(path, name) })
}

// checkCluster explains what would make Karpenter panic, and returns the cluster's identity.
func checkCluster(ctx context.Context, kubeconfig string) (string, error) {
	access, err := kubeAccess(kubeconfig)
	if err != nil {
		return "", err
	}
	api, err := kubernetes.NewForConfig(access)
	if err != nil {
		return "", err
	}
	system, err := api.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return "", fmt.Errorf("the cluster cannot be read: check the kubeconfig and its RBAC (%w)", err)
	}
	for _, group := range []string{"karpenter.sh/v1", v1alpha1.Group + "/v1alpha1"} {
		if _, err := api.Discovery().ServerResourcesForGroupVersion(group); err != nil {
			return "", fmt.Errorf("the cluster does not serve %s: run `headroom-karpenter crds --apply` (%w)", group, err)
		}
	}
	return string(system.UID), nil
}
