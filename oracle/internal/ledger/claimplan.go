package ledger

import (
	"cmp"
	"fmt"
	"maps"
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

	var firstShort *claimPlan
	canBeMet := false
	for _, at := range planner.instants() {
		plan := planner.planAt(at)
		canBeMet = canBeMet || len(plan.short) == 0
		if len(plan.short) > 0 && firstShort == nil {
			firstShort = &plan
		}
	}
	if !canBeMet {
		return model.ClaimStatus{}, model.Refuse(model.CodeNoRoom, "the claim cannot be met: %s", firstShort.describe())
	}
	status := with.statusOf(claim, now)
	if firstShort != nil {
		status.Warnings = []string{fmt.Sprintf("from %s, the claim and the guarantees will not all fit, by %s", s.cfg.Clock(firstShort.At), firstShort.short)}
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
	status.Drains = share.MachinesOf(plan.drains)
	if len(plan.short) > 0 {
		status.Waiting += "; " + plan.describe()
	}
	return status
}

// claimPlanner looks ahead for one claim of its state.
type claimPlanner struct {
	state *State
	claim model.Claim
	terms *Terms
	scene debt.Scene
	// size is the room of the whole claim.
	size model.Room
}

func (s *State) plannerOf(claim model.Claim, now time.Time) (claimPlanner, error) {
	commons, fit, err := s.commonsOfClaim(claim, now)
	if err != nil {
		return claimPlanner{}, err
	}
	p := claimPlanner{state: s, claim: claim, terms: commons.Terms(), scene: commons.Scene(commons.Occupancy(), now)}
	if claim.IsForHost() {
		p.size = creditorOf(claim, p.terms.book).Lacks
	} else {
		p.size = commons.SizeOf(fit).Times(claim.Count)
	}
	return p, nil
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

// claimPlan is how things would stand for a claim at one time.
type claimPlan struct {
	debt.Scene
	reason   model.Reason
	claimant string
	drains   []*share.Occupant
	// lacks is what the claim needs beyond what it has, and keptForOthers what it must leave alone.
	lacks, keptForOthers model.Room
	// short is what would still be missing once all debts were paid.
	short model.Room
}

func (p claimPlanner) planAt(at time.Time) claimPlan {
	plan := claimPlan{Scene: p.terms.Later(p.scene, at), reason: model.ReasonGuarantee, claimant: p.claim.Cluster}
	name, moment := p.claim.Cluster, plan.Horizon[0]
	if p.claim.IsForHost() {
		name, plan.reason, plan.lacks = nameOfClaim(p.claim), model.ReasonHost, p.size
	} else {
		plan.lacks = moment.Entitlement(name, plan.Occupancy.Use).Unused.AtMost(p.size)
	}
	isOwn := func(creditor share.Creditor) bool { return creditor.Name == name }

	due := slices.DeleteFunc(plan.Owed(), func(owed share.Owed) bool { return !owed.Overdue })
	for _, owed := range due {
		if owed.Reason == plan.reason && slices.ContainsFunc(owed.Creditors, isOwn) {
			plan.drains = append(plan.drains, owed.Going...)
		}
	}
	need := plan.GuaranteeNeed(moment)
	for _, other := range slices.DeleteFunc(slices.Concat(need.Creditors, moment.Claims), isOwn) {
		plan.keptForOthers.Add(other.Lacks)
	}
	left := need.Free.Plus(share.SizeOf(share.Going(due))).Minus(plan.keptForOthers)
	if len(plan.lacks.Beyond(left)) > 0 {
		// No machine is owed for a claim that cannot be met, so count what could have been.
		plan.short = plan.lacks.Beyond(need.Free.Plus(plan.couldGo()).Minus(plan.keptForOthers))
		if len(plan.short) == 0 {
			plan.short = plan.lacks.Beyond(left)
		}
	}
	return plan
}

// couldGo is the most that the willing clusters have borrowed in machines that can be removed.
func (p claimPlan) couldGo() (total model.Room) {
	for cluster, borrowed := range p.borrowed() {
		if !p.IsWilling(cluster, p.reason) {
			continue
		}
		var removable model.Room
		for _, occupant := range p.Occupancy.Occupants {
			if occupant.Cluster == cluster && (occupant.Removable || (p.AskAgain && occupant.Stays != "")) {
				removable.Add(occupant.Size)
			}
		}
		total.Add(borrowed.AtMost(removable))
	}
	return total
}

// borrowed is what each other cluster uses beyond its guarantee.
func (p claimPlan) borrowed() map[string]model.Room {
	borrowed := map[string]model.Room{}
	for cluster := range p.Occupancy.Use {
		if room := p.Horizon[0].Entitlement(cluster, p.Occupancy.Use).Borrowed(); len(room) > 0 && cluster != p.claimant {
			borrowed[cluster] = room
		}
	}
	return borrowed
}

// describe gives the figures of the resources that are short, and the next step.
func (p claimPlan) describe() string {
	figure := func(room model.Room) string {
		shown := slices.Clone(p.short)
		for i := range shown {
			shown[i].Amount = max(0, room.Of(shown[i].Resource))
		}
		return shown.String()
	}
	text := fmt.Sprintf("it needs %s; %s is free, guarantees and other claims keep %s, and clusters would give back at most %s, so it is short of %s",
		figure(p.lacks), figure(p.GuaranteeNeed(p.Horizon[0]).Free), figure(p.keptForOthers), figure(p.couldGo()), p.short)

	borrowed := p.borrowed()
	for _, cluster := range slices.Sorted(maps.Keys(borrowed)) {
		if helps := len(borrowed[cluster].AtMost(p.short)) > 0; helps && !p.IsWilling(cluster, p.reason) {
			return fmt.Sprintf("%s. Cluster %s has borrowed %s, and does not give it back for this: list %s in its reclaim, or claim less",
				text, cluster, figure(borrowed[cluster]), p.reason)
		}
	}
	for _, occupant := range p.Occupancy.Occupants {
		if occupant.Stays != "" && !p.AskAgain {
			return fmt.Sprintf("%s. Machine %s stays: %s", text, occupant.Name, occupant.Stays)
		}
	}
	return text + ": claim less, or lower a guarantee"
}
