package ledger

import (
	"fmt"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/debt"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/schedule"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// mostClaimInstants bounds the times at which a new claim is judged.
const mostClaimInstants = 100

// claimPlanner looks ahead for one claim of its state.
type claimPlanner struct {
	state *State
	claim model.Claim
	terms *Terms
	scene debt.Scene
	// each is the room of one machine of a cluster's claim.
	each model.Room
}

func (s *State) plannerOf(claim model.Claim, now time.Time) (claimPlanner, error) {
	commons, fit, err := s.commonsOfClaim(claim, now)
	if err != nil {
		return claimPlanner{}, err
	}
	scene := commons.Scene(commons.Occupancy(), now)
	// What has just started outside Omni may well stay.
	scene.Passing = nil
	// A freeze may well end before the claim does.
	canGrow := scene.CanGrow
	scene.CanGrow = func(cluster string) bool { return cluster == claim.Cluster || canGrow(cluster) }
	return claimPlanner{state: s, claim: claim, terms: commons.Terms(), scene: scene, each: commons.SizeOf(fit)}, nil
}

// start is the calendar time of the claim's start, or of now if that is later.
func (p claimPlanner) start() time.Time {
	if from := p.state.cfg.Calendar.Time(p.claim.From); from.After(p.scene.At) {
		return from
	}
	return p.scene.At
}

// instants lists, in order, the claim's start, and each time before its end at which the terms change or a hold ends.
func (p claimPlanner) instants() []time.Time {
	start := p.start()
	end := earliest(p.state.cfg.Calendar.Time(p.claim.Until), start.Add(schedule.Week))
	instants := []time.Time{start}
	for _, change := range p.state.timetable.Changes(start, end.Add(-time.Nanosecond)) {
		instants = append(instants, change.From)
	}
	for _, occupant := range p.scene.Occupancy.Occupants {
		if occupant.Ends.After(start) && occupant.Ends.Before(end) {
			instants = append(instants, occupant.Ends)
		}
	}
	slices.SortFunc(instants, time.Time.Compare)
	instants = slices.CompactFunc(instants, time.Time.Equal)
	return instants[:min(len(instants), mostClaimInstants)]
}

func (p claimPlanner) planAt(at time.Time) debt.ClaimPlan {
	scene := p.terms.Later(p.scene, at)
	if p.claim.IsForHost() {
		return scene.PlanForHost(creditorOf(p.claim, p.terms.book))
	}
	return scene.PlanForCluster(p.claim.Cluster, p.each.Times(countLacking(p.claim, scene.Occupancy)))
}

func (p claimPlanner) fitsAt(at time.Time) bool { return len(p.planAt(at).Short) == 0 }

func (p claimPlanner) withoutHolds() claimPlanner {
	p.scene.Occupancy = p.scene.Occupancy.Without(func(occupant *share.Occupant) bool { return !occupant.Ends.IsZero() })
	return p
}

// warningsAt says where the claim stands in the way of a guarantee, at some instants.
func (p claimPlanner) warningsAt(instants []time.Time) []string {
	if plan, isShort := p.firstShort(instants); isShort {
		return []string{fmt.Sprintf("from %s, the claim and the guarantees will not all fit, by %s", p.state.cfg.Clock(plan.At), plan.Short)}
	}
	p.terms = p.terms.WithoutLending()
	p.scene.Horizon = p.terms.HorizonAt(p.scene.At)
	if plan, isShort := p.firstShort(instants); isShort {
		return []string{fmt.Sprintf("the claim takes %s that is only lent, so the lender's pods may have to wait until it ends", plan.Short)}
	}
	return nil
}

func (p claimPlanner) firstShort(instants []time.Time) (_ debt.ClaimPlan, found bool) {
	for _, at := range instants {
		if plan := p.planAt(at); len(plan.Short) > 0 {
			return plan, true
		}
	}
	return debt.ClaimPlan{}, false
}
