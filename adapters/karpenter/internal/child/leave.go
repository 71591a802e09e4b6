package child

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/link"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
)

var errNothingLeft = ending{link.Left, "nothing of ours is left"}

// whatIsLeft names something that still needs the adapter, or is empty.
func (s *stay) whatIsLeft(ctx context.Context, order link.Order) (string, error) {
	var claims karpv1.NodeClaimList
	if err := s.kube.List(ctx, &claims); err != nil && !lacksKind(err) {
		return "", fmt.Errorf("list NodeClaims: %w", err)
	}
	for _, claim := range claims.Items {
		if claim.Spec.NodeClassRef.Group == v1alpha1.Group {
			return "NodeClaim " + claim.Name, nil
		}
	}
	var nodes corev1.NodeList
	if err := s.kube.List(ctx, &nodes); err != nil {
		return "", fmt.Errorf("list Nodes: %w", err)
	}
	for _, node := range nodes.Items {
		if needsKarpenter(node.ObjectMeta) {
			return "Node " + node.Name, nil
		}
	}
	switch {
	case order.Left > 0:
		return "a set, patch or class in Omni", nil
	case order.Stale:
		return "whatever Omni, which cannot be read, may have", nil
	}
	return "", nil
}

// needsKarpenter says whether a Node could not be deleted without our controllers. They label each of theirs with its node class.
func needsKarpenter(node metav1.ObjectMeta) bool {
	for key := range node.Labels {
		if strings.HasPrefix(key, v1alpha1.Group+"/") {
			return slices.Contains(node.Finalizers, karpv1.TerminationFinalizer)
		}
	}
	return false
}

// moveOut leaves the CRDs, the NodePools and the node classes, which are the user's.
// The mark goes last, so that a child which is killed on the way is started again.
func (s *stay) moveOut(ctx context.Context) error {
	if err := s.lease.Delete(ctx); err != nil {
		return explained(err)
	}
	if err := s.asInstaller(ctx, revokeRights); err != nil {
		return err
	}
	return s.omni.Unmark(ctx, s.Cluster.Name)
}
