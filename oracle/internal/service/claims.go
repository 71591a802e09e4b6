package service

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/store"
)

// ClaimState is how far a claim has come. The states are part of the API.
type ClaimState string

// The states of a claim.
const (
	ClaimWaiting  ClaimState = "waiting"
	ClaimMet      ClaimState = "met"
	ClaimReleased ClaimState = "released"
	ClaimExpired  ClaimState = "expired"
)

// Claim is what callers are told of a claim.
type Claim struct {
	model.ClaimStatus
	State ClaimState
	// EndedAt is zero until it has ended.
	EndedAt time.Time
	// Timezone names the zone in which the oracle reads a time of day.
	Timezone string
}

// Claims lists those that have not ended, oldest first.
func (s *Service) Claims() []Claim { return s.read().liveClaims() }

func (r reading) liveClaims() (claims []Claim) {
	for _, status := range r.state.ClaimStatuses(r.now) {
		claims = append(claims, r.storedClaim(status))
	}
	return claims
}

// Claim finds a claim, also one that has ended and is still remembered.
func (s *Service) Claim(id string) (Claim, error) {
	r := s.read()
	kept, err := r.findClaim(id)
	if err != nil {
		return Claim{}, err
	}
	return r.claimOf(kept), nil
}

// CreateClaim returns once the claim is stored. It is met by then if the room is there.
func (s *Service) CreateClaim(ctx context.Context, caller access.Caller, request ClaimRequest, opts ReserveOptions) (Claim, error) {
	if err := mayClaim(caller); err != nil {
		return Claim{}, err
	}
	if err := checkKey(opts.Key); err != nil {
		return Claim{}, err
	}
	if opts.DryRun {
		r := s.read()
		status, err := r.quoteClaim("", caller, request)
		return r.liveClaim(status), err
	}

	s.claiming.Lock()
	defer s.claiming.Unlock()
	r := s.read()
	if earlier, found := r.claimByKey(caller.Name, opts.Key); found {
		return r.repeatClaim(earlier, request)
	}
	// IDs in time order keep the claims oldest first.
	status, err := r.quoteClaim(uuid.Must(uuid.NewV7()).String(), caller, request)
	if err != nil {
		return Claim{}, err
	}
	if err := s.saveClaims(ctx, store.Claim{Claim: status.Claim, Key: opts.Key, Fingerprint: request.fingerprint()}); err != nil {
		return Claim{}, err
	}
	s.recordClaimMade(status)
	// The claim stands even if this write fails, and the upkeep tries it again.
	_ = s.advanceClaims(ctx)
	return s.Claim(status.ID)
}

// EndClaim gives a claim's room back. One that has ended is returned as it is.
func (s *Service) EndClaim(ctx context.Context, caller access.Caller, id string) (Claim, error) {
	if err := mayClaim(caller); err != nil {
		return Claim{}, err
	}
	s.claiming.Lock()
	defer s.claiming.Unlock()
	r := s.read()
	kept, err := r.findClaim(id)
	if err != nil {
		return Claim{}, err
	}
	if !r.hasEnded(kept) {
		kept.EndedAt = r.now.Round(0)
		if err := s.saveClaims(ctx, r.withSuccessors(kept)...); err != nil {
			return Claim{}, err
		}
		s.recordClaimEnded(kept.Claim, caller.Name, "was ended")
	}
	return r.claimOf(kept), nil
}

func mayClaim(caller access.Caller) error {
	if caller.Role != access.RoleAdmin {
		return model.Refuse(model.CodeForbidden, "token %q has role %s, and claims are for admins: use an admin token", caller.Name, caller.Role)
	}
	return nil
}

func (r reading) quoteClaim(id string, caller access.Caller, request ClaimRequest) (model.ClaimStatus, error) {
	claim, err := request.claimAt(r.now, r.state.Config().Timezone.Get())
	if err != nil {
		return model.ClaimStatus{}, err
	}
	claim.ID, claim.Owner = id, caller.Name
	return r.state.QuoteClaim(claim, r.now)
}

// repeatClaim answers a request that has the idempotency key of an earlier claim.
func (r reading) repeatClaim(earlier store.Claim, request ClaimRequest) (Claim, error) {
	switch {
	case earlier.Fingerprint != request.fingerprint():
		return Claim{}, model.Refuse(model.CodeKeyReused,
			"this idempotency key came with a different request for claim %s: repeat that request exactly, or use a new key", earlier.ID)
	case r.hasEnded(earlier):
		return Claim{}, model.Refuse(model.CodeGone, "this idempotency key made claim %s, which has ended: use a new key to claim again", earlier.ID)
	}
	return r.claimOf(earlier), nil
}

func (r reading) findClaim(id string) (store.Claim, error) {
	i := slices.IndexFunc(r.claims, func(c store.Claim) bool { return c.ID == id })
	if i < 0 {
		return store.Claim{}, model.Refuse(model.CodeNotFound, "there is no claim %.80q: list them to find its ID; ended ones are forgotten after a day", id)
	}
	return r.claims[i], nil
}

// claimByKey finds nothing for the empty key.
func (r reading) claimByKey(owner, key string) (store.Claim, bool) {
	i := slices.IndexFunc(r.claims, func(c store.Claim) bool { return key != "" && c.Key == key && c.Owner == owner })
	if i < 0 {
		return store.Claim{}, false
	}
	return r.claims[i], true
}

func (r reading) hasEnded(c store.Claim) bool { return !c.EndedAt.IsZero() || c.HasEnded(r.now) }

func (r reading) claimOf(kept store.Claim) Claim {
	claim := r.liveClaim(model.ClaimStatus{Claim: kept.Claim})
	switch {
	case !kept.EndedAt.IsZero() && kept.EndedAt.Before(kept.Until):
		claim.State, claim.EndedAt = ClaimReleased, kept.EndedAt
	case r.hasEnded(kept):
		claim.State, claim.EndedAt = ClaimExpired, kept.Until
	default:
		for _, status := range r.state.ClaimStatuses(r.now) {
			if status.ID == kept.ID {
				claim = r.storedClaim(status)
			}
		}
	}
	return claim
}

// storedClaim says what a claim waits for even in the moment between finding its room and storing that.
func (r reading) storedClaim(status model.ClaimStatus) Claim {
	if !status.IsMet() && status.Waiting == "" {
		status.Waiting = "its room is there, and the oracle has yet to store that"
	}
	return r.liveClaim(status)
}

func (r reading) liveClaim(status model.ClaimStatus) Claim {
	return Claim{ClaimStatus: status, State: stateOf(status.Claim), Timezone: r.state.Config().Timezone.Get().String()}
}

// stateOf is for a claim that has not ended.
func stateOf(c model.Claim) ClaimState {
	if c.IsMet() {
		return ClaimMet
	}
	return ClaimWaiting
}
