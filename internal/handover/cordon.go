package handover

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/kubeview"
)

// labelDraining is on each node that a handover has cordoned, so that its drain outlasts a restart.
// A node that someone else cordoned does not get it, and so is never uncordoned.
const labelDraining = "headroom.dev/draining"

func hasDrainingLabel(node *corev1.Node) bool {
	_, has := node.Labels[labelDraining]
	return has
}

// cordon does nothing if the Node has changed since it was read, since someone else may have cordoned it.
func cordon(ctx context.Context, client kubernetes.Interface, node *corev1.Node) (done bool, err error) {
	const patch = `{"metadata": {"resourceVersion": %q, "labels": {%q: "true"}}, "spec": {"unschedulable": true}}`
	err = patchNode(ctx, client, node.Name, fmt.Appendf(nil, patch, node.ResourceVersion, labelDraining))
	if err != nil && !apierrors.IsConflict(err) {
		return false, fmt.Errorf("cordon node %s: %w", node.Name, err)
	}
	return err == nil, nil
}

func uncordon(ctx context.Context, client kubernetes.Interface, nodeName string) error {
	const patch = `{"metadata": {"labels": {%q: null}}, "spec": {"unschedulable": false}}`
	err := patchNode(ctx, client, nodeName, fmt.Appendf(nil, patch, labelDraining))
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("uncordon node %s: %w", nodeName, err)
	}
	return nil
}

func patchNode(ctx context.Context, client kubernetes.Interface, name string, patch []byte) error {
	_, err := client.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// uncordoner gives the nodes of the machines that stay back to the scheduler.
type uncordoner struct {
	cluster *fleet.Cluster
	kube    *kubeview.View
	// done holds the machines whose nodes are known to be rid of our cordon.
	done map[string]bool
}

// expectCordon forgets that a machine was dealt with.
func (u *uncordoner) expectCordon(machine string) { delete(u.done, machine) }

// uncordonAllBut lifts our cordon from all nodes but those of the given machines, and of those that are being removed.
// It makes no call if every machine that stays was already dealt with by the last one.
func (u *uncordoner) uncordonAllBut(ctx context.Context, leaving map[string]bool) error {
	if u.kube == nil || u.cluster.Fleet().Observing() {
		return nil
	}
	staying, anyNew := map[string]bool{}, false
	for _, m := range u.cluster.Machines.List() {
		if !leaving[m.Name] && !m.Removing {
			staying[m.Name] = true
			anyNew = anyNew || !u.done[m.Name]
		}
	}
	if anyNew {
		if err := u.uncordonNodesOf(ctx, staying); err != nil {
			return err
		}
	}
	u.done = staying
	return nil
}

func (u *uncordoner) uncordonNodesOf(ctx context.Context, machines map[string]bool) error {
	// The view may not yet show a cordon of the last round.
	nodes, err := u.kube.Direct.NodesWithLabel(ctx, labelDraining)
	if err != nil {
		return err
	}
	var errs []error
	for _, node := range nodes {
		if m, ours := u.cluster.Machines.OfNode(node.Name, node.Spec.ProviderID); ours && machines[m.Name] {
			errs = append(errs, uncordon(ctx, u.kube.Client, node.Name))
		}
	}
	return errors.Join(errs...)
}
