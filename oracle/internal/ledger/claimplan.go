package ledger

import (
	"cmp"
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

// QuoteClaim judges a new claim, and returns it with its host filled in and with what it would drain.
// It is refused if it could be met at no time before its end. The error is a *model.Refusal.
func (s *State) QuoteClaim(claim model.Claim, now time.Time) (model.ClaimStatus, error) {
	claim, err := s.checkClaim(claim, now)
	if err != nil {
		return model.ClaimStatus{}, err
	}
	with := &Ledger{State: s}
	with.SetClaims(append(s.Claims(now), claim), now)
	planner, err := with.plannerOf(claim, now)
	if err != nil {
		return model.ClaimStatus{}, err
	}
	// A machine that its adapter keeps for now may well go later.
	planner.scene.AskAgain = true

	var firstShort *debt.ClaimPlan
	canBeMet := false
	for _, at := range planner.instants() {
		plan := planner.planAt(at)
		canBeMet = canBeMet || len(plan.Short) == 0
		if len(plan.Short) > 0 && firstShort == nil {
			firstShort = &plan
		}
	}
	if !canBeMet {
		return model.ClaimStatus{}, model.Refuse(model.CodeNoRoom, "the claim cannot be met: %s", firstShort.Describe())
	}
	status := with.statusOf(claim, now)
	if firstShort != nil {
		status.Warnings = []string{fmt.Sprintf("from %s, the claim and the guarantees will not all fit, by %s", s.cfg.Clock(firstShort.At), firstShort.Short)}
	}
	return status, nil
}

func (s *State) checkClaim(claim model.Claim, now time.Time) (_ model.Claim, err error) {
	namesMachines := claim.Cluster != "" || claim.Class != "" || claim.Count != 0
	switch {
	case namesMachines == (claim.Host != "" || claim.Memory != 0):
		err = model.Refuse(model.CodeInvalid, "a claim has either cluster, class and count, or host and memory: give one of the two")
	case namesMachines && (claim.Cluster == "" || claim.Class == ""):
		err = model.Refuse(model.CodeInvalid, "a claim for machines needs a cluster and a class: name both")
	case namesMachines:
		err = cmp.Or(model.Request{Count: claim.Count, MinCount: 1, TTL: model.DefaultTTL}.CheckAmounts(), s.checkCluster(claim.Cluster))
	case claim.Memory < model.MiB:
		err = model.Refuse(model.CodeInvalid, "memory is %s: give at least 1 MiB, with a unit such as 16Gi", claim.Memory)
	default:
		claim.Host, err = s.checkHost(claim.Host)
	}
	claim.From, claim.Until = claim.From.Round(0), claim.Until.Round(0)
	return claim, cmp.Or(err, s.checkClaimTime(claim, now), model.Request{Note: claim.Note}.CheckText())
}

func (s *State) checkClaimTime(claim model.Claim, now time.Time) error {
	switch length := claim.Until.Sub(claim.From); {
	case claim.HasEnded(now):
		return model.Refuse(model.CodeInvalid, "the claim would end in the past: give a later end")
	case length < model.MinTTL || length > model.MaxTTL:
		return model.Refuse(model.CodeInvalid, "the claim would last %s: give %s to %s, or use a shift", length.Round(time.Second), model.MinTTL, model.MaxTTL)
	case !s.cfg.Calendar.At.IsZero() && s.cfg.Calendar.Speed == 0:
		return model.Refuse(model.CodeInvalid, "this oracle's calendar stands still, so a claim would never be in force: let it run")
	case claim.From.Sub(now) > model.MaxClaimNotice:
		return model.Refuse(model.CodeInvalid, "the claim would start more than a year from now: check its date")
	case len(s.Claims(now)) >= model.MaxClaims:
		return model.Refuse(model.CodeTooMany, "there are %d claims, which is the limit: end some", model.MaxClaims)
	}
	return nil
}

// ClaimStatuses says how far each claim that has not ended has come.
func (s *State) ClaimStatuses(now time.Time) (statuses []model.ClaimStatus) {
	for _, claim := range s.Claims(now) {
		statuses = append(statuses, s.statusOf(claim, now))
	}
	return statuses
}

func (s *State) statusOf(claim model.Claim, now time.Time) model.ClaimStatus {
	status := model.ClaimStatus{Claim: claim}
	if claim.IsMet() {
		return status
	}
	status.Waiting = s.obstacleTo(claim, now)
	planner, err := s.plannerOf(claim, now)
	if err != nil || status.Waiting == "" {
		return status
	}
	plan := planner.planAt(planner.start())
	status.Drains = share.MachinesOf(plan.Drains)
	if len(plan.Short) > 0 {
		status.Waiting += "; " + plan.Describe()
	}
	return status
}

// claimPlanner looks ahead for one claim of its state.
type claimPlanner struct {
	state *State
	claim model.Claim
	terms *Terms
	scene debt.Scene
	// size is the room of all the machines of a cluster's claim.
	size model.Room
}

func (s *State) plannerOf(claim model.Claim, now time.Time) (claimPlanner, error) {
	commons, fit, err := s.commonsOfClaim(claim, now)
	if err != nil {
		return claimPlanner{}, err
	}
	return claimPlanner{
		state: s, claim: claim, terms: commons.Terms(), scene: commons.Scene(commons.Occupancy(), now),
		size: commons.SizeOf(fit).Times(claim.Count),
	}, nil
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
	return scene.PlanForCluster(p.claim.Cluster, p.size)
}
