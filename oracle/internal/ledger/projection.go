package ledger

import (
	"fmt"
	"slices"
	"time"
)

// explainWhen tries each instant at which a hold expires, a freeze ends, or a shift starts or ends.
func (l *Ledger) explainWhen(e *Explanation, h *host, cluster string, now time.Time) string {
	calendar := l.cfg.Calendar
	start := calendar.Time(now)
	instants := append(l.cfg.changes(start, start.Add(week)), start)
	for id := range h.holds {
		if r := l.reservations[id]; r.Kind == KindHold {
			instants = append(instants, calendar.Time(r.ExpiresAt))
		}
	}
	thaw := start
	for _, f := range l.Freezes(now) {
		if !f.covers(h.cfg.Name, cluster) {
			continue
		}
		if f.Until.IsZero() {
			return "Nothing will fit until the freeze is lifted."
		}
		if until := calendar.Time(f.Until); until.After(thaw) {
			thaw = until
		}
	}
	instants = slices.DeleteFunc(append(instants, thaw), thaw.After)
	slices.SortFunc(instants, time.Time.Compare)
	instants = slices.CompactFunc(instants, time.Time.Equal)
	for _, at := range instants[:min(len(instants), mostProjections)] {
		fits := l.project(h, e.Fit.Shape, cluster, at, now)
		if fits <= e.Fit.Fits {
			continue
		}
		e.MoreAt, e.MoreFits = at, fits
		if at.Equal(start) {
			return fmt.Sprintf("There will be room for %d once the machines that are leaving or owed have gone.", fits)
		}
		return fmt.Sprintf("From %s there will be room for %d.", l.clock(at), fits)
	}
	return "No hold, freeze or shift that is known will make more room."
}

// project is what would fit at a calendar time, if the machines that are leaving,
// expired, or owed by a cluster with reclaim had gone, and all others stayed.
func (l *Ledger) project(h *host, shape Shape, cluster string, at, now time.Time) int {
	z, a := l.horizonAt(at), h.openAccount()
	a.lapse(l.expiredBy(at))
	paid := a.draft()
	for _, debt := range l.debts(a, z, now) {
		for _, m := range debt.Machines {
			if m.Removable && l.cfg.Clusters[debt.Cluster].Reclaim {
				paid.give(m, 1)
			}
		}
	}
	later, t := h.afterRefund(paid)
	fits := unbounded()
	for _, limit := range later.limits(t, shape) {
		fits = least(fits, limit.bound)
	}
	for i := range z.moments {
		z.moments[i].stakes[later] = z.moments[i].stakes[h]
	}
	if share, inForce := l.shareBound(z, later, func(time.Time) tally { return t }, shape, cluster); inForce {
		fits = least(fits, share)
	}
	return fits.fits
}

// afterRefund is the host and its total once the machines that an account has given back are gone.
func (h *host) afterRefund(a *account) (*host, tally) {
	later, t, freed := *h, h.total.clone(), a.freed()
	t.use = a.use
	t.refund(freed)
	if len(freed) > 0 {
		// TrueNAS's own figure will rise by then too.
		later.view.Startable = nil
	}
	return &later, t
}
