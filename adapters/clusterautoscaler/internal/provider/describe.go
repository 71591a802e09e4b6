package provider

import (
	"context"
	"fmt"
	"strings"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/headroom-oracle/headroom/internal/externalgrpc"
)

// floor is the fewest machines that the group's two parts must keep between them.
func (p *Provider) floor(g Group, t targets) int {
	// Warm machines that do not exist yet are keepWarm's to add, and must not raise the max.
	least := max(g.Min, min(g.warm, t.total()))
	if p.cluster.Blocked() != nil || p.cluster.Fleet().Observing() {
		// The autoscaler drains a node before it asks to delete it, which would be in vain.
		least = max(least, t.total())
	}
	return least
}

// describeCurrent reports max = target + what fits, so that the autoscaler never asks for more.
func (p *Provider) describeCurrent(g Group, t targets) *externalgrpc.Group {
	room := p.cluster.Replacer.LeftForOthers(p.room(g))
	least := max(p.floor(g, t)-t.outdated, 0)
	most := max(min(t.current+room.Fits, g.Max-t.outdated), least)
	count := fmt.Sprintf("%d of at most %d machines of class %s", t.total(), g.Max, g.Class)
	if t.outdated > 0 {
		count += fmt.Sprintf(", %d of them in %s", t.outdated, g.Group+outdatedSuffix)
	}
	debug := fmt.Sprintf("%s: %s; %d more fit: %s", g.Group, count, room.Fits, room.Reason)
	if warnings, _ := p.warnings.Load(g.Group); warnings != nil && warnings != "" {
		debug += fmt.Sprint("; warnings: ", warnings)
	}
	return &externalgrpc.Group{Id: g.Group, MinSize: int32(least), MaxSize: int32(most), Debug: debug}
}

// describeOutdated reports max = target. Either part may shrink as far as the other leaves it free to,
// so that a busy machine in one never keeps an idle one in the other. If both do at once, delete refuses.
func (p *Provider) describeOutdated(g Group, t targets) *externalgrpc.Group {
	id := g.Group + outdatedSuffix
	least := min(max(p.floor(g, t)-t.current, 0), t.outdated)
	return &externalgrpc.Group{
		Id: id, MinSize: int32(least), MaxSize: int32(t.outdated),
		Debug: fmt.Sprintf("%s: %d machines made before the class, patches, labels or taints of group %s changed; each stays until it is unneeded or replaced",
			id, t.outdated, g.Group),
	}
}

// noteWarnings keeps the warnings of the group's template for its debug text, and logs the new ones.
func (p *Provider) noteWarnings(g Group, warnings []string) {
	p.warnings.Store(g.Group, strings.Join(warnings, "; "))
	p.cluster.Predictor.Announce("group "+g.Group, warnings)
}

// NodeGroups lists broken groups too, so that they can shrink.
func (p *Provider) NodeGroups(context.Context, *emptypb.Empty) (*externalgrpc.Groups, error) {
	reply := &externalgrpc.Groups{}
	for _, g := range p.groups() {
		t := p.targetsOf(g)
		// A part with machines is never left out: the autoscaler would lose track of those that are coming or going.
		isEmpty := t.current == 0 && len(p.shownIn(g.Group)) == 0
		leaveOut := isEmpty && p.stale.take(g.Group)
		if !leaveOut {
			reply.Groups = append(reply.Groups, p.describeCurrent(g, t))
		}
		if len(p.shownIn(g.Group+outdatedSuffix)) > 0 {
			reply.Groups = append(reply.Groups, p.describeOutdated(g, t))
		}
	}
	return reply, nil
}

// NodeGroupTargetSize never fails, since one failure would stop every group.
func (p *Provider) NodeGroupTargetSize(_ context.Context, query *externalgrpc.GroupQuery) (*externalgrpc.TargetSize, error) {
	size := len(p.placeholders.of(query.GetId()))
	for _, m := range p.shownIn(query.GetId()) {
		if !m.Removing {
			size++
		}
	}
	return &externalgrpc.TargetSize{Size: int32(size)}, nil
}
