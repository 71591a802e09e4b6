package provider

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/internal/fleet"
)

// KeepWarm grows the groups to what the oracle wants warm, until ctx ends.
// The autoscaler itself grows only for pods that wait.
func (p *Provider) KeepWarm(ctx context.Context) {
	for pause := time.Second; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		// A machine that fails is deleted and would be ordered again at once.
		if pause = time.Second; p.warmUp(ctx) {
			pause = p.cluster.Fleet().Waits().WarmRetry
		}
	}
}

func (p *Provider) warmUp(ctx context.Context) (tried bool) {
	p.resizing.Lock()
	defer p.resizing.Unlock()
	for _, g := range p.groups() {
		if count := min(g.warm-p.target(g.Group), p.cluster.Room(g.Class).Fits); count > 0 && g.problem == nil {
			tried = true
			if _, err := p.grow(ctx, g, count); err != nil {
				p.log.WarnContext(ctx, "not all machines could be warmed up", "group", g.Group, "error", err)
			}
		}
	}
	return tried
}

// shareOutWarm gives each class's warm machines to its groups in order, less those of the user's own sets.
// Machines that exist count first.
func (p *Provider) shareOutWarm(groups []Group) {
	warm := p.cluster.Warm()
	for _, set := range p.cluster.WorkerSets() {
		warm[set.Class] -= set.Count
	}
	for _, most := range []func(Group) int{func(g Group) int { return min(p.target(g.Group), g.Max) }, func(g Group) int { return g.Max }} {
		for i := range groups {
			if g := &groups[i]; warm[g.Class] > 0 {
				more := min(warm[g.Class], most(*g)-g.warm)
				g.warm, warm[g.Class] = g.warm+more, warm[g.Class]-more
			}
		}
	}
}

// Protects keeps a group's oldest machines, up to its min.
func (p *Provider) Protects(_ context.Context, m fleet.Machine) (string, error) {
	groups := p.groups()
	i := slices.IndexFunc(groups, func(g Group) bool { return g.Group == m.Group })
	if i < 0 {
		return "its group is not configured", nil
	}
	if slices.IndexFunc(p.machines(m.Group), func(other fleet.Machine) bool { return other.Name == m.Name }) < groups[i].Min {
		return fmt.Sprintf("group %s has a min of %d", m.Group, groups[i].Min), nil
	}
	return "", nil
}

// options are the groups that are under their max.
func (p *Provider) options(context.Context) (options []fleet.Option) {
	for _, g := range p.groups() {
		if node, err := p.templateNode(g); err == nil && p.target(g.Group) < g.Max {
			options = append(options, fleet.Option{Node: node, Class: g.Class, Room: p.room(g)})
		}
	}
	return options
}
