package omniaccess

import (
	"context"
	_ "embed"
	"fmt"
	"log/slog"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/headroom-oracle/headroom/internal/kubeaccess"
	"github.com/headroom-oracle/headroom/internal/kubeaccess/rights"
)

// These name the users, their roles and their bindings.
const (
	adapterUser    = "headroom-autoscaler-adapter"
	autoscalerUser = "headroom-autoscaler"
)

// The chart's files are the source, but Go embeds only what lies in its module.
//go:generate cp ../../../../deploy/charts/headroom-cluster-autoscaler/rules/adapter.yaml ../../../../deploy/charts/headroom-cluster-autoscaler/rules/autoscaler.yaml rules/

var (
	//go:embed rules/adapter.yaml
	adapterRules []byte
	//go:embed rules/autoscaler.yaml
	autoscalerRules []byte
)

// user is someone whose rights a Link looks after.
type user struct {
	name   string
	rules  []byte
	access *kubeaccess.Access
	// granted is false at each start, since a new release may have other rules.
	granted bool
}

// ensureRights returns once Kubernetes honors them. While it does, no administrator's token is asked for.
func (u *user) ensureRights(ctx context.Context, installer *kubeaccess.Access, log *slog.Logger) error {
	if u.granted {
		if has, err := u.hasRights(ctx); has || err != nil {
			return err
		}
	}
	u.granted = false
	rules, err := rights.ParseRules(u.rules)
	if err != nil {
		return err
	}
	administrator, err := clientOf(ctx, installer)
	if err != nil {
		return err
	}
	if err := rights.Grant(ctx, administrator, u.name, rules); err != nil {
		return err
	}
	if err := wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, u.hasRights); err != nil {
		return fmt.Errorf("wait for the rights of %s to take effect: %w", u.name, err)
	}
	u.granted = true
	log.InfoContext(ctx, "granted rights in the cluster", "user", u.name)
	return nil
}

// hasRights asks for one right that both users have, which stands for the whole role.
func (u *user) hasRights(ctx context.Context) (bool, error) {
	client, err := clientOf(ctx, u.access)
	if err != nil {
		return false, err
	}
	review, err := client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "watch", Resource: "nodes"}},
	}, metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("check the rights of %s: %w", u.name, err)
	}
	return review.Status.Allowed, nil
}

// clientOf is cheap, since client-go shares the connections of clients with the same settings.
func clientOf(ctx context.Context, access *kubeaccess.Access) (kubernetes.Interface, error) {
	config, err := access.Config(ctx)
	if err != nil {
		return nil, err
	}
	return kubernetes.NewForConfig(config)
}
