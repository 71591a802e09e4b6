package child

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/defaults"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/link"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/observer"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/rivals"
	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/kubeaccess"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

// observe says what serving the cluster would do. It may grant itself no rights,
// so it reads as the installer, through a transport that lets nothing else out.
func (c *child) observe(ctx context.Context) error {
	readOnly, err := kubeaccess.New(c.Adapter.Dial, c.Cluster.Name, kubeaccess.Installer(), c.Adapter.Timeouts.KubeconfigLifetime(), c.log).Config(ctx)
	if err != nil {
		return explained(err)
	}
	readOnly.Wrap(observer.ReadOnly)
	reader, err := newAccess(readOnly)
	if err != nil {
		return err
	}
	o := onlooker{child: c, kube: reader.kube, lookout: rivals.NewLookout(reader.kube, clock.RealClock{})}
	if err = listKinds(ctx, o.kube); lacksKind(err) {
		err = o.awaitCRDs(ctx, readOnly)
	}
	if err != nil {
		return explained(err)
	}
	return c.Karpenter(ctx, readOnly, func(_ context.Context, m manager.Manager, cluster *adapter.Cluster) error {
		return m.Add(manager.RunnableFunc(func(ctx context.Context) error {
			for sleep.For(ctx, lookInterval) {
				o.look(ctx, cluster, "")
			}
			return nil
		}))
	})
}

type onlooker struct {
	*child
	kube    client.Reader
	lookout *rivals.Lookout
}

// awaitCRDs follows Omni without Karpenter, which cannot run until someone installs the CRDs.
func (o onlooker) awaitCRDs(ctx context.Context, readOnly *rest.Config) error {
	shared, err := adapter.New(o.Adapter)
	if err != nil {
		return err
	}
	way := o.Cluster
	if way.Kube, err = kubernetes.NewForConfig(readOnly); err != nil {
		return err
	}
	cluster := shared.AddCluster(way)
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	running.Go(func() { shared.Run(ctx) })
	for sleep.For(ctx, lookInterval) {
		if listKinds(ctx, o.kube) == nil {
			return nil
		}
		o.look(ctx, cluster, "it would install the CRDs; ")
	}
	return ctx.Err()
}

func (o onlooker) look(ctx context.Context, cluster *adapter.Cluster, preface string) {
	if outlook, err := o.outlook(ctx, cluster); err != nil {
		o.report(unreachable(err))
	} else {
		o.report(link.Status{State: link.Observing, Reason: preface + outlook})
	}
}

func (o onlooker) outlook(ctx context.Context, cluster *adapter.Cluster) (string, error) {
	order := o.latestOrder()
	found, err := o.lookout.Look(ctx, order.Foreign)
	if err != nil {
		return "", err
	}
	hasPool, err := defaults.HasPool(ctx, o.kube)
	if err != nil {
		return "", err
	}
	if rival := cmp.Or(found.Karpenter, found.ClusterAutoscaler); rival != "" {
		return "it would yield, because " + rival, nil
	}
	if err := cluster.Blocked(); err != nil {
		return fmt.Sprint("it would be blocked, because ", err), nil
	}
	if hasPool || order.DefaultsSettled {
		return "the log says what it would add", nil
	}
	plan, err := defaults.NewPlan(ctx, o.kube, cluster)
	if err != nil {
		return fmt.Sprint("it could make no default NodePool, because ", err), nil
	}
	return fmt.Sprintf("it would make a default NodePool that extends %q", plan.Extends), nil
}
