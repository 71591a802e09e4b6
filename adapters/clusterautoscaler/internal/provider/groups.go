// Package provider answers Cluster Autoscaler's calls for one cluster. It only
// translates: the fleet does the work in Omni, and the oracle the arithmetic.
package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/headroom-oracle/headroom/internal/externalgrpc"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

// The annotations of the provider's own autoscaler, on a MachineClass.
const (
	annotationMin = "bearbinary.com/autoscale-min"
	annotationMax = "bearbinary.com/autoscale-max"
)

// MaxSize bounds a group.
const MaxSize = 1000

// Group is a node group. Its name is Spec.Group.
type Group struct {
	fleet.Spec
	// Min and Max count only Headroom's machines.
	Min, Max int
	// Size, where set, replaces the hardware that the oracle reports.
	Size talosnode.Size
	// Resources are extended resources, such as nvidia.com/gpu.
	Resources corev1.ResourceList
	// problem keeps the group from growing, but not from shrinking.
	problem error
	// warm is the group's part of what the oracle wants warm.
	warm int
}

// Provider implements the externalgrpc service. Reads come from memory.
type Provider struct {
	externalgrpc.UnimplementedCloudProviderServer
	cluster    *fleet.Cluster
	predictor  *fleet.Predictor
	kube       kubernetes.Interface
	configured []Group
	log        *slog.Logger

	// resizing makes a change and the check before it one step.
	resizing sync.Mutex
	// shrinking does the same for the removal of a node and the check of its group's min.
	shrinking sync.Mutex
	unmet     unmet
	stale     staleModels
	// warnings holds the warnings of each group's template as of the last Refresh, as one text.
	warnings sync.Map
	// reported holds the last logged problem of each group.
	reported sync.Map
	// foreignIDs holds, by set, the providerID of a Node that got one from elsewhere.
	foreignIDs sync.Map
}

// New returns the provider of a cluster with the groups from its file. kube may be nil.
func New(cluster *fleet.Cluster, kube kubernetes.Interface, groups []Group, log *slog.Logger) *Provider {
	p := &Provider{
		cluster: cluster, predictor: fleet.NewPredictor(cluster), kube: kube, configured: groups,
		log: log.With("cluster", cluster.Name()), stale: staleModels{groups: map[string]model{}},
	}
	cluster.ReclaimWith(p)
	cluster.ExplainWith(p.options)
	return p
}

// Run does the provider's own work until ctx ends.
func (p *Provider) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { p.predictor.Run(ctx) })
	running.Go(func() { p.KeepWarm(ctx) })
	running.Wait()
}

// groups lists the file's groups, and then those that annotations ask for.
func (p *Provider) groups() []Group {
	groups := slices.Clone(p.configured)
	for _, set := range p.cluster.WorkerSets() {
		class, _ := p.cluster.Fleet().Class(set.Class)
		name := fleet.LabelValue(set.ID)
		taken := slices.ContainsFunc(groups, func(g Group) bool { return g.Extends == set.ID || g.Group == name })
		if !taken && class.Annotations[annotationMin]+class.Annotations[annotationMax] != "" {
			g := annotatedGroup(name, set, class)
			if g.problem != nil {
				// Nobody knows its min, so it keeps what it has.
				g.Min = len(p.machines(name))
			}
			groups = append(groups, g)
		}
	}
	for i := range groups {
		g := &groups[i]
		var err error
		if g.Spec, err = p.cluster.Resolve(g.Spec); g.problem == nil {
			g.problem = err
		}
	}
	p.shareOutWarm(groups)
	return groups
}

// annotatedGroup subtracts the set's own machines, because the annotations count them too.
func annotatedGroup(name string, set fleet.WorkerSet, class fleet.Class) Group {
	g := Group{Spec: fleet.Spec{Group: name, Extends: set.ID}}
	least, minErr := strconv.Atoi(strings.TrimSpace(class.Annotations[annotationMin]))
	most, maxErr := strconv.Atoi(strings.TrimSpace(class.Annotations[annotationMax]))
	if minErr != nil || maxErr != nil || least < 0 || most < least || most > MaxSize {
		g.problem = fmt.Errorf("class %s needs %s and %s, as whole numbers with 0 ≤ min ≤ max ≤ %d", class.Name, annotationMin, annotationMax, MaxSize)
		return g
	}
	g.Min, g.Max = max(least-set.Count, 0), max(most-set.Count, 0)
	return g
}

func (p *Provider) group(id string) (Group, error) {
	for _, g := range p.groups() {
		if g.Group == id {
			return g, nil
		}
	}
	return Group{}, status.Errorf(codes.NotFound, "cluster %s has no node group %.80q: add it to the adapter's file", p.cluster.Name(), id)
}

// machines returns those of a group that count towards its target, oldest first.
func (p *Provider) machines(group string) []fleet.Machine {
	return slices.DeleteFunc(p.cluster.Machines(), func(m fleet.Machine) bool { return m.Group != group || m.Removing })
}

// target counts both parts of a group.
func (p *Provider) target(group string) int { return len(p.machines(group)) + len(p.unmet.of(group)) }

func (p *Provider) room(g Group) fleet.Room {
	room := p.cluster.Room(g.Class)
	if g.problem != nil {
		room.Fits, room.Reason = 0, g.problem.Error()
	}
	return room
}

// Refresh must succeed while the oracle or Omni is away, or the autoscaler gives up its whole loop.
func (p *Provider) Refresh(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	named := map[string]bool{}
	for _, g := range p.groups() {
		named[g.Group] = true
		if _, known := p.cluster.Fleet().Class(g.Class); g.problem == nil && !known {
			g.problem = fmt.Errorf("there is no class %q in Omni: see `omnictl get machineclasses`", g.Class)
		}
		template, unreadable := p.template(g)
		p.report(g.Group, cmp.Or(g.problem, unreadable))
		p.noteWarnings(g, template.Warnings)
		// The size is left out, since it is unknown until the oracle has answered and then follows the class.
		p.stale.update(g.Group, p.cluster.OriginOf(g.Spec, talosnode.Size{}), p.targetsOf(g).outdated)
	}
	for _, machine := range p.cluster.Machines() {
		if !named[machine.Group] {
			p.report(machine.Group, errors.New("it has machines and is not configured, so they stay: add the group with max 0 to let them go"))
		}
	}
	return &emptypb.Empty{}, nil
}

// report logs a group's problem when it changes.
func (p *Provider) report(group string, problem error) {
	if problem == nil {
		p.reported.Delete(group)
	} else if last, _ := p.reported.Swap(group, problem.Error()); last != problem.Error() {
		p.log.Warn("a node group cannot grow", "group", group, "error", problem)
	}
}

// Cleanup is sent when the autoscaler exits, and releases nothing.
func (p *Provider) Cleanup(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}
