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
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

const (
	// labelGPU makes the autoscaler wait for a node's device plugin, so only GPU nodes carry it.
	labelGPU        = "headroom.dev/gpu"
	taintNoTemplate = "headroom.dev/no-template"
	templateName    = "template"
)

// spec is what the group's machines are made from. It holds only Headroom's own labels,
// since a copy of an inherited one would hide later edits to the patch that it came from.
func (p *Provider) spec(g Group) fleet.Spec {
	spec := g.Spec
	spec.Labels = map[string]string{}
	maps.Copy(spec.Labels, g.Labels)
	spec.Labels[fleet.LabelGroup] = g.Group

	spec.DefaultLabels = map[string]string{corev1.LabelInstanceTypeStable: fleet.LabelValue(g.Class)}
	if host := p.cluster.Room(g.Class).Host; host != "" {
		spec.DefaultLabels[corev1.LabelTopologyZone] = fleet.LabelValue(host)
	}
	if _, ok := g.Resources["nvidia.com/gpu"]; ok {
		spec.DefaultLabels[labelGPU] = "nvidia"
	}
	return spec
}

// size is the hardware of the group's machines. It is zero where neither the file nor the oracle gives it.
func (p *Provider) size(g Group) talosnode.Size {
	reported := p.cluster.Room(g.Class).Size
	return talosnode.Size{
		CPUs:   cmp.Or(g.Size.CPUs, reported.CPUs),
		Memory: cmp.Or(g.Size.Memory, reported.Memory),
		Disk:   cmp.Or(g.Size.Disk, reported.Disk),
	}
}

func (p *Provider) template(g Group) (talosnode.Template, error) {
	return p.cluster.Predictor.Template(p.spec(g), p.size(g), g.Resources)
}

func (p *Provider) templateNode(g Group) (*corev1.Node, error) {
	if size := p.size(g); size.CPUs == 0 || size.Memory == 0 {
		return nil, cmp.Or(g.problem, errors.New("the size of its machines is not known: "+p.cluster.Room(g.Class).Reason))
	}
	template, err := p.template(g)
	if err != nil {
		return nil, err
	}
	class, _ := p.cluster.Fleet().Class(g.Class)
	labels := map[string]string{corev1.LabelOSStable: "linux", corev1.LabelArchStable: class.Arch}
	maps.Copy(labels, template.Labels)
	labels[corev1.LabelHostname] = templateName
	return readyNode(labels, template.Taints, template.Capacity, template.Allocatable()), nil
}

// unusableNode holds no pod, and its taint tells the owner of a waiting pod why.
func unusableNode() *corev1.Node {
	nothing := corev1.ResourceList{corev1.ResourceCPU: {}, corev1.ResourceMemory: {}, corev1.ResourcePods: {}}
	return readyNode(
		map[string]string{corev1.LabelHostname: templateName},
		[]corev1.Taint{{Key: taintNoTemplate, Effect: corev1.TaintEffectNoSchedule}},
		nothing, nothing,
	)
}

func readyNode(labels map[string]string, taints []corev1.Taint, capacity, allocatable corev1.ResourceList) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: templateName, Labels: labels},
		Spec:       corev1.NodeSpec{Taints: taints},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: allocatable,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

// NodeGroupTemplateNodeInfo answers with an unusable node where it cannot predict the real one.
// Up to release 1.34 any error here, even Unimplemented, stops the growth of every group.
// Outdated machines get that answer too, since no more of them can be made.
func (p *Provider) NodeGroupTemplateNodeInfo(_ context.Context, query *externalgrpc.GroupQuery) (*externalgrpc.Template, error) {
	g, err := p.group(query.GetId())
	var node *corev1.Node
	if err == nil {
		node, err = p.templateNode(g)
	}
	if err != nil {
		node = unusableNode()
	}
	encoded, err := node.Marshal()
	if err != nil {
		return nil, status.Errorf(codes.Internal, "the template of group %.80q cannot be encoded: %v", query.GetId(), err)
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
