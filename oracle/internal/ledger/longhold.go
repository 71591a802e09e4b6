package ledger

import (
	"fmt"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/schedule"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// Machines can be asked back when a shift starts, and a hold cannot. So a hold must fit at every change of the terms while it lasts.

// fitForWholeTTL lowers a fit for a hold that outlasts what a class's count speaks of.
func (s *State) fitForWholeTTL(fit model.Fit, request model.Request, now time.Time) model.Fit {
	commons, isKnown := s.CommonsOf(fit)
	if isLongHold := request.Kind == model.KindHold && request.TTL > model.DefaultTTL; !isLongHold || !isKnown {
		return fit
	}
	// For the same reason it cannot borrow a guarantee that is lent.
	terms := commons.Terms().WithoutLending()
	if slices.ContainsFunc(commons.Horizon(now)[0].Quotas, func(quota share.Quota) bool { return quota.Lends }) {
		inForce := terms.Measure(s.timetable.At(s.cfg.Calendar.Time(now)))
		fit = s.fitAt(commons, fit, inForce, request.Cluster, "a hold of over five minutes cannot borrow what is lent, and as of %s, %s: hold fewer, or give a shorter ttl")
	}
	for _, change := range s.changesBefore(now.Add(request.TTL), now) {
		fit = s.fitAt(commons, fit, terms.Measure(change), request.Cluster, "the hold would last past %s, when %s: hold fewer, or give a ttl that ends before then")
	}
	return fit
}

// fitBesideOwnHolds keeps a cluster from using its guarantee twice: once for a hold, which cannot be
// asked back, and once for machines, which would not be asked back since they are guaranteed.
func (n OnHost) fitBesideOwnHolds(fit model.Fit, cluster string, now time.Time) model.Fit {
	if _, hasTerms := n.state.cfg.Clusters[cluster]; !hasTerms || fit.Fits == 0 {
		return fit
	}
	lastEnd := now
	for held := range n.Book.Holds() {
		if held.Cluster == cluster && held.Ends.After(lastEnd) {
			lastEnd = held.Ends
		}
	}
	changes := n.state.changesBefore(lastEnd, now)
	if len(changes) == 0 {
		return fit
	}
	terms, machines := n.Terms(), n.Book.TallyOfMachines().Use()
	for _, change := range changes {
		own := terms.quota(cluster, change, change.Claims())
		if holdStandsIn := len(own.Guarantee.Beyond(machines[cluster])) > 0; holdStandsIn {
			fit = n.state.fitAt(n, fit, terms.Measure(change), cluster, "the cluster's own hold uses its guarantee past %s, when %s: release that hold, or shorten it")
		}
	}
	return fit
}

// changesBefore lists the starts and ends of shifts and claims from now until just before end.
func (s *State) changesBefore(end, now time.Time) []schedule.Terms {
	if !end.After(now) {
		return nil
	}
	from := s.cfg.Calendar.Time(now)
	// Shifts repeat weekly, which matters where the calendar runs fast.
	last := earliest(s.cfg.Calendar.Time(end).Add(-time.Nanosecond), from.Add(schedule.Week))
	return s.timetable.Changes(from, last)
}

// fitAt lowers a fit to what the terms allow at a later moment. Machines are taken to stay, and holds to end on time.
// The reason is a format for that time and for what stands in the way then.
func (s *State) fitAt(commons Commons, fit model.Fit, moment share.Moment, cluster, reason string) model.Fit {
	if fit.Fits == 0 {
		return fit
	}
	bound, inForce := commons.shareBound([]share.Moment{moment}, fit, cluster)
	if inForce && bound.Fits < fit.Fits {
		fit.Fits, fit.FitsBy[model.LimitShare], fit.LimitedBy = bound.Fits, bound.Fits, model.LimitShare
		fit.Reason = fmt.Sprintf(reason, s.cfg.Clock(moment.From), bound.Reason())
	}
	return fit
}
