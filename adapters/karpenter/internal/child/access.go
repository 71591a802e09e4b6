package child

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/install"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/link"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/kubeaccess"
	"github.com/headroom-oracle/headroom/internal/kubeaccess/rights"
)

const (
	// installerLifetime is the longest that a token with all rights lasts.
	installerLifetime = 2 * time.Minute
	settleInterval    = 250 * time.Millisecond
)

// access is one identity's way into the cluster.
type access struct {
	// config is for clients that watch. The calls of the two clients here end after callTimeout.
	config *rest.Config
	typed  kubernetes.Interface
	kube   client.Client
}

func (c *child) accessAs(ctx context.Context, who kubeaccess.Identity, lifetime time.Duration) (access, error) {
	config, err := kubeaccess.New(c.Adapter.Dial, c.Cluster.Name, who, lifetime, c.log).Config(ctx)
	if err != nil {
		return access{}, err
	}
	return newAccess(config)
}

func newAccess(config *rest.Config) (a access, err error) {
	a.config = config
	bounded := rest.CopyConfig(config)
	bounded.Timeout = callTimeout
	if a.typed, err = kubernetes.NewForConfig(bounded); err != nil {
		return a, err
	}
	a.kube, err = client.New(bounded, client.Options{})
	return a, err
}

// asInstaller does one step with all rights. The token is dropped afterwards.
func (c *child) asInstaller(ctx context.Context, step func(context.Context, access) error) error {
	ctx, cancel := context.WithTimeout(ctx, installerLifetime)
	defer cancel()
	installer, err := c.accessAs(ctx, kubeaccess.Installer(), min(c.Adapter.Timeouts.KubeconfigLifetime(), installerLifetime))
	if err == nil {
		err = step(ctx, installer)
	}
	return explained(err)
}

func grantRights(ctx context.Context, installer access) error {
	rules, err := install.Rules()
	if err != nil {
		return err
	}
	return rights.Grant(ctx, installer.typed, install.User, rules)
}

func revokeRights(ctx context.Context, installer access) error {
	return rights.Revoke(ctx, installer.typed, install.User)
}

func applyCRDs(ctx context.Context, installer access) error {
	crds, err := install.CRDs()
	if err != nil {
		return err
	}
	for _, crd := range crds {
		if err := crd.Apply(ctx, installer.config); err != nil {
			return err
		}
	}
	return nil
}

// listKinds fails while one of our kinds is not served.
func listKinds(ctx context.Context, kube client.Reader) error {
	for _, list := range []client.ObjectList{&karpv1.NodePoolList{}, &karpv1.NodeClaimList{}, &v1alpha1.OmniNodeClassList{}} {
		if err := kube.List(ctx, list, client.Limit(1)); err != nil {
			return err
		}
	}
	return nil
}

func lacksKind(err error) bool { return meta.IsNoMatchError(err) || apierrors.IsNotFound(err) }

// lacksInstall says whether a call failed because the rights or the CRDs are not there.
func lacksInstall(err error) bool { return apierrors.IsForbidden(err) || lacksKind(err) }

// settle repeats a call until Kubernetes honors the rights or the CRDs that were just installed.
func settle(ctx context.Context, call func() error) (err error) {
	_ = wait.PollUntilContextTimeout(ctx, settleInterval, callTimeout, true, func(context.Context) (bool, error) {
		err = call()
		return !lacksInstall(err), nil
	})
	return explained(err)
}

// explained tells a cluster that refuses a call from one that does not answer.
func explained(err error) error {
	if err == nil || lacksInstall(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		return err
	}
	return ending(unreachable(err))
}

func unreachable(err error) link.Status {
	return link.Status{State: link.Unreachable, Reason: fmt.Sprintf("its Kubernetes does not answer through Omni: check the cluster there (%v)", err)}
}
