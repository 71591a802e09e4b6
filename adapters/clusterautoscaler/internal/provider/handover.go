package provider

import (
	"context"
	"fmt"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/handover"
)

// handOver runs one round of the handover, and removes the machines that it has emptied.
func (p *Provider) handOver(ctx context.Context) {
	for _, m := range p.cluster.Handover.Round(ctx, handover.Autoscaler{Keeps: p.keptMachines()}) {
		if err := p.removeEmptied(ctx, m); err != nil {
			p.cluster.Log.WarnContext(ctx, "a machine that is owed could not be removed", "machine", m.Name, "error", err)
		}
	}
}

// keptMachines says why each machine that must stay does. A group keeps its oldest, up to its min.
func (p *Provider) keptMachines() map[string]string {
	mins := map[string]int{}
	for _, g := range p.groups() {
		mins[g.Group] = g.Min
	}
	kept, older := map[string]string{}, map[string]int{}
	for _, m := range p.cluster.Machines.List() {
		if m.Removing {
			continue
		}
		switch least, configured := mins[m.Group]; {
		case !configured:
			kept[m.Name] = "its group is not configured"
		case older[m.Group] < least:
			kept[m.Name] = fmt.Sprintf("group %s has a min of %d", m.Group, least)
		}
		older[m.Group]++
	}
	return kept
}

func (p *Provider) removeEmptied(ctx context.Context, m fleet.Machine) error {
	const why = "it is owed to another cluster"
	p.shrinking.Lock()
	defer p.shrinking.Unlock()
	// The autoscaler may have removed another machine of the group since the round began.
	if kept := p.keptMachines()[m.Name]; kept != "" {
		return fmt.Errorf("it stays, because %s", kept)
	}
	if !m.Joined {
		return p.cluster.Remover.Cancel(ctx, m.Name, why)
	}
	return p.cluster.Remover.Remove(ctx, m.Name, why)
}
