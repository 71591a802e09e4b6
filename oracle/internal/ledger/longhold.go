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
func (l *Ledger) fitThroughout(fit Fit, cluster string, now, end time.Time) Fit {
	for _, at := range l.changesBefore(end, now) {
		fit = l.fitAt(fit, cluster, at, "the hold would last past %s, when %s: hold fewer, or give a ttl that ends before then")
	}
	return fit
}

// fitBesideOwnHolds keeps a cluster from using its guarantee twice: once for a hold, which cannot be
// asked back, and once for machines, which would not be asked back since they are guaranteed.
func (l *Ledger) fitBesideOwnHolds(fit Fit, h *host, cluster string, now time.Time) Fit {
	if _, hasTerms := l.cfg.Clusters[cluster]; !hasTerms {
		return fit
	}
	lastEnd := now
	for id, hold := range h.holds {
		if r := l.reservations[id]; hold.Cluster == cluster && r.Kind == KindHold && r.ExpiresAt.After(lastEnd) {
			lastEnd = r.ExpiresAt
		}
	}
	for _, at := range l.changesBefore(lastEnd, now) {
		guarantee := h.roomOfAll(l.momentAt(at).stakeOf(h, cluster).guarantee)
		if len(guarantee.beyond(h.base.use[cluster])) > 0 {
			fit = l.fitAt(fit, cluster, at, "the cluster's own hold uses its guarantee past %s, when %s: release that hold, or shorten it")
		}
	}
	return fit
}

// changesBefore lists the calendar times, from now until end, at which a shift starts or ends.
func (l *Ledger) changesBefore(end, now time.Time) []time.Time {
	if !end.After(now) {
		return nil
	}
	from := l.cfg.Calendar.Time(now)
	// Shifts repeat weekly, which matters where the calendar runs fast.
	return l.cfg.changes(from, earliest(l.cfg.Calendar.Time(end).Add(-time.Nanosecond), from.Add(week)))
}

// fitAt lowers a fit to what the terms allow at a calendar time. Machines are taken to stay, and holds to end on time.
func (l *Ledger) fitAt(fit Fit, cluster string, at time.Time, reason string) Fit {
	h := l.hosts[fit.Host]
	if h == nil || fit.Fits == 0 {
		return fit
	}
	then := horizon{moments: []moment{l.momentAt(at)}}
	share, inForce := l.shareBound(then, h, l.chargedAt(h), fit.Shape, cluster)
	if inForce && share.fits < fit.Fits {
		fit.Fits, fit.FitsBy[LimitShare], fit.LimitedBy = share.fits, share.fits, LimitShare
		fit.Reason = fmt.Sprintf(reason, l.clock(at), share.reason())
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
	request := Request{Kind: KindHold, Class: r.Class, Cluster: r.Cluster, Count: r.Count, MinCount: r.Count, TTL: ttl}
	_, err := l.Quote(request, now)
	// The class may have shrunk or moved since, and the hold still charges what it was granted.
	for _, p := range l.placements(r) {
		fit := l.fitOnHost(Fit{Class: r.Class}, p.host, p.shape, r.Cluster, now)
		if request.outlastsFits() {
			fit = l.fitThroughout(fit, r.Cluster, now, now.Add(ttl))
		}
		if err == nil && fit.Fits < r.Count {
			err = shortOf(r.Count, fit)
		}
	}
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
