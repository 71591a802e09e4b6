package ledger

import (
	"fmt"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// CheckReady returns nil once every source has been read, and while the store works.
// Otherwise it returns a *model.Refusal that says what is missing.
func (s *State) CheckReady(now time.Time) error {
	if s.storeFailure != nil {
		return model.RefuseForStore(s.storeFailure)
	}
	if s.cfg.Omni && !s.omni.isTrusted() {
		return model.Refuse(model.CodeStale, "%s", s.omniFreshness(now).Reason)
	}
	for h := range s.hosts.Values() {
		if !h.book.IsRead() || h.book.ReadAt().Before(s.omni.rejoined) {
			return model.Refuse(model.CodeStale, "%s", s.hostFreshness(*h, now).Reason)
		}
	}
	return nil
}

// lastRead is how things stand with one source.
type lastRead struct {
	source   string
	happened bool
	at       time.Time
	// failure says why there has been no newer one, if that is known.
	failure string
}

func (r lastRead) freshness(maxAge time.Duration, now time.Time) model.Freshness {
	if !r.happened {
		return model.Freshness{Stale: true, Reason: model.Because(r.source+" has not been read yet", r.failure)}
	}
	if age := elapsed(r.at, now); age > maxAge {
		reason := fmt.Sprintf("%s was last read %s ago, and maxAge is %s", r.source, age.Round(time.Second), maxAge)
		return model.Freshness{AsOf: r.at, Stale: true, Expired: true, Reason: model.Because(reason, r.failure)}
	}
	return model.Freshness{AsOf: r.at}
}

func (s *State) hostFreshness(h host, now time.Time) model.Freshness {
	read := lastRead{"host " + h.name, h.book.IsRead(), h.book.ReadAt(), h.failure}
	fresh := read.freshness(s.cfg.MaxAge, now)
	if !fresh.Stale && read.at.Before(s.omni.rejoined) {
		fresh.Stale = true
		fresh.Reason = model.Because(read.source+" has not been read since the watch of Omni began", h.failure)
	}
	return fresh
}

func (s *State) omniFreshness(now time.Time) model.Freshness {
	fresh := lastRead{"Omni", s.omni.isRead, s.omni.view.AsOf, s.omni.failure}.freshness(s.cfg.MaxAge, now)
	if !fresh.Stale && !s.omni.isTrusted() {
		fresh.Stale, fresh.Reason = true, s.omni.awaited
	}
	return fresh
}

// freshness is that of an answer about a host, which rests on Omni's view too.
func (s *State) freshness(h host, now time.Time) model.Freshness {
	fresh := s.hostFreshness(h, now)
	if !s.cfg.Omni {
		return fresh
	}
	omni := s.omniFreshness(now)
	if omni.AsOf.Before(fresh.AsOf) {
		fresh.AsOf = omni.AsOf
	}
	// A host that merely waits for Omni is not the cause.
	hostIsTheCause := fresh.Stale && h.failure != ""
	if omni.Stale && !hostIsTheCause {
		fresh.Stale, fresh.Reason = true, omni.Reason
	}
	return fresh
}

// SameUntil is when time alone may change an answer, short of what Due announces.
func (s *State) SameUntil(fit model.Fit, now time.Time) time.Time {
	if fit.LimitedBy == model.LimitStale || fit.LimitedBy == model.LimitFrozen || fit.AsOf.IsZero() {
		return now
	}
	return now.Add(s.cfg.MaxAge - elapsed(fit.AsOf, now))
}
