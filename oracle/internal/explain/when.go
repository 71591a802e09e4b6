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

// explainWhen tries each instant at which a hold expires, a freeze ends, or a shift starts or ends.
func (q question) explainWhen(e *model.Explanation, occupancy share.Occupancy) string {
	cfg := q.state.Config()
	start := cfg.Calendar.Time(q.now)
	thaw, everThaws := q.thaw()
	if !everThaws {
		return "Nothing will fit until the freeze is lifted."
	}
	future := q.newProjection(occupancy, thaw)
	for _, at := range q.instants(start, cfg.Calendar.Time(thaw)) {
		fits := future.fitsAt(at)
		if fits <= q.fit.Fits {
			continue
		}
		e.MoreAt, e.MoreFits = at, fits
		if at.Equal(start) {
			return fmt.Sprintf("There will be room for %d once the machines that are leaving or owed have gone.", fits)
		}
		return fmt.Sprintf("From %s there will be room for %d.", cfg.Clock(at), fits)
	}
	return "No hold, freeze or shift that is known will make more room."
}

// thaw is the real time at which the asker's last freeze ends, or now if it has none.
func (q question) thaw() (_ time.Time, everThaws bool) {
	thaw := q.now
	for _, freeze := range q.state.Freezes(q.now) {
		if !freeze.Covers(q.node.Host(), q.asker) {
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

// instants lists, in order, the calendar times from thaw on at which more might fit.
func (q question) instants(start, thaw time.Time) []time.Time {
	instants := []time.Time{thaw}
	for _, change := range q.state.Timetable().Changes(start, start.Add(week)) {
		instants = append(instants, change.From)
	}
	for held := range q.node.Book.Holds() {
		if !held.Ends.IsZero() {
			instants = append(instants, q.state.Config().Calendar.Time(held.Ends))
		}
	}
	instants = slices.DeleteFunc(instants, thaw.After)
	slices.SortFunc(instants, time.Time.Compare)
	instants = slices.CompactFunc(instants, time.Time.Equal)
	return instants[:min(len(instants), mostInstants)]
}
