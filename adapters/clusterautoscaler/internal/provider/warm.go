package provider

import (
	"context"
	"time"

	"github.com/headroom-oracle/headroom/internal/sleep"
)

// keepWarm grows the groups to what the oracle wants warm, until ctx ends.
// The autoscaler itself grows only for pods that wait.
func (p *Provider) keepWarm(ctx context.Context) {
	pause := time.Second
	for sleep.For(ctx, pause) {
		pause = time.Second
		if tried := p.warmUp(ctx); tried {
			// A machine that fails is deleted, and would otherwise be ordered again at once.
			pause = p.cluster.Waits.WarmRetry
		}
	}
}

func (p *Provider) warmUp(ctx context.Context) (tried bool) {
	p.resizing.Lock()
	defer p.resizing.Unlock()
	for _, g := range p.groups() {
		missing := g.warm - p.target(g.Group)
		count := min(missing, p.cluster.Replacer.LeftForOthers(p.cluster.Room(g.Class)).Fits)
		if count <= 0 || g.problem != nil {
			continue
		}
		tried = true
		if _, err := p.grow(ctx, g, count); err != nil {
			p.cluster.Log.WarnContext(ctx, "not all machines could be warmed up", "group", g.Group, "error", err)
		}
	}
	return tried
}

// shareOutWarm gives each class's warm machines to its groups in order.
func (p *Provider) shareOutWarm(groups []Group) {
	left := p.cluster.Warm()
	fill := func(g *Group, upTo int) {
		more := min(left[g.Class], upTo-g.warm)
		g.warm += more
		left[g.Class] -= more
	}
	// Machines that exist count first.
	for i, g := range groups {
		if left[g.Class] > 0 {
			fill(&groups[i], min(p.target(g.Group), g.Max))
		}
	}
	for i, g := range groups {
		if left[g.Class] > 0 {
			fill(&groups[i], g.Max)
		}
	}
}
