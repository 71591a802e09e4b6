package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubectl/pkg/drain"

	"github.com/headroom-oracle/headroom/internal/fleet"
)

const (
	drainTimeout = 10 * time.Minute
	kubeTimeout  = 10 * time.Second
)

// Evict implements fleet.Reclaimer. It forces nothing: a pod that cannot be evicted keeps its node.
func (p *Provider) Evict(ctx context.Context, m fleet.Machine) error {
	const why = "it is owed to another cluster"
	if !m.Joined {
		return p.cluster.Cancel(ctx, m.Name, why)
	}
	node, err := p.kube.CoreV1().Nodes().Get(ctx, m.NodeName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if behind, _ := p.cluster.MachineOfNode(node.Name, node.Spec.ProviderID); behind.Name != m.Name {
		return fmt.Errorf("node %s is not this machine's: check the adapter's kubeconfig", node.Name)
	}
	// Either may have come during a pause.
	if why := cmp.Or(m.Pinned, fleet.Marked(*node)); why != "" {
		return stays(why)
	}
	// A node that someone else cordoned gets no mark, and so is never uncordoned.
	if !node.Spec.Unschedulable {
		if err := p.cordon(ctx, node.Name, true); err != nil {
			return err
		}
	}
	if err := p.drain(ctx, node); err != nil {
		return err
	}
	if err := cmp.Or(p.checkDrained(ctx, m), ctx.Err()); err != nil {
		return err
	}
	return p.cluster.Remove(context.WithoutCancel(ctx), m.Name, why)
}

// checkDrained judges the machine again, since a drain can take minutes.
func (p *Provider) checkDrained(ctx context.Context, m fleet.Machine) error {
	node, err := p.kube.CoreV1().Nodes().Get(ctx, m.NodeName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	left, errs := p.drainer(ctx, node).GetPodsForDeletion(node.Name)
	protected, err := p.Protects(ctx, m)
	switch why := cmp.Or(protected, fleet.Marked(*node)); {
	case len(errs) > 0 || err != nil:
		return errors.Join(append(errs, err)...)
	case why != "":
		return stays(why)
	case !node.Spec.Unschedulable || len(left.Pods()) > 0:
		return stays("its node was uncordoned, or has new pods")
	}
	return nil
}

func (p *Provider) drainer(ctx context.Context, node *corev1.Node) *drain.Helper {
	helper := &drain.Helper{
		Ctx: ctx, Client: p.kube, Out: io.Discard, ErrOut: io.Discard, Timeout: drainTimeout, GracePeriodSeconds: -1, EvictErrorRetryDelay: 5 * time.Second,
		// Force only lets a pod without a controller be evicted like any other: the forgotten pod is the point.
		Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true,
	}
	if !fleet.IsReady(*node) {
		// No kubelet is there to confirm that an evicted pod has ended.
		helper.SkipWaitForDeleteTimeoutSeconds = 60
	}
	return helper
}

func (p *Provider) drain(ctx context.Context, node *corev1.Node) error {
	helper := p.drainer(ctx, node)
	list, errs := helper.GetPodsForDeletion(node.Name)
	if len(errs) > 0 {
		return errors.Join(errs...)
	}
	for _, pod := range list.Pods() {
		// It may have come since the node was judged.
		if why := fleet.Undisruptable(pod); why != "" && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			return stays(why)
		}
	}
	// Without the eviction API, the library would delete the pods.
	if version, err := drain.CheckEvictionSupport(p.kube); err != nil || version.Empty() {
		return errors.Join(errors.New("the eviction API cannot be found"), err)
	}
	began := time.Now()
	err := helper.DeleteOrEvictPods(list.Pods())
	if err != nil && time.Since(began) >= drainTimeout {
		return stays(err.Error())
	}
	return err
}

func stays(why string) error { return fmt.Errorf("%w, because %s", fleet.ErrStays, why) }

func (p *Provider) cordon(ctx context.Context, node string, on bool) error {
	ctx, cancel := context.WithTimeout(ctx, kubeTimeout)
	defer cancel()
	patch := fmt.Appendf(nil, `{"metadata": {"labels": {%q: %s}}, "spec": {"unschedulable": %t}}`, fleet.LabelDraining, map[bool]string{true: `"true"`, false: "null"}[on], on)
	_, err := p.kube.CoreV1().Nodes().Patch(ctx, node, types.MergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Tidy implements fleet.Reclaimer: it uncordons the nodes whose handover failed or was called off.
func (p *Provider) Tidy(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, kubeTimeout)
	defer cancel()
	nodes, err := p.kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: fleet.LabelDraining})
	if err != nil {
		return err
	}
	for _, node := range nodes.Items {
		if m, ok := p.cluster.MachineOfNode(node.Name, node.Spec.ProviderID); ok && !m.Removing && !m.HandingOver {
			err = errors.Join(err, p.cordon(ctx, node.Name, false))
		}
	}
	return err
}
