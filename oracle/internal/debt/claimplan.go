package debt

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// ClaimPlan is how things stand for one of a scene's claims.
type ClaimPlan struct {
	// At is the calendar time that the plan is for.
	At time.Time
	// Drains are the machines that go for the claim.
	Drains []*share.Occupant
	// Short is what is still missing once all debts are paid.
	Short model.Room

	scene  *Scene
	reason model.Reason
	// claimant lacks what the claim needs beyond what it has.
	claimant share.Creditor
	// free is the room that nobody has, and keptForOthers what the claim must leave alone.
	free, keptForOthers model.Room
}

// PlanForHost weighs a claim of the host, given as it is in the first moment's Claims.
// The plan is for the first moment of the horizon at which it is short, or else for its last.
func (s *Scene) PlanForHost(claim share.Creditor) (p ClaimPlan) {
	owed := s.Owed()
	for _, moment := range s.momentsOf(claim) {
		if p = s.plan(moment, owed, claim, model.ReasonHost); len(p.Short) > 0 {
			break
		}
	}
	return p
}

// PlanForCluster weighs a claim that has raised a cluster's guarantee, and lacks machines of this much room.
func (s *Scene) PlanForCluster(cluster string, size model.Room) ClaimPlan {
	lacks := s.Horizon[0].Entitlement(cluster, s.Occupancy.Use).Unused.AtMost(size)
	return s.plan(s.Horizon[0], s.Owed(), share.Creditor{Name: cluster, Lacks: lacks}, model.ReasonGuarantee)
}

func (s *Scene) plan(moment share.Moment, owed []share.Owed, claimant share.Creditor, reason model.Reason) ClaimPlan {
	isClaimant := func(creditor share.Creditor) bool { return creditor.Name == claimant.Name }
	then := s.at(moment)
	p := ClaimPlan{At: s.At, scene: s, reason: reason, claimant: claimant, free: then.Free}
	if moment.From.After(p.At) {
		p.At = moment.From
	}
	for kept := range share.Entitlements(moment, then.Use, nil).KeptFrom(claimant.Name) {
		if !isClaimant(kept.Creditor) {
			p.keptForOthers.Add(kept.Lacks)
		}
	}
	due := slices.DeleteFunc(slices.Clone(owed), func(o share.Owed) bool { return !o.Overdue && o.From.After(p.At) })
	for _, o := range due {
		if o.Reason == reason && slices.ContainsFunc(o.Creditors, isClaimant) {
			p.Drains = append(p.Drains, o.Going...)
		}
	}

	shortAfter := func(freed model.Room) model.Room {
		return claimant.Lacks.Beyond(p.free.Plus(freed).Minus(p.keptForOthers))
	}
	if p.Short = shortAfter(share.SizeOf(share.Going(due))); len(p.Short) == 0 {
		return p
	}
	// No machine is owed for a claim that cannot be met, so the telling figure counts those that could have been.
	if evenThen := shortAfter(p.couldGo()); len(evenThen) > 0 {
		p.Short = evenThen
	}
	return p
}

// couldGo is the most that the willing clusters have borrowed in machines that can be removed.
func (p ClaimPlan) couldGo() (total model.Room) {
	for cluster, borrowed := range p.borrowed() {
		var removable model.Room
		for _, occupant := range p.scene.Occupancy.Occupants {
			if occupant.Cluster == cluster && p.scene.roleFor(p.reason, occupant) == share.Removable {
				removable.Add(occupant.Size)
			}
		}
		total.Add(borrowed.AtMost(removable))
		if onNodes := removable.OnNodes(); len(onNodes) > 0 {
			// No node gives more than the cluster has borrowed in all.
			for i, part := range onNodes {
				onNodes[i].Amount = min(part.Amount, borrowed.Of(model.Room{part}.Pooled()[0].Resource))
			}
			total.Add(onNodes)
		}
	}
	return total
}

// borrowed is what each other cluster uses beyond its guarantee.
func (p ClaimPlan) borrowed() map[string]model.Room {
	use, borrowed := p.scene.Occupancy.Use, map[string]model.Room{}
	for cluster := range use {
		if room := p.scene.Horizon[0].Entitlement(cluster, use).Borrowed(); len(room) > 0 && cluster != p.claimant.Name {
			borrowed[cluster] = room
		}
	}
	return borrowed
}

// Describe gives the figures of the resources that are short, and the next step.
func (p ClaimPlan) Describe() string {
	text := fmt.Sprintf("it needs %s; %s is free, guarantees and other claims keep %s, and clusters would give back at most %s, so it is short of %s",
		p.figure(p.claimant.Lacks), p.figure(p.free), p.figure(p.keptForOthers), p.figure(p.couldGo()), p.Short)

	borrowed := p.borrowed()
	for _, cluster := range slices.Sorted(maps.Keys(borrowed)) {
		if helps := len(borrowed[cluster].AtMost(p.Short.AtLeast(p.Short.Pooled()))) > 0; helps && !p.scene.IsWilling(cluster, p.reason) {
			return fmt.Sprintf("%s. Cluster %s has borrowed %s, and does not give it back for this: list %s in its reclaim, or claim less",
				text, cluster, p.figureInAll(borrowed[cluster]), p.reason)
		}
	}
	for _, occupant := range p.scene.Occupancy.Occupants {
		if occupant.Stays != "" && !p.scene.AskAgain {
			return fmt.Sprintf("%s. Machine %s stays: %s", text, occupant.Name, occupant.Stays)
		}
	}
	return text + ": claim less, or lower a guarantee"
}

// figure words as much of a room as is about the resources that are short.
func (p ClaimPlan) figure(room model.Room) string {
	shown := slices.Clone(p.Short)
	for i := range shown {
		shown[i].Amount = max(0, room.Of(shown[i].Resource))
	}
	return shown.String()
}

// figureInAll is figure for a room of the whole host, also where single nodes are short.
func (p ClaimPlan) figureInAll(room model.Room) string {
	if pooled := p.Short.Pooled(); len(pooled) > 0 {
		p.Short = pooled
	}
	return p.figure(room)
}
