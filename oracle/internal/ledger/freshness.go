package ledger

import (
	"fmt"
	"time"
)

// Unread returns nil once every source has been read, and else a *Refusal
// that names one which has not.
func (l *Ledger) Unread(now time.Time) error {
	if l.cfg.Omni && !l.omni.trusted() {
		return Refuse(CodeStale, "%s", l.omniFreshness(now).Reason)
	}
	for _, name := range l.hostNames {
		if h := l.hosts[name]; !h.read || h.view.Began.Before(l.omni.rejoined) {
			return Refuse(CodeStale, "%s", l.hostFreshness(h, now).Reason)
		}
	}
	return nil
}

func (l *Ledger) hostFreshness(h *host, now time.Time) Freshness {
	f := l.aged("host "+h.cfg.Name, h.read, h.view.Began, h.failure, now)
	if !f.Stale && h.view.Began.Before(l.omni.rejoined) {
		f.Stale = true
		f.Reason = because("host "+h.cfg.Name+" has not been read since the watch of Omni began", h.failure)
	}
	return f
}

func (l *Ledger) omniFreshness(now time.Time) Freshness {
	f := l.aged("Omni", l.omni.read, l.omni.view.AsOf, l.omni.failure, now)
	if !f.Stale && !l.omni.trusted() {
		f.Stale = true
		f.Reason = l.omni.awaited
	}
	return f
}

func (l *Ledger) aged(source string, read bool, asOf time.Time, failure string, now time.Time) Freshness {
	if !read {
		return Freshness{Stale: true, Reason: because(source+" has not been read yet", failure)}
	}
	if age := elapsed(asOf, now); age > l.cfg.MaxAge {
		reason := fmt.Sprintf("%s was last read %s ago, and maxAge is %s", source, age.Round(time.Second), l.cfg.MaxAge)
		return Freshness{AsOf: asOf, Stale: true, Expired: true, Reason: because(reason, failure)}
	}
	return Freshness{AsOf: asOf}
}

// freshness joins that of a host, which may be nil, with Omni's.
func (l *Ledger) freshness(h *host, now time.Time) Freshness {
	if h == nil {
		return l.omniFreshness(now)
	}
	f := l.hostFreshness(h, now)
	if !l.cfg.Omni {
		return f
	}
	o := l.omniFreshness(now)
	if o.AsOf.Before(f.AsOf) {
		f.AsOf = o.AsOf
	}
	// A host that merely waits for Omni is not the cause.
	if o.Stale && (!f.Stale || h.failure == "") {
		f.Stale, f.Reason = true, o.Reason
	}
	return f
}

func because(fact, cause string) string {
	if cause == "" {
		return fact
	}
	return fact + ": " + cause
}

// SameUntil is when time alone may change an answer, short of what Due announces.
func (l *Ledger) SameUntil(fit Fit, now time.Time) time.Time {
	if fit.LimitedBy == LimitStale || fit.LimitedBy == LimitFrozen || fit.AsOf.IsZero() {
		return now
	}
	return now.Add(l.cfg.MaxAge - elapsed(fit.AsOf, now))
}
