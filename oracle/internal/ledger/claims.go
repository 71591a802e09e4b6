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

// SetClaims replaces the claims.
func (l *Ledger) SetClaims(claims []model.Claim, now time.Time) {
	s := l.next()
	for _, old := range s.claims {
		s.changeBook(old.Host, func(b *book.Book) *book.Book { return b.WithHolds([]string{book.HoldKey(old.ID, old.Node)}, nil) })
	}
	s.claims = slices.Clone(claims)
	for i, claim := range claims {
		// The only host has been renamed, and the room stays promised. A claim that is not met could drain machines, so it waits.
		if claim.IsForHost() && claim.IsMet() && len(s.cfg.Hosts) == 1 {
			s.claims[i].Host = s.cfg.Hosts[0].Name
		}
	}
	s.timetable = schedule.New(s.cfg, s.claims, s.cfg.Calendar.Time(now))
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
	size := model.MemoryAt(claim.Node, sizeOfClaim(claim, b))
	return share.Creditor{Name: nameOfClaim(claim), Lacks: size, Batches: []model.Batch{{Size: size, Count: 1, Buildable: true}}}
}

func nameOfClaim(claim model.Claim) string {
	return strings.TrimSpace(fmt.Sprintf("the %s claim %s", claim.Memory, claim.ID))
}

// sizeOfClaim is the memory of a VM of the claimed size.
func sizeOfClaim(claim model.Claim, b *book.Book) model.Bytes {
	return model.Sum(claim.Memory, b.Config().VMOverhead)
}

// unusedOf is what is left of an amount of memory, after what has started outside Omni since a claim was met.
func unusedOf(claim model.Claim, amount, outsideOmni model.Bytes) model.Bytes {
	return max(0, amount-max(0, outsideOmni-claim.Baseline))
}

// chargeClaims holds the memory of the host's claims that are met. What has started outside Omni since
// is taken to be what a claim was for, and comes off its charge. Otherwise that room would be kept twice.
func (s *State) chargeClaims(b *book.Book) *book.Book {
	var drop []string
	for _, claim := range s.claims {
		if claim.Host == b.Config().Name && claim.IsMet() {
			drop = append(drop, book.HoldKey(claim.ID, claim.Node))
		}
	}
	if len(drop) == 0 {
		return b
	}
	var add []book.Charge
	for _, claim := range s.horizon.Terms[0].Claims() {
		left := unusedOf(claim, claim.Memory, b.OutsideOmni(claim.Node))
		if slices.Contains(drop, book.HoldKey(claim.ID, claim.Node)) && left > 0 {
			add = append(add, book.Charge{Ends: claim.Until, Machine: model.Machine{
				Name: claim.ID, Host: claim.Host, Node: claim.Node, Line: model.LineHeld, State: model.MachineClaimed,
				Count: 1, Shape: model.Shape{Memory: left}, Since: claim.CreatedAt,
			}})
		}
	}
	return b.WithHolds(drop, add)
}
