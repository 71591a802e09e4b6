package service

import (
	"context"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/store"
)

// MaxEndedClaims bounds the ended claims that are remembered for Retention. Beyond it, the oldest are forgotten early.
const MaxEndedClaims = 1000

// followClaims stores and tells when claims are met and when they expire.
// It has a goroutine of its own, so that a slow store delays no other upkeep.
func (s *Service) followClaims(ctx context.Context) {
	ticker := time.NewTicker(upkeepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		s.claiming.Lock()
		// The next round tries again, and watchStore reports a store that stays dead.
		_ = s.advanceClaims(ctx)
		s.claiming.Unlock()
	}
}

// advanceClaims writes only if there is news. The caller holds claiming.
func (s *Service) advanceClaims(ctx context.Context) error {
	r := s.read()
	met := r.asKept(r.state.NewlyMet(r.now))
	var expired []store.Claim
	for _, kept := range r.claims {
		if kept.EndedAt.IsZero() && kept.HasEnded(r.now) {
			kept.EndedAt = kept.Until
			expired = append(expired, kept)
		}
	}
	if len(met)+len(expired) == 0 && len(toForget(r.claims, r.now)) == 0 {
		return nil
	}
	if err := s.saveClaims(ctx, slices.Concat(met, r.withSuccessors(expired...))...); err != nil {
		return err
	}
	for _, kept := range met {
		s.recordClaimMet(kept.Claim)
	}
	for _, kept := range expired {
		s.recordClaimEnded(kept.Claim, "", "has expired")
	}
	return nil
}

// asKept puts changed claims into their stored records.
func (r reading) asKept(changed []model.Claim) (records []store.Claim) {
	for _, claim := range changed {
		if kept, err := r.findClaim(claim.ID); err == nil {
			kept.Claim = claim
			records = append(records, kept)
		}
	}
	return records
}

// withSuccessors adds to claims that end those which change with that. They must be stored together.
func (r reading) withSuccessors(ended ...store.Claim) []store.Claim {
	var claims []model.Claim
	for _, kept := range ended {
		claims = append(claims, kept.Claim)
	}
	return slices.Concat(ended, r.asKept(r.state.WithoutShareOf(claims, r.now)))
}

// saveClaims stores new and changed claims, and only then puts them in force. The caller holds claiming.
func (s *Service) saveClaims(ctx context.Context, changed ...store.Claim) error {
	r := s.read()
	all := slices.Clone(r.claims)
	for _, claim := range changed {
		if i := slices.IndexFunc(all, func(c store.Claim) bool { return c.ID == claim.ID }); i >= 0 {
			all[i] = claim
		} else {
			all = append(all, claim)
		}
	}
	forget := toForget(r.claims, r.now)
	all = slices.DeleteFunc(all, func(c store.Claim) bool { return slices.Contains(forget, c.ID) })
	if err := s.opts.Store.SaveClaims(ctx, changed, forget); err != nil {
		return model.RefuseForStore(err)
	}
	s.update(func(now time.Time) {
		s.setClaims(all, now)
		s.announce()
	})
	return nil
}

// setClaims keeps the slice. The caller holds mu, or has not yet shared the service.
func (s *Service) setClaims(all []store.Claim, now time.Time) {
	var inForce []model.Claim
	for _, kept := range all {
		if kept.EndedAt.IsZero() {
			inForce = append(inForce, kept.Claim)
		}
	}
	s.claims = all
	s.ledger.SetClaims(inForce, now)
}

// toForget lists the IDs of the ended claims that are too old, or too many.
func toForget(claims []store.Claim, now time.Time) (ids []string) {
	remembered := 0
	for _, claim := range slices.Backward(claims) {
		switch {
		case claim.EndedAt.IsZero():
		case now.Sub(claim.EndedAt) > Retention || remembered == MaxEndedClaims:
			ids = append(ids, claim.ID)
		default:
			remembered++
		}
	}
	return ids
}
