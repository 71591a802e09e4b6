package ledger

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/book"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/schedule"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// SetClaims replaces the claims. The ledger keeps the slice.
func (l *Ledger) SetClaims(claims []model.Claim, now time.Time) {
	s := l.next()
	for _, old := range s.claims {
		s.changeBook(old.Host, func(b *book.Book) *book.Book { return b.WithHolds([]string{old.ID}, nil) })
	}
	s.claims = claims
	s.timetable = schedule.New(s.cfg, claims, s.cfg.Calendar.Time(now))
	s.moveHorizon(now)
}

// Claims lists those that have not ended, in the order in which they were given.
func (s *State) Claims(now time.Time) []model.Claim {
	return slices.DeleteFunc(slices.Clone(s.claims), func(claim model.Claim) bool { return claim.HasEnded(now) })
}

// claimedBy counts the machines that a cluster has claimed, by class.
func claimedBy(cluster string, claims []model.Claim) (claimed map[string]int) {
	for _, claim := range claims {
		if !claim.IsForHost() && claim.Cluster == cluster {
			claimed = atLeast(claimed, map[string]int{claim.Class: claim.Count})
		}
	}
	return claimed
}

// TermsOf returns a cluster's terms with its claims. The caller must not change them.
func (s *State) TermsOf(cluster string, terms schedule.Terms) model.Terms {
	return *s.raisedTo(claimedBy(cluster, terms.Claims()), terms.Of(cluster))
}

// raisedTo raises the guarantee to what is claimed, and the limit too where one applies to the class.
func (s *State) raisedTo(claimed map[string]int, terms *model.Terms) *model.Terms {
	if len(claimed) == 0 {
		return terms
	}
	raised := *terms
	raised.Guarantee = atLeast(terms.Guarantee, claimed)
	for class, count := range claimed {
		host := s.catalog.placeClass(class).host
		for limited := range terms.Limit {
			if limited == class || (host != "" && s.catalog.placeClass(limited).host == host) {
				raised.Limit = atLeast(raised.Limit, map[string]int{class: count})
			}
		}
	}
	return &raised
}

// creditorOf describes a host's claim that is not met. It is served in full or not at all.
func creditorOf(claim model.Claim, b *book.Book) share.Creditor {
	size := model.MemoryRoom(sizeOfClaim(claim, b))
	return share.Creditor{Name: nameOfClaim(claim), Lacks: size, Batches: []model.Batch{{Size: size, Count: 1, Buildable: true}}}
}

func nameOfClaim(claim model.Claim) string {
	return strings.TrimSpace(fmt.Sprintf("the %s claim %s", claim.Memory, claim.ID))
}

// sizeOfClaim is the memory of a VM of the claimed size.
func sizeOfClaim(claim model.Claim, b *book.Book) model.Bytes {
	return model.Sum(claim.Memory, b.Config().VMOverhead)
}

// chargeClaims holds the memory of the host's claims that are met. What has started outside Omni since
// is taken to be what a claim was for, and comes off its charge. Otherwise that room would be kept twice.
func (s *State) chargeClaims(b *book.Book) *book.Book {
	var drop []string
	for _, claim := range s.claims {
		if claim.Host == b.Config().Name && claim.IsMet() {
			drop = append(drop, claim.ID)
		}
	}
	if len(drop) == 0 {
		return b
	}
	var add []book.Charge
	outside := b.OutsideOmni()
	for _, claim := range s.horizon.Terms[0].Claims() {
		left := claim.Memory - max(0, outside-claim.Baseline)
		if slices.Contains(drop, claim.ID) && left > 0 {
			add = append(add, book.Charge{Ends: claim.Until, Machine: model.Machine{
				Name: claim.ID, Host: claim.Host, Line: model.LineHeld, State: model.MachineClaimed,
				Count: 1, Shape: model.Shape{Memory: left}, Since: claim.CreatedAt,
			}})
		}
	}
	return b.WithHolds(drop, add)
}

// NewlyMet returns the claims whose room is there now, marked as met. They count as such once they are passed to SetClaims.
func (s *State) NewlyMet(now time.Time) (met []model.Claim) {
	claims := s.Claims(now)
	for i, claim := range claims {
		if claim.IsMet() || s.obstacleTo(claim, now) != "" {
			continue
		}
		claim.MetAt = now.Round(0)
		if n, isOnHost := s.LandingNode(claim.Host); isOnHost {
			claim.Baseline = n.Book.OutsideOmni() + claimedMemory(n.Book)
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

// claimedMemory is what the claims that are met still hold.
func claimedMemory(b *book.Book) (total model.Bytes) {
	for held := range b.Holds() {
		if held.State == model.MachineClaimed {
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
		return "it starts at " + s.cfg.Clock(claim.From)
	case err != nil:
		return err.Error()
	}
	scene := commons.Scene(commons.Occupancy(), now)
	if !claim.IsForHost() {
		missing := min(claim.Count, scene.Horizon[0].Entitlement(claim.Cluster, scene.Occupancy.Use).Unused.Fits(commons.SizeOf(fit)))
		if fit.Fits < missing {
			return fmt.Sprintf("there is room for %d of the %d machines that the cluster lacks: %s", fit.Fits, missing, fit.Reason)
		}
		return ""
	}

	b := commons.(Node).Book
	free := b.Tally().Free().Memory()
	for _, creditor := range scene.GuaranteeNeed(scene.Horizon[0]).Creditors {
		free -= creditor.Lacks.Memory()
	}
	switch needed, startable := sizeOfClaim(claim, b), b.View().Startable; {
	case free < needed:
		return fmt.Sprintf("%s is free beside the guarantees, and the claim needs %s", max(free, 0), needed)
	case startable != nil && *startable < claim.Memory:
		return fmt.Sprintf("the host would start a VM of only %s", *startable)
	}
	return ""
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
	return commons, fit, nil
}
