package provider

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/emptypb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headroom-oracle/headroom/internal/externalgrpc"
	"github.com/headroom-oracle/headroom/internal/fleet"
)

// labelGPU makes the autoscaler wait for a node's device plugin, so only GPU nodes carry it.
const labelGPU = "headroom.dev/gpu"

// labels are those that Headroom puts on the group's nodes.
func (p *Provider) labels(g Group) map[string]string {
	labels := map[string]string{fleet.LabelGroup: g.Group, corev1.LabelInstanceTypeStable: fleet.LabelValue(g.Class)}
	if host := p.cluster.Room(g.Class).Host; host != "" {
		labels[corev1.LabelTopologyZone] = fleet.LabelValue(host)
	}
	if _, ok := g.Resources["nvidia.com/gpu"]; ok {
		labels[labelGPU] = "nvidia"
	}
	// The user's own labels win, wherever they are set.
	inherited, _ := p.cluster.Template(g.Spec, fleet.Size{})
	maps.Copy(labels, inherited.Labels)
	labels[fleet.LabelGroup] = g.Group
	return labels
}

func (p *Provider) templateNode(g Group) (*corev1.Node, error) {
	room := p.cluster.Room(g.Class)
	size := fleet.Size{CPUs: cmp.Or(g.Size.CPUs, room.Size.CPUs), Memory: cmp.Or(g.Size.Memory, room.Size.Memory), Disk: cmp.Or(g.Size.Disk, room.Size.Disk)}
	if size.CPUs == 0 || size.Memory == 0 {
		return nil, cmp.Or(g.problem, errors.New("the size of its machines is not known: "+room.Reason))
	}
	template, err := p.cluster.Template(g.Spec, size)
	if err != nil {
		return nil, err
	}
	maps.Copy(template.Capacity, g.Resources)
	class, _ := p.cluster.Fleet().Class(g.Class)
	labels := map[string]string{corev1.LabelOSStable: "linux", corev1.LabelArchStable: class.Arch, corev1.LabelHostname: "template"}
	maps.Copy(labels, p.labels(g))
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "template", Labels: labels},
		Spec:       corev1.NodeSpec{Taints: template.Taints},
		Status: corev1.NodeStatus{
			Capacity: template.Capacity, Allocatable: template.Allocatable(),
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}, nil
}

// NodeGroupTemplateNodeInfo fails as Unimplemented, the one error after which every release goes on with the other groups.
func (p *Provider) NodeGroupTemplateNodeInfo(_ context.Context, query *externalgrpc.GroupQuery) (*externalgrpc.Template, error) {
	g, err := p.group(query.GetId())
	var node *corev1.Node
	if err == nil {
		node, err = p.templateNode(g)
	}
	var encoded []byte
	if err == nil {
		encoded, err = node.Marshal()
	}
	if err != nil {
		return nil, status.Errorf(codes.Unimplemented, "group %.80q has no template: %v", query.GetId(), err)
	}
	return &externalgrpc.Template{Node: encoded, LegacyNode: encoded}, nil
}

// GPULabel names the label of nodes that have a GPU.
func (p *Provider) GPULabel(context.Context, *emptypb.Empty) (*externalgrpc.Label, error) {
	return &externalgrpc.Label{Label: labelGPU}, nil
}

// GetAvailableGPUTypes lists the values of that label.
func (p *Provider) GetAvailableGPUTypes(context.Context, *emptypb.Empty) (*externalgrpc.GPUTypes, error) {
	return &externalgrpc.GPUTypes{Types: map[string]*anypb.Any{"nvidia": {}}}, nil
}
