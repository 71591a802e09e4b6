package rivals

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"k8s.io/apimachinery/pkg/api/meta"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

// A headroom-karpenter without leader election holds no lease. But every release of it rewrites each OmniNodeClass's
// conditions within two seconds of finding them other than it would have them. So we sign one, and see whether that lasts.
const (
	// Signature ends the reason that we give for the condition InstanceTypesOffered.
	Signature = "ByOneAdapter"
	// AnswerTime is how long a signature must last to show that no other adapter runs.
	AnswerTime = 6 * time.Second
)

func overwriter(nodeClass string) string {
	return "another headroom-karpenter writes the status of OmniNodeClass " + nodeClass
}

// unsignedAt is the index of the condition that an adapter has written without our signature, or -1.
func unsignedAt(nodeClass *v1alpha1.OmniNodeClass) int {
	return slices.IndexFunc(nodeClass.Status.Conditions, func(c status.Condition) bool {
		return c.Type == v1alpha1.ConditionOffered && !c.IsUnknown() && !strings.HasSuffix(c.Reason, Signature)
	})
}

// Probe signs the node classes, and says what shows another headroom-karpenter, if anything does.
// It waits for an answer only if there was something to sign.
func Probe(ctx context.Context, kube client.Client, answerTime time.Duration) (string, error) {
	nodeClasses, err := unsigned(ctx, kube)
	if err != nil || len(nodeClasses) == 0 {
		return "", err
	}
	for _, nodeClass := range nodeClasses {
		signed := nodeClass.DeepCopy()
		signed.Status.Conditions[unsignedAt(signed)].Reason += Signature
		if err := kube.Status().Patch(ctx, signed, client.MergeFrom(&nodeClass)); client.IgnoreNotFound(err) != nil {
			return "", fmt.Errorf("write the status of OmniNodeClass %s: %w", nodeClass.Name, err)
		}
	}
	if !sleep.For(ctx, answerTime) {
		return "", ctx.Err()
	}
	if nodeClasses, err = unsigned(ctx, kube); len(nodeClasses) == 0 {
		return "", err
	}
	return overwriter(nodeClasses[0].Name), nil
}

func unsigned(ctx context.Context, kube client.Reader) (found []v1alpha1.OmniNodeClass, err error) {
	var list v1alpha1.OmniNodeClassList
	if err := kube.List(ctx, &list); err != nil && !meta.IsNoMatchError(err) && client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("list OmniNodeClasses: %w", err)
	}
	for _, nodeClass := range list.Items {
		if unsignedAt(&nodeClass) >= 0 {
			found = append(found, nodeClass)
		}
	}
	return found, nil
}

// WatchSignatures calls found when someone else writes a node class's conditions.
// It must see every change, since our own controller soon signs again.
func WatchSignatures(ctx context.Context, informers cache.Informers, found func(what string)) error {
	informer, err := informers.GetInformer(ctx, &v1alpha1.OmniNodeClass{})
	if err != nil {
		return err
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{UpdateFunc: func(_, changed any) {
		if nodeClass, ok := changed.(*v1alpha1.OmniNodeClass); ok && unsignedAt(nodeClass) >= 0 {
			found(overwriter(nodeClass.Name))
		}
	}})
	return err
}
