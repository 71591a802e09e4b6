package provider

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"

	"github.com/headroom-oracle/headroom/internal/fleet"
)

// The autoscaler takes every new node of a group to be like one that the group already has. So once a
// class has been enlarged, a pod that needs the new size would wait for as long as an old node exists.
// Machines that are unlike new ones are therefore shown as a second group, which can only shrink.

const (
	// outdatedSuffix ends the ID of that second group. No group's own name can hold a colon.
	outdatedSuffix = ":outdated"
	// annotationSettings, on a machine's set, holds the settingsDigest that its group had.
	annotationSettings = "headroom.dev/group-settings"
)

// parseID returns the group behind an ID that the autoscaler sent, and which of its two parts is meant.
func parseID(id string) (group string, outdated bool) { return strings.CutSuffix(id, outdatedSuffix) }

// settingsDigest covers what the adapter's file says of the group's nodes.
func (g Group) settingsDigest() string {
	var taints []string
	for _, taint := range g.Taints {
		taints = append(taints, taint.ToString())
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", g.Labels, taints))
	return fmt.Sprintf("%x", sum[:6])
}

// hasOtherSettings is false for a machine of the first release, which recorded none.
func hasOtherSettings(m fleet.Machine, digest string) bool {
	then, recorded := m.Annotations[annotationSettings]
	return recorded && then != digest
}

// shownAs returns a function that gives the ID under which a machine of the group is shown.
// A machine stays where it was ordered until it has joined, since the autoscaler waits for it there.
func (p *Provider) shownAs(g Group) func(fleet.Machine) string {
	builtOtherwise := p.cluster.Predictor.Outdated(g.Spec)
	settings := g.settingsDigest()
	return func(m fleet.Machine) string {
		outdated := builtOtherwise(m) || hasOtherSettings(m, settings)
		if outdated && m.Joined && g.problem == nil {
			return g.Group + outdatedSuffix
		}
		return g.Group
	}
}

// shownIn returns the machines under an ID, with those on their way out.
func (p *Provider) shownIn(id string) (machines []fleet.Machine) {
	name, _ := parseID(id)
	shownAs := func(fleet.Machine) string { return name }
	if g, err := p.group(name); err == nil {
		shownAs = p.shownAs(g)
	}
	for _, m := range p.cluster.Machines.List() {
		if m.Group == name && shownAs(m) == id {
			machines = append(machines, m)
		}
	}
	return machines
}

// targets are the sizes of a group's two parts. Its min and max apply to their sum.
type targets struct{ current, outdated int }

func (t targets) total() int { return t.current + t.outdated }

func (p *Provider) targetsOf(g Group) targets {
	t := targets{current: len(p.placeholders.of(g.Group))}
	shownAs := p.shownAs(g)
	for _, m := range p.machines(g.Group) {
		if shownAs(m) == g.Group {
			t.current++
		} else {
			t.outdated++
		}
	}
	return t
}

// staleTemplates tracks the groups of which the autoscaler may remember a node that is unlike new ones.
// It goes by the last node that a group had, by default for ten years, and forgets it only when the
// group is missing from the list. So such a group is left out of the list once.
type staleTemplates struct {
	mu     sync.Mutex
	groups map[string]groupTemplate
}

// groupTemplate is what a group's next node is made from, as of the last Refresh.
type groupTemplate struct {
	origin fleet.Origin
	// outdated counts the group's outdated machines. It shows a change made while the adapter was down.
	outdated int
	stale    bool
}

func (s *staleTemplates) update(group string, origin fleet.Origin, outdated int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before, known := s.groups[group]
	changed := known && before.origin != origin || outdated > before.outdated
	s.groups[group] = groupTemplate{origin: origin, outdated: outdated, stale: before.stale || changed}
}

// take says whether the group is stale, and counts it as forgotten from then on.
func (s *staleTemplates) take(group string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	template := s.groups[group]
	if !template.stale {
		return false
	}
	template.stale = false
	s.groups[group] = template
	return true
}
