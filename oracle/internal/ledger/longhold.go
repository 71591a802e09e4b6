package ledger

import (
	"errors"
	"fmt"
	"maps"
	"time"
)

// outlastsFits says that a request is for more time than a class's count speaks of.
// Machines can be asked back when a shift starts, and a hold cannot.
func (r Request) outlastsFits() bool { return r.Kind == KindHold && r.TTL > DefaultTTL }

// fitThroughout lowers a fit to what the terms allow at every start or end of a shift before a hold ends.
// Machines are taken to stay, and other holds to end on time.
func (l *Ledger) fitThroughout(fit Fit, cluster string, now, end time.Time) Fit {
	h := l.hosts[fit.Host]
	if h == nil || fit.Fits == 0 {
		return fit
	}
	from := l.cfg.Calendar.Time(now)
	// Shifts repeat weekly, which matters where the calendar runs fast.
	last := earliest(l.cfg.Calendar.Time(end).Add(-time.Nanosecond), from.Add(week))
	for _, at := range l.cfg.changes(from, last) {
		then := horizon{moments: []moment{l.momentAt(at)}}
		share, inForce := l.shareBound(then, h, l.chargedAt(h), fit.Shape, cluster)
		if inForce && share.fits < fit.Fits {
			fit.Fits, fit.FitsBy[LimitShare], fit.LimitedBy = share.fits, share.fits, LimitShare
			fit.Reason = fmt.Sprintf("the hold would last past %s, when %s: hold fewer, or give a ttl that ends before then", l.clock(at), share.reason())
		}
	}
	return fit
}

// chargedAt gives a host's total without the holds that will have ended at a calendar time.
func (l *Ledger) chargedAt(h *host) func(time.Time) tally {
	return func(at time.Time) tally {
		if nothingEndsBy := l.nextExpiry.IsZero() || l.cfg.Calendar.Time(l.nextExpiry).After(at); nothingEndsBy {
			return h.total
		}
		expired, staying := l.expiredBy(at), maps.Clone(h.alike)
		for _, hold := range h.holds {
			if expired(hold.Machine) {
				alike := staying[hold.kind]
				alike.Count -= hold.Count
				staying[hold.kind] = alike
			}
		}
		t := h.base.clone()
		for _, alike := range staying {
			if alike.Count > 0 {
				t.add(h, alike)
			}
		}
		return t
	}
}

// checkRenewal judges a hold as a new one for ttl would be judged, with its own room free.
// Time that it has been granted already is never refused.
func (l *Ledger) checkRenewal(r Reservation, ttl time.Duration, now time.Time) error {
	if asksForMoreTime := now.Add(ttl).After(r.ExpiresAt); !asksForMoreTime {
		return nil
	}
	l.Withdraw(r.ID)
	defer l.record(r)
	_, err := l.Quote(Request{Kind: KindHold, Class: r.Class, Cluster: r.Cluster, Count: r.Count, MinCount: r.Count, TTL: ttl}, now)
	refusal, refused := errors.AsType[*Refusal](err)
	if !refused {
		return err
	}
	// "Not found" would be taken to be about the reservation, and not its class.
	if refusal.Code == CodeNotFound {
		refusal.Code = CodeConflict
	}
	refusal.Message = fmt.Sprintf("hold %s is not renewed, and still ends at %s: %s", r.ID, l.clock(r.ExpiresAt), refusal.Message)
	return refusal.About(r.ID)
}
