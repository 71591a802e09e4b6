package provider

import (
	"context"
	"fmt"
	"slices"

	"github.com/headroom-oracle/headroom/internal/fleet"
)

// handOver runs one round of replacement and handover, and removes the machines that they have emptied.
func (p *Provider) handOver(ctx context.Context) {
	for _, m := range p.cluster.Replacer.Round(ctx, p.autoscaler(ctx)) {
		if err := p.removeEmptied(ctx, m); err != nil {
			p.cluster.Log.WarnContext(ctx, "a machine that has been drained could not be removed", "machine", m.Name, "error", err)
		}
	}
}

// keptMachines says why each machine that must stay does. A group keeps its oldest, up to its min.
// One that is being replaced counts as the newest, and its successor may take its place even in a group that is below its min.
func (p *Provider) keptMachines() map[string]string {
	groups := map[string]Group{}
	for _, g := range p.groups() {
		groups[g.Group] = g
	}
	replacing := p.cluster.Replacer.Progress()
	machines := slices.DeleteFunc(p.cluster.Machines.List(), func(m fleet.Machine) bool { return m.Removing })
	if i := slices.IndexFunc(machines, func(m fleet.Machine) bool { return m.Name == replacing.Old }); i >= 0 {
		machines = slices.Concat(machines[:i], machines[i+1:], machines[i:i+1])
	}
	kept, older := map[string]string{}, map[string]int{}
	var successorsGroup string
	for _, m := range machines {
		switch g, configured := groups[m.Group]; {
		case !configured:
			kept[m.Name] = "its group is not configured"
		case m.Name == replacing.Old && m.Group == successorsGroup:
		case older[m.Group] < g.Min:
			kept[m.Name] = hasMin(g)
		}
		older[m.Group]++
		if m.Name == replacing.New {
			successorsGroup = m.Group
		}
	}
	return kept
}

func (p *Provider) removeEmptied(ctx context.Context, m fleet.Machine) error {
	why := "it is owed to another cluster"
	if p.cluster.Replacer.Progress().Old == m.Name {
		why = "it is being replaced"
	}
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
