package explain

import (
	"fmt"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/schedule"
)

// stockForecast sets the guarantees of ready-made machines against how many there are.
type stockForecast struct {
	cfg   *model.Config
	terms *ledger.Terms
	// forClusters counts the machines that are free or are workers.
	forClusters model.Room
	warned      map[string]bool
}

// newStockForecast returns nil while the machines are not known.
func newStockForecast(state *ledger.State) *stockForecast {
	stock, isKnown := state.CommonsOf(model.Fit{ReadyMade: true})
	if !isKnown || state.AwaitsOmni() {
		return nil
	}
	occupancy := stock.Occupancy()
	f := &stockForecast{cfg: state.Config(), terms: stock.Terms(), forClusters: occupancy.Free, warned: map[string]bool{}}
	for _, use := range occupancy.Use {
		f.forClusters = f.forClusters.Plus(use)
	}
	return f
}

// warn adds a warning for each class whose guarantees do not fit under some terms, unless it has had one.
func (f *stockForecast) warn(warnings []model.Warning, terms schedule.Terms) []model.Warning {
	if f == nil {
		return warnings
	}
	var guaranteed model.Room
	for _, quota := range f.terms.Measure(terms).Quotas {
		guaranteed.Add(quota.Guarantee)
	}
	for _, short := range guaranteed.Beyond(f.forClusters) {
		if class := short.Pool; !f.warned[class] {
			f.warned[class] = true
			text := fmt.Sprintf("from %s, the guarantees of class %s cannot all fit, by %d: lower one, move a shift, or add a machine",
				f.cfg.Clock(terms.From), class, short.Amount)
			warnings = append(warnings, model.Warning{Class: class, Text: text})
		}
	}
	return warnings
}
