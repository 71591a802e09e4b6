package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// QuoteClaim judges a new claim, and returns it with its host and node filled in and with what it would drain.
// It is refused if it could be met at no time before its end, and starts later if it can be met only then.
// The error is a *model.Refusal.
func (s *State) QuoteClaim(claim model.Claim, now time.Time) (model.ClaimStatus, error) {
	claim, err := s.checkClaim(claim, now)
	if err != nil {
		return model.ClaimStatus{}, err
	}
	if n, isOnHost := s.OnHost(claim.Host); isOnHost && claim.Node == "" {
		return n.quoteOnSomeNode(claim, now)
	}
	return s.quoteChecked(claim, now)
}

func (s *State) quoteChecked(claim model.Claim, now time.Time) (model.ClaimStatus, error) {
	planner, err := s.withClaim(claim, now).plannerOf(claim, now)
	if err != nil {
		return model.ClaimStatus{}, err
	}
	// A machine that its adapter keeps for now may well go later.
	planner.scene.AskAgain = true

	instants := planner.instants()
	if !slices.ContainsFunc(instants, planner.fitsAt) {
		return model.ClaimStatus{}, model.Refuse(model.CodeNoRoom, "the claim cannot be met: %s", planner.planAt(instants[0]).Describe())
	}
	var warnings []string
	// A hold may be released early, so the claim waits for one from its own start.
	first := slices.IndexFunc(instants, planner.withoutHolds().fitsAt)
	if first > 0 {
		// Until then it would only keep room that it cannot use, or take that of a guarantee.
		claim.From = now.Round(0).Add(s.cfg.Calendar.Until(instants[first], now))
		warnings = append(warnings, fmt.Sprintf("the claim starts only at %s, since before that it is short of %s",
			s.cfg.Clock(instants[first]), planner.planAt(instants[0]).Short))
	}
	with := s.withClaim(claim, now)
	status := with.statusOf(claim, now)
	if later := with.drainsOncePodsWait(claim, now); len(later) > len(status.Drains) {
		status.Drains = later
		warnings = append(warnings, "the cluster lends its guarantee, so some of these machines go only once its pods wait for the claimed ones")
	}
	status.Warnings = slices.Concat(warnings, planner.warningsAt(instants[max(first, 0):]))
	return status, nil
}

// drainsOncePodsWait is for a lender whose other machines already take as much room as it claims.
// Its claim then asks for nothing by itself, and yet raises what its waiting pods are owed.
func (s *State) drainsOncePodsWait(claim model.Claim, now time.Time) []model.Machine {
	commons, fit, err := s.commonsOfClaim(claim, now)
	if err != nil || !s.cfg.Clusters[claim.Cluster].Lend {
		return nil
	}
	lacking := countLacking(claim, commons.Occupancy())
	if lacking == 0 {
		return nil
	}
	waiting, _ := s.Waiting(claim.Cluster, fit, lacking, now)
	planner, err := waiting.plannerOf(claim, now)
	if err != nil {
		return nil
	}
	return share.MachinesOf(planner.planAt(planner.start()).Drains)
}

func (s *State) withClaim(claim model.Claim, now time.Time) *State {
	with := &Ledger{State: s}
	with.SetClaims(append(s.Claims(now), claim), now)
	return with.State
}

func (s *State) checkClaim(claim model.Claim, now time.Time) (_ model.Claim, err error) {
	namesMachines := claim.Cluster != "" || claim.Class != "" || claim.Count != 0
	switch {
	case namesMachines == (claim.Host != "" || claim.Node != "" || claim.Memory != 0):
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
		if claim.IsForHost() && s.catalog.hosts[claim.Host] == nil {
			status.Warnings = []string{fmt.Sprintf("there is no host %s any more, so the claim holds nothing: end it, and claim again", claim.Host)}
		}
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
	if host := s.catalog.hosts[planner.scene.Host]; host != nil && len(plan.Drains) > 0 && s.omni.reportsOffline(host.ProviderID) {
		status.Waiting += "; no machine is removed while the host's provider is offline"
	}
	return status
}
