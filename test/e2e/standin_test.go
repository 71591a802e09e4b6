package e2e

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/retry"

	"github.com/headroom-oracle/headroom/internal/externalgrpc"
	"github.com/headroom-oracle/headroom/test/harness"
)

// These are Cluster Autoscaler's defaults.
const (
	utilizationThreshold = 0.5
	// stabilizationDelay is how long a node must have been Ready to be preferred as its group's model.
	stabilizationDelay = time.Minute
	maxProvisionTime   = 15 * time.Minute
)

// standIn calls an adapter in Cluster Autoscaler's order, with its fake nodes, its back-off and its choice
// of a model for each group. It removes only nodes without ordinary pods, and packs only pods of one size.
type standIn struct {
	kube    *harness.Kube
	adapter externalgrpc.CloudProviderClient

	ignoreDaemonSets bool
	provisionTime    time.Duration

	// backoff is by group, emptySince by node, and unregisteredSince by instance.
	backoff, emptySince, unregisteredSince map[string]time.Time
	// models holds the last stable node of each group, for as long as the group is listed.
	models map[string]corev1.Node
}

// startStandIn reads the flags that we ship and then the given ones, and ignores those that it does not know.
func startStandIn(t *testing.T, kube *harness.Kube, a *adapter, flags ...string) {
	s := standIn{
		kube: kube, adapter: a, provisionTime: maxProvisionTime, models: map[string]corev1.Node{},
		backoff: map[string]time.Time{}, emptySince: map[string]time.Time{}, unregisteredSince: map[string]time.Time{},
	}
	for _, flag := range append(harness.ShippedAutoscalerFlags(t), flags...) {
		var err error
		switch name, value, _ := strings.Cut(flag, "="); name {
		case "--ignore-daemonsets-utilization":
			s.ignoreDaemonSets, err = strconv.ParseBool(value)
		case "--max-node-provision-time":
			s.provisionTime, err = time.ParseDuration(value)
		}
		require.NoError(t, err, flag)
	}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		for ctx := t.Context(); ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
			_ = s.loop(ctx) // An error abandons the loop, as it does in the real one.
		}
	})
}

func (s standIn) loop(ctx context.Context) error {
	if _, err := s.adapter.Refresh(ctx, empty); err != nil {
		return err
	}
	groups, err := s.adapter.NodeGroups(ctx, empty)
	if err != nil {
		return err
	}
	nodes, err := s.kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	pods, err := s.kube.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	settled := true
	// Of several stable nodes, the first becomes the group's model.
	for _, node := range slices.Backward(nodes.Items) {
		reply, err := s.adapter.NodeGroupForNode(ctx, &externalgrpc.NodeQuery{Node: onTheWire(node)})
		if err != nil {
			return err
		}
		group := reply.GetGroup()
		if group == nil {
			continue
		}
		if isStable(node) {
			s.models[group.GetId()] = node
		}
		waiting, err := s.removeIfUnneeded(ctx, group, node, s.isBusy(node, pods.Items))
		if err != nil {
			return err
		}
		settled = settled && !waiting
	}
	maps.DeleteFunc(s.models, func(id string, _ corev1.Node) bool {
		return !slices.ContainsFunc(groups.GetGroups(), func(g *externalgrpc.Group) bool { return g.GetId() == id })
	})
	for _, group := range groups.GetGroups() {
		upcoming, err := s.deleteFailed(ctx, group, nodes.Items)
		if err != nil {
			return err
		}
		settled = settled && !upcoming
	}
	pending := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Spec.NodeName != "" || len(pod.Status.Conditions) == 0 })
	if !settled || len(pending) == 0 {
		return nil
	}
	return s.scaleUp(ctx, groups.GetGroups(), pending)
}

func onTheWire(node corev1.Node) *externalgrpc.Node {
	return &externalgrpc.Node{Name: node.Name, ProviderId: node.Spec.ProviderID, Labels: node.Labels}
}

func isStable(node corev1.Node) bool {
	return !node.Spec.Unschedulable && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue && time.Since(c.LastTransitionTime.Time) > stabilizationDelay
	})
}

// isBusy says whether a node has an ordinary pod, or DaemonSets that count and use too much of it.
func (s standIn) isBusy(node corev1.Node, pods []corev1.Pod) bool {
	var cpu, memory float64
	for _, pod := range pods {
		if pod.Spec.NodeName != node.Name {
			continue
		}
		if owner := metav1.GetControllerOf(&pod); owner == nil || owner.Kind != "DaemonSet" {
			return true
		}
		requests, allocatable := pod.Spec.Containers[0].Resources.Requests, node.Status.Allocatable
		cpu += requests.Cpu().AsApproximateFloat64() / allocatable.Cpu().AsApproximateFloat64()
		memory += requests.Memory().AsApproximateFloat64() / allocatable.Memory().AsApproximateFloat64()
	}
	return !s.ignoreDaemonSets && max(cpu, memory) >= utilizationThreshold
}

// removeIfUnneeded says whether the node is so new that the scheduler may still fill it.
func (s standIn) removeIfUnneeded(ctx context.Context, group *externalgrpc.Group, node corev1.Node, busy bool) (bool, error) {
	fresh := time.Since(node.CreationTimestamp.Time) < 4*time.Second
	if busy || fresh || s.emptySince[node.Name].IsZero() {
		s.emptySince[node.Name] = time.Now()
		return fresh, nil
	}
	if time.Since(s.emptySince[node.Name]) <= 3*time.Second {
		return false, nil
	}
	target, err := s.adapter.NodeGroupTargetSize(ctx, &externalgrpc.GroupQuery{Id: group.GetId()})
	if err != nil || target.GetSize() <= group.GetMinSize() {
		return false, err
	}
	if err := setToBeDeleted(ctx, s.kube, node.Name, true); err != nil {
		return false, err
	}
	if err := s.deleteAboveMin(ctx, group, onTheWire(node)); err != nil {
		return false, errors.Join(err, setToBeDeleted(ctx, s.kube, node.Name, false))
	}
	return false, nil
}

// setToBeDeleted adds or lifts the taint that Cluster Autoscaler puts on a Node before it asks for its deletion.
func setToBeDeleted(ctx context.Context, kube *harness.Kube, nodeName string, on bool) error {
	taint := corev1.Taint{Key: "ToBeDeletedByClusterAutoscaler", Effect: corev1.TaintEffectNoSchedule}
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := kube.CoreV1().Nodes().Get(ctx, nodeName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(other corev1.Taint) bool { return other.Key == taint.Key })
		if on {
			node.Spec.Taints = append(node.Spec.Taints, taint)
		}
		_, err = kube.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
		return err
	})
}

func (s standIn) deleteAboveMin(ctx context.Context, group *externalgrpc.Group, node *externalgrpc.Node) error {
	target, err := s.adapter.NodeGroupTargetSize(ctx, &externalgrpc.GroupQuery{Id: group.GetId()})
	if err == nil && target.GetSize() > group.GetMinSize() {
		_, err = s.adapter.NodeGroupDeleteNodes(ctx, &externalgrpc.Deletion{Id: group.GetId(), Nodes: []*externalgrpc.Node{node}})
	}
	return err
}

// deleteFailed deletes the instances that carry an error, and those that have had no Node for the provision time.
func (s standIn) deleteFailed(ctx context.Context, group *externalgrpc.Group, nodes []corev1.Node) (upcoming bool, err error) {
	reply, err := s.adapter.NodeGroupNodes(ctx, &externalgrpc.GroupQuery{Id: group.GetId()})
	for _, instance := range reply.GetInstances() {
		id := instance.GetId()
		registered := slices.ContainsFunc(nodes, func(node corev1.Node) bool { return node.Spec.ProviderID == id })
		switch {
		case instance.GetStatus().GetError().GetCode() != "":
			s.backoff[group.GetId()] = time.Now().Add(4 * time.Second)
			_, err = s.adapter.NodeGroupDeleteNodes(ctx, &externalgrpc.Deletion{Id: group.GetId(), Nodes: []*externalgrpc.Node{fakeNode(id)}})
		case registered || instance.GetStatus().GetState() == externalgrpc.InstanceStatus_DELETING:
			delete(s.unregisteredSince, id)
		case s.unregisteredSince[id].IsZero():
			s.unregisteredSince[id], upcoming = time.Now(), true
		case time.Since(s.unregisteredSince[id]) <= s.provisionTime:
			upcoming = true
		default:
			// The real one only logs a refusal here.
			_ = s.deleteAboveMin(ctx, group, fakeNode(id))
		}
	}
	return upcoming, err
}

// model is what the group's next node is taken to be: a real node if there has been one, and only else the template.
func (s standIn) model(ctx context.Context, group string) (node corev1.Node, err error) {
	if node, ok := s.models[group]; ok {
		return node, nil
	}
	template, err := s.adapter.NodeGroupTemplateNodeInfo(ctx, &externalgrpc.GroupQuery{Id: group})
	if err != nil {
		return node, err
	}
	err = node.Unmarshal(template.GetLegacyNode())
	return node, err
}

// scaleUp grows the group that wastes least on the first pending pod.
func (s standIn) scaleUp(ctx context.Context, groups []*externalgrpc.Group, pending []corev1.Pod) error {
	pod := pending[0]
	pending = slices.DeleteFunc(pending, func(other corev1.Pod) bool { return other.Labels["app"] != pod.Labels["app"] })
	var best *externalgrpc.Resize
	leastWaste := math.Inf(1)
	for _, group := range groups {
		query := &externalgrpc.GroupQuery{Id: group.GetId()}
		target, err := s.adapter.NodeGroupTargetSize(ctx, query)
		if err != nil {
			return err
		}
		// Up to 1.34, one group without a template stops the scale-up of all.
		node, err := s.model(ctx, group.GetId())
		if err != nil {
			return err
		}
		if time.Now().Before(s.backoff[group.GetId()]) {
			continue
		}
		perNode, waste := packing(pod, node)
		if room := group.GetMaxSize() - target.GetSize(); perNode > 0 && room > 0 && waste < leastWaste {
			leastWaste, best = waste, &externalgrpc.Resize{Id: group.GetId(), Delta: min(room, int32((len(pending)+perNode-1)/perNode))}
		}
	}
	if best == nil {
		return nil
	}
	_, err := s.adapter.NodeGroupIncreaseSize(ctx, best)
	if err != nil {
		s.backoff[best.GetId()] = time.Now().Add(2 * time.Second)
	}
	return err
}

func packing(pod corev1.Pod, node corev1.Node) (perNode int, waste float64) {
	tolerated := !slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return !slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == taint.Key })
	})
	if !tolerated || !labels.SelectorFromSet(pod.Spec.NodeSelector).Matches(labels.Set(node.Labels)) {
		return 0, 0
	}
	perNode = math.MaxInt
	for name, request := range pod.Spec.Containers[0].Resources.Requests {
		if have := node.Status.Allocatable[name]; !request.IsZero() {
			perNode = min(perNode, int(have.MilliValue()/request.MilliValue()))
			waste += 1 - request.AsApproximateFloat64()/have.AsApproximateFloat64()
		}
	}
	return perNode, waste
}
