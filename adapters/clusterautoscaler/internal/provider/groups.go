package provider

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/oraclefeed"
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

// groups lists the file's groups, and then those that annotations ask for.
func (p *Provider) groups() []Group {
	groups := slices.Clone(p.configured)
	for _, g := range AnnotatedGroups(p.cluster, p.configured) {
		if g.problem != nil {
			// Nobody knows its min, so it keeps what it has.
			g.Min = len(p.machines(g.Group))
		}
		groups = append(groups, g)
	}
	for i := range groups {
		g := &groups[i]
		resolved, err := p.cluster.Blueprints.Resolve(g.Spec)
		g.Spec, g.problem = resolved, cmp.Or(g.problem, err)
	}
	p.shareOutWarm(groups)
	return groups
}

// Problem says why the group cannot grow, or is nil.
func (g Group) Problem() error { return g.problem }

// AnnotatedGroups lists the groups that annotations ask for, unless a configured group has their set or name.
func AnnotatedGroups(cluster *adapter.Cluster, configured []Group) (groups []Group) {
	for _, set := range cluster.Blueprints.WorkerSets() {
		class, _ := cluster.Fleet().Class(set.Class)
		name := fleet.LabelValue(set.ID)
		taken := slices.ContainsFunc(configured, func(g Group) bool { return g.Extends == set.ID || g.Group == name })
		annotated := class.Annotations[annotationMin] != "" || class.Annotations[annotationMax] != ""
		if annotated && !taken {
			groups = append(groups, annotatedGroup(name, set, class))
		}
	}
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
	return slices.DeleteFunc(p.cluster.Machines.List(), func(m fleet.Machine) bool { return m.Group != group || m.Removing })
}

// target counts both parts of a group.
func (p *Provider) target(group string) int {
	return len(p.machines(group)) + len(p.placeholders.of(group))
}

func (p *Provider) room(g Group) oraclefeed.Room {
	return p.cluster.Room(g.Class).BlockedBy(g.problem)
}
