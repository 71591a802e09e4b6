package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/internal/externalgrpc"
	"github.com/headroom-oracle/headroom/internal/fleet"
)

// taintToBeDeleted is what the autoscaler puts on every Node before it drains or deletes it.
const taintToBeDeleted = "ToBeDeletedByClusterAutoscaler"

// NodeGroupIncreaseSize keeps the machines that fit, and lists the rest as failed.
func (p *Provider) NodeGroupIncreaseSize(ctx context.Context, resize *externalgrpc.Resize) (*emptypb.Empty, error) {
	p.resizing.Lock()
	defer p.resizing.Unlock()
	if name, outdated := parseID(resize.GetId()); outdated {
		return nil, status.Errorf(codes.InvalidArgument, "group %.80q can only shrink: grow %.80q", resize.GetId(), name)
	}
	g, err := p.group(resize.GetId())
	if err != nil {
		return nil, err
	}
	delta := int(resize.GetDelta())
	if target := p.target(g.Group); g.problem == nil && (delta < 1 || target+delta > g.Max) {
		return nil, status.Errorf(codes.InvalidArgument, "group %s has %d machines and a max of %d, so it cannot grow by %d", g.Group, target, g.Max, delta)
	}
	missing, err := p.grow(ctx, g, delta)
	if g.problem != nil || len(missing) == delta {
		return nil, status.Errorf(codes.FailedPrecondition, "group %s cannot grow: %v", g.Group, err)
	}
	if err != nil {
		p.placeholders.add(g.Group, err.Error(), missing)
	}
	return &emptypb.Empty{}, nil
}

// grow returns the names of the machines that it could not add, and why.
func (p *Provider) grow(ctx context.Context, g Group, count int) (missing []string, err error) {
	names := make([]string, min(max(count, 0), MaxSize))
	for i := range names {
		names[i] = p.cluster.Names.New(g.Group)
	}
	if g.problem != nil {
		return names, g.problem
	}
	spec := p.spec(g)
	spec.Annotations = map[string]string{annotationSettings: g.settingsDigest()}
	maps.Copy(spec.Annotations, g.Annotations)
	if spec, err = p.cluster.Origins.Of(spec, p.size(g)).RecordedOn(spec); err != nil {
		return names, err
	}
	created, err := p.cluster.Creator.Create(ctx, spec, names...)
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(created, name) }), err
}

// NodeGroupDeleteNodes removes exactly the named machines. One that is already gone counts as removed.
func (p *Provider) NodeGroupDeleteNodes(ctx context.Context, deletion *externalgrpc.Deletion) (*emptypb.Empty, error) {
	var errs []error
	for _, node := range deletion.GetNodes() {
		errs = append(errs, p.delete(ctx, deletion.GetId(), node))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, status.Error(codes.FailedPrecondition, err.Error())
	}
	return &emptypb.Empty{}, nil
}

func (p *Provider) delete(ctx context.Context, from string, node *externalgrpc.Node) error {
	// A machine may have become outdated while it was drained, so either of its group's IDs will do.
	from, _ = parseID(from)
	name, group := p.identify(node)
	if name == "" {
		set, hasOurID := p.cluster.Names.SetOf(node.GetProviderId())
		if _, exists := p.cluster.Machines.Get(set); hasOurID && !exists {
			return p.cluster.Current()
		}
	}
	if name == "" || group != from {
		return fmt.Errorf("node %.80q stays, because it is no machine of group %.80q", node.GetName(), from)
	}
	if isFake(node) {
		p.placeholders.drop(name)
		return p.cluster.Remover.Cancel(ctx, name, "Cluster Autoscaler gave up on it")
	}
	if err := p.checkTainted(ctx, name, node.GetName()); err != nil {
		return fmt.Errorf("node %.80q stays, because %w", node.GetName(), err)
	}
	p.shrinking.Lock()
	defer p.shrinking.Unlock()
	if err := p.checkMin(group, name); err != nil {
		return fmt.Errorf("node %.80q stays, because %w", node.GetName(), err)
	}
	return p.cluster.Remover.Remove(ctx, name, "Cluster Autoscaler no longer needs it")
}

// checkTainted makes sure that the autoscaler has drained this very node, and not its double in a restored copy.
// Without access to Kubernetes, the adapter has only the autoscaler's word.
func (p *Provider) checkTainted(ctx context.Context, set, nodeName string) error {
	if machine, _ := p.cluster.Machines.Get(set); p.cluster.Kube == nil || machine.Removing {
		return nil
	}
	if err := p.cluster.Current(); err != nil {
		return err
	}
	node, err := p.cluster.Kube.Direct.Node(ctx, nodeName)
	if err != nil {
		return fmt.Errorf("the adapter cannot read it: %w", err)
	}
	if node == nil {
		return errors.New("the adapter's Kubernetes has no such Node: check that the autoscaler does not run on a copy")
	}
	if !isToBeDeleted(node) {
		return fmt.Errorf("it lacks the taint %s in the adapter's Kubernetes: check that the autoscaler does not run on a copy", taintToBeDeleted)
	}
	return nil
}

func isToBeDeleted(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == taintToBeDeleted })
}

// checkMin refuses to take a group below its min, or below what is to be warm.
// The autoscaler checks each of a group's two parts on its own, so it may ask for that.
func (p *Provider) checkMin(group, leaving string) error {
	g, err := p.group(group)
	configured := err == nil
	machines := p.machines(group)
	stillCounts := slices.ContainsFunc(machines, func(m fleet.Machine) bool { return m.Name == leaving })
	switch {
	case !configured || !stillCounts:
		return nil
	case len(machines) <= g.Min:
		return fmt.Errorf("group %s has a min of %d", group, g.Min)
	case len(machines) <= g.warm:
		return fmt.Errorf("group %s is to keep %d machines warm", group, g.warm)
	}
	return nil
}

// NodeGroupDecreaseTargetSize cancels as much of the delta as is still pending. The delta
// may include machines that did arrive, and an error would stop every group for good.
func (p *Provider) NodeGroupDecreaseTargetSize(ctx context.Context, resize *externalgrpc.Resize) (*emptypb.Empty, error) {
	p.resizing.Lock()
	defer p.resizing.Unlock()
	left := -int(resize.GetDelta())
	for _, missing := range p.placeholders.of(resize.GetId()) {
		if left > 0 {
			p.placeholders.drop(missing.name)
			left--
		}
	}
	for _, machine := range slices.Backward(p.machines(resize.GetId())) {
		// A machine with a node name may be registering at this moment.
		if left <= 0 || machine.Joined || machine.NodeName != "" {
			continue
		}
		if err := p.cluster.Remover.Cancel(ctx, machine.Name, "Cluster Autoscaler took its request back"); err != nil {
			p.cluster.Log.WarnContext(ctx, "a pending machine could not be cancelled", "machine", machine.Name, "error", err)
			continue
		}
		left--
	}
	return &emptypb.Empty{}, nil
}
