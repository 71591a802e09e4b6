package explain

import (
	"fmt"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// mostInstants bounds the search for when more will fit.
const mostInstants = 100

// explainWhen says what is owed, and when more will fit.
func (q question) explainWhen(e *model.Explanation, occupancy share.Occupancy) []string {
	thaw, everThaws := q.thaw()
	if !everThaws {
		return []string{"Nothing will fit until the freeze is lifted."}
	}
	future := q.newProjection(occupancy, thaw)
	return append(future.explainDebts(), future.explainMore(e)...)
}

// explainMore tries each instant at which a hold expires, a freeze ends, or the terms change.
// It says when more will first fit, and when all will if that is later.
func (p projection) explainMore(e *model.Explanation) (sentences []string) {
	start := p.state.Config().Calendar.Time(p.now)
	for _, at := range p.instants(start) {
		fits := p.fitsAt(at)
		isFirstGain, allFit := e.MoreAt.IsZero() && fits > p.fit.Fits, fits >= p.count
		if isFirstGain {
			e.MoreAt, e.MoreFits = at, fits
		}
		if isFirstGain || allFit {
			sentences = append(sentences, p.describeRoom(fits, at, start))
		}
		if allFit {
			e.AllAt = at
			break
		}
	}
	if e.MoreAt.IsZero() {
		return []string{"No hold, freeze or shift that is known will make more room."}
	}
	return sentences
}

func (p projection) describeRoom(fits int, at, start time.Time) string {
	if at.Equal(start) {
		return fmt.Sprintf("There will be room for %d once the machines that are leaving or owed have gone.", fits)
	}
	return fmt.Sprintf("From %s there will be room for %d.", p.state.Config().Clock(at), fits)
}

// thaw is the real time at which the asker's last freeze ends, or now if it has none.
func (q question) thaw() (_ time.Time, everThaws bool) {
	thaw := q.now
	for _, freeze := range q.state.Freezes(q.now) {
		if !freeze.Covers(q.commons.Host(), q.asker) {
			continue
		}
		if freeze.Until.IsZero() {
			return time.Time{}, false
		}
		if freeze.Until.After(thaw) {
			thaw = freeze.Until
		}
	}
	return thaw, true
}

// instants lists, in order, the calendar times from the thaw on at which more might fit.
func (p projection) instants(start time.Time) []time.Time {
	cfg, thaw := p.state.Config(), p.scene.At
	someOweForLimits := false
	for _, policy := range cfg.Clusters {
		someOweForLimits = someOweForLimits || policy.Reclaim.For(model.ReasonLimit)
	}
	instants := []time.Time{thaw}
	for _, change := range p.state.Timetable().Changes(start, start.Add(week)) {
		instants = append(instants, change.From)
		if someOweForLimits {
			instants = append(instants, change.From.Add(cfg.Lead))
		}
	}
	for _, occupant := range p.occupancy.Occupants {
		if !occupant.Ends.IsZero() {
			instants = append(instants, occupant.Ends)
		}
	}
	instants = slices.DeleteFunc(instants, thaw.After)
	slices.SortFunc(instants, time.Time.Compare)
	instants = slices.CompactFunc(instants, time.Time.Equal)
	return instants[:min(len(instants), mostInstants)]
}
