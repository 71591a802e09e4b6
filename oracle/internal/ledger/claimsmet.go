package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/book"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// NewlyMet returns the claims whose room is there now, marked as met. They count as such once they are passed to SetClaims.
func (s *State) NewlyMet(now time.Time) (met []model.Claim) {
	claims := s.Claims(now)
	for i, claim := range claims {
		if claim.IsMet() || s.obstacleTo(claim, now) != "" {
			continue
		}
		claim.MetAt = now.Round(0)
		if n, isOnHost := s.OnHost(claim.Host); isOnHost {
			claim.Baseline = n.Book.OutsideOmni(claim.Node) + n.Book.MemoryInDoubt(claim.Node) + claimedMemory(n.Book, claim.Node)
		}
		met = append(met, claim)

		// The next claim must not be met with the same room.
		claims[i] = claim
		after := &Ledger{State: s}
		after.SetClaims(slices.Clone(claims), now)
		s = after.State
	}
	return met
}

// WithoutShareOf returns the claims that were met while some that now end still held memory, each with its Baseline lowered by that.
// They count as such once they are passed to SetClaims. Otherwise they would wait for a VM that never starts, and keep their room twice.
func (s *State) WithoutShareOf(ended []model.Claim, now time.Time) (changed []model.Claim) {
	for _, claim := range s.Claims(now) {
		n, isOnHost := s.OnHost(claim.Host)
		isEnding := slices.ContainsFunc(ended, func(other model.Claim) bool { return other.ID == claim.ID })
		if !isOnHost || isEnding || !claim.IsMet() {
			continue
		}
		var unused model.Bytes
		for _, earlier := range ended {
			if earlier.Host == claim.Host && earlier.Node == claim.Node && wasMetBefore(earlier, claim) {
				unused += unusedOf(earlier, sizeOfClaim(earlier, n.Book), n.Book.OutsideOmni(claim.Node))
			}
		}
		if unused > 0 {
			claim.Baseline = max(0, claim.Baseline-unused)
			changed = append(changed, claim)
		}
	}
	return changed
}

func wasMetBefore(a, b model.Claim) bool {
	return a.IsMet() && cmp.Or(a.MetAt.Compare(b.MetAt), cmp.Compare(a.Baseline, b.Baseline)) < 0
}

// claimedMemory is what the claims that are met still hold on a node.
func claimedMemory(b *book.Book, node string) (total model.Bytes) {
	for held := range b.Holds() {
		if held.State == model.MachineClaimed && held.Node == node {
			total = model.Sum(total, b.SizeOfEach(held).Memory())
		}
	}
	return total
}

// obstacleTo says why a claim's room is not there now. It is empty if it is.
func (s *State) obstacleTo(claim model.Claim, now time.Time) string {
	commons, fit, err := s.commonsOfClaim(claim, now)
	switch {
	case now.Round(0).Before(claim.From):
		return "it starts at " + s.cfg.ClockOf(claim.From)
	case err != nil:
		return err.Error()
	}
	scene := commons.Scene(commons.Occupancy(), now)
	if !claim.IsForHost() {
		unused := scene.Horizon[0].Entitlement(claim.Cluster, scene.Occupancy.Use).Unused
		missing := min(countLacking(claim, scene.Occupancy), unused.Fits(commons.SizeOf(fit)))
		if fit.Fits < missing {
			return fmt.Sprintf("there is room for %d of the %d machines that the cluster lacks: %s", fit.Fits, missing, fit.Reason)
		}
		return ""
	}

	b := commons.(OnHost).Book
	// The scene counts the machines that are leaving as gone, and a claim must wait until they are.
	freeOf := func(memory model.Resource) model.Bytes {
		return scene.MemoryForClaim(creditorOf(claim, b), memory) - model.Bytes(scene.Occupancy.Freed.Of(memory))
	}
	free, inDoubt := min(freeOf(model.ResourceMemory), freeOf(model.MemoryOn(claim.Node))), b.MemoryInDoubt(claim.Node)
	switch needed, startable := sizeOfClaim(claim, b), b.View().Startable; {
	case free < needed:
		return fmt.Sprintf("%s is free beside the guarantees, and the claim needs %s", max(free, 0), needed)
	case free-inDoubt < needed:
		return fmt.Sprintf("%s is held back, since it is not yet clear whether VMs or apps use it", inDoubt)
	case startable != nil && *startable < claim.Memory:
		return fmt.Sprintf("the host would start a VM of only %s", *startable)
	}
	return ""
}

// countLacking is how many of the machines of its claim a cluster does not have.
func countLacking(claim model.Claim, occupancy share.Occupancy) int {
	lacking := claim.Count
	for _, occupant := range occupancy.Occupants {
		if occupant.Cluster == claim.Cluster && occupant.Class == claim.Class && occupant.IsWorker() {
			lacking--
		}
	}
	return max(0, lacking)
}

// commonsOfClaim returns where a claim's room is, and for a cluster's claim what fits of its class. The error is a *model.Refusal.
func (s *State) commonsOfClaim(claim model.Claim, now time.Time) (Commons, model.Fit, error) {
	fit := model.Fit{Host: claim.Host}
	if !claim.IsForHost() {
		var err error
		if fit, err = s.FitClass(claim.Class, claim.Cluster, now); err != nil {
			return nil, fit, err
		}
	}
	commons, isKnown := s.CommonsOf(fit)
	switch {
	case !isKnown && claim.IsForHost():
		return nil, fit, s.refuseUnknownHost(claim.Host)
	case !isKnown || fit.LimitedBy == model.LimitClass || fit.TooLarge:
		return nil, fit, model.Refuse(model.CodeNoRoom, "no machine of class %s can be built: %s", claim.Class, fit.Reason)
	}
	if fresh := commons.freshness(now); fresh.Stale {
		return nil, fit, model.Refuse(model.CodeStale, "a claim is not judged on a stale view, so try again later: %s", fresh.Reason)
	}
	if claim.IsForHost() {
		return commons, fit, commons.(OnHost).checkNode(claim.Node)
	}
	return commons, fit, nil
}
