package provider

import (
	"context"

	"github.com/headroom-oracle/headroom/internal/externalgrpc"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/identity"
)

const (
	// annotationFake marks a Node that the autoscaler made up for an instance without one.
	annotationFake = "k8s.io/cluster-autoscaler/fake-node-reason"
	// outOfResources is the protocol's class of error after which the autoscaler tries another group.
	outOfResources = 1
)

func isFake(node *externalgrpc.Node) bool {
	return node.GetAnnotations()[annotationFake] != "" || node.GetName() == node.GetProviderId()
}

// identify returns the set and group behind a node, or nothing if it is not ours.
func (p *Provider) identify(node *externalgrpc.Node) (name, group string) {
	if !isFake(node) {
		machine, ok := p.cluster.Machines.OfNode(node.GetName(), node.GetProviderId())
		_, hasOurID := p.cluster.Names.SetOf(node.GetProviderId())
		if ok && !hasOurID && node.GetProviderId() != "" {
			p.foreignIDs.Store(machine.Name, node.GetProviderId())
		}
		return machine.Name, machine.Group
	}
	for _, machine := range p.cluster.Machines.List() {
		if p.instanceID(machine.Name) == node.GetProviderId() {
			return machine.Name, machine.Group
		}
	}
	for _, missing := range p.placeholders.where(func(u placeholder) bool { return p.instanceID(u.name) == node.GetProviderId() }) {
		return missing.name, missing.group
	}
	return "", ""
}

// instanceID is whatever providerID the Node really has, since the autoscaler deletes instances that match no Node.
func (p *Provider) instanceID(name string) string {
	stored, _ := p.foreignIDs.Load(name)
	if id, ok := stored.(string); ok {
		return id
	}
	return p.cluster.Names.ProviderID(name)
}

// NodeGroupForNode answers without a group for a node that is not ours.
func (p *Provider) NodeGroupForNode(_ context.Context, query *externalgrpc.NodeQuery) (*externalgrpc.GroupOfNode, error) {
	if _, isControlPlane := query.GetNode().GetLabels()[identity.LabelControlPlane]; isControlPlane {
		p.cluster.Identity.NoteControlPlane(query.GetNode().GetName())
	}
	name, group := p.identify(query.GetNode())
	if group == "" {
		return &externalgrpc.GroupOfNode{}, nil
	}
	g, err := p.group(group)
	if err != nil {
		return &externalgrpc.GroupOfNode{}, nil //nolint:nilerr // The machines of a group that left the file stay.
	}
	machine, _ := p.cluster.Machines.Get(name)
	t := p.targetsOf(g)
	if machine.Pinned != "" || p.cluster.Replacer.Progress().Involves(name) {
		// The autoscaler judges a node by the min in this reply. It would drain a pinned one in vain,
		// and would remove a replacement while that is still empty.
		g.Min = max(g.Min, t.total())
	}
	if p.shownAs(g)(machine) == g.Group {
		return &externalgrpc.GroupOfNode{Group: p.describeCurrent(g, t)}, nil
	}
	return &externalgrpc.GroupOfNode{Group: p.describeOutdated(g, t)}, nil
}

// NodeGroupNodes lists one instance for each unit of the target, and those on their way out.
func (p *Provider) NodeGroupNodes(_ context.Context, query *externalgrpc.GroupQuery) (*externalgrpc.Instances, error) {
	reply := &externalgrpc.Instances{}
	listed := map[string]bool{}
	for _, machine := range p.shownIn(query.GetId()) {
		listed[machine.Name] = true
		reply.Instances = append(reply.Instances, &externalgrpc.Instance{Id: p.instanceID(machine.Name), Status: statusOf(machine)})
	}
	for _, missing := range p.placeholders.of(query.GetId()) {
		if listed[missing.name] {
			// Its write was given up on, and landed after all.
			p.placeholders.drop(missing.name)
			continue
		}
		reply.Instances = append(reply.Instances, &externalgrpc.Instance{Id: p.instanceID(missing.name), Status: failed("NoRoom", missing.reason)})
	}
	return reply, nil
}

func statusOf(machine fleet.Machine) *externalgrpc.InstanceStatus {
	switch {
	case machine.Removing:
		return &externalgrpc.InstanceStatus{State: externalgrpc.InstanceStatus_DELETING}
	case machine.Joined:
		return &externalgrpc.InstanceStatus{State: externalgrpc.InstanceStatus_RUNNING}
	case machine.Failure != "":
		return failed("ProvisioningFailed", machine.Failure)
	case machine.Overdue:
		return failed("NeverJoined", "the machine did not become a Node in time: see its console and its log in Omni")
	default:
		return &externalgrpc.InstanceStatus{State: externalgrpc.InstanceStatus_CREATING}
	}
}

// failed makes the autoscaler delete the instance and try another group.
func failed(code, message string) *externalgrpc.InstanceStatus {
	return &externalgrpc.InstanceStatus{
		State: externalgrpc.InstanceStatus_CREATING,
		Error: &externalgrpc.InstanceError{Code: code, Message: message, Class: outOfResources},
	}
}
