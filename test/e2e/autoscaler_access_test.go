package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/test/harness"
)

// startWithAccessFromOmni returns once the autoscaler's kubeconfig is there, with a client made from it.
func startWithAccessFromOmni(t *testing.T, site *harness.Site, kubeconfig string, flags ...string) (a *adapter, client kubernetes.Interface) {
	a = startAdapter(t, site, "batch", workers, adapterOptions{
		cluster: fmt.Sprintf("accessFromOmni: true, autoscalerKubeconfig: %q", kubeconfig),
		top:     "timeouts: {leftover: 3s, disconnect: 2s, kubeconfig: 4s}",
		flags:   flags,
	})
	harness.Eventually(t, func(c *assert.CollectT) {
		config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
		require.NoError(c, err)
		client = kubernetes.NewForConfigOrDie(config)
	})
	return a, client
}

// outliveTokens waits until every token that a user has got so far has expired.
func outliveTokens(t *testing.T, site *harness.Site, user string) {
	tokens := slices.DeleteFunc(site.Omni.KubeTokens(), func(token omnisim.KubeToken) bool { return token.User != user })
	require.NotEmpty(t, tokens)
	harness.Eventually(t, func(c *assert.CollectT) { assert.True(c, time.Now().After(tokens[len(tokens)-1].Expires)) })
}

func TestAdapterGetsLeastRightsThroughOmni(t *testing.T) {
	t.Parallel()
	site, kube := harness.StartSite(t, 64), harness.StartAPIServer(t)
	site.AddClusterIn("batch", kube)
	const ours = "app.kubernetes.io/managed-by=headroom"
	bindings, kubeconfig := kube.RbacV1().ClusterRoleBindings(), filepath.Join(t.TempDir(), "kubeconfig")
	may := func(t require.TestingT, user, verb, resource string) bool {
		review, err := kube.AuthorizationV1().SubjectAccessReviews().Create(site.Context(), &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Resource: resource}},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
		return review.Status.Allowed
	}

	// A group has room only once the adapter has read the cluster's Nodes.
	observer, _ := startWithAccessFromOmni(t, site, kubeconfig, "--observe")
	observer.awaitMax("workers", 6)
	observer.Kill()
	granted, err := bindings.List(t.Context(), metav1.ListOptions{LabelSelector: ours})
	require.NoError(t, err)
	assert.Empty(t, granted.Items)

	a, _ := startWithAccessFromOmni(t, site, kubeconfig)
	a.awaitMax("workers", 6)
	for _, user := range []string{"headroom-autoscaler-adapter", "headroom-autoscaler"} {
		assert.True(t, may(t, user, "patch", "nodes"), user)
		assert.False(t, may(t, user, "delete", "nodes"), user)
		assert.False(t, may(t, user, "get", "secrets"), user)
	}
	for _, token := range site.Omni.KubeTokens() {
		assert.Equal(t, token.User == "headroom-installer", slices.Contains(token.Groups, "system:masters"), token.User)
	}

	// A cluster that was restored or made again lacks the rights.
	outliveTokens(t, site, "headroom-autoscaler-adapter")
	require.NoError(t, bindings.DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: ours}))
	harness.Eventually(t, func(c *assert.CollectT) {
		granted, err := bindings.List(t.Context(), metav1.ListOptions{LabelSelector: ours})
		require.NoError(c, err)
		assert.Len(c, granted.Items, 2)
	})
	for _, token := range site.Omni.KubeTokens() {
		assert.NotContains(t, a.Output(), token.Text)
	}
}

func TestTheRealAutoscalerOutlivesItsToken(t *testing.T) {
	harness.RealAutoscaler(t)
	t.Parallel()
	site, kubeconfig := harness.StartSite(t, 64), filepath.Join(t.TempDir(), "kubeconfig")
	kube := site.StartKube("batch")
	a, asAutoscaler := startWithAccessFromOmni(t, site, kubeconfig)
	a.awaitMax("workers", 6)
	_, err := asAutoscaler.CoreV1().Secrets("").List(t.Context(), metav1.ListOptions{})
	require.ErrorContains(t, err, `User "headroom-autoscaler" cannot list`)
	// It would exit if it could not renew its lease, and nothing here starts it again.
	startRealAutoscaler(t, kube, a, "--kubeconfig", kubeconfig, "--namespace=kube-system")
	kube.Run(wholes("job", 1))
	kube.AwaitRunning("job", 1)

	outliveTokens(t, site, "headroom-autoscaler")
	kube.Run(wholes("job", 2))
	kube.AwaitRunning("job", 2)
	kube.Run(wholes("job", 0))
	site.AwaitNothingLeft(1)
}
