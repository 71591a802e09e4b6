package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Capacity returns the answer for every class and the budget of every host.
func (s *State) Capacity(cluster string, now time.Time) model.Capacity {
	capacity := model.Capacity{
		Classes: make([]model.Fit, 0, len(s.catalog.classes)),
		Hosts:   make([]model.Budget, 0, s.hosts.Len()),
	}
	for _, name := range s.catalog.classNames {
		capacity.Classes = append(capacity.Classes, s.unlessStoreFails(s.fitClass(s.catalog.classes[name], cluster, now)))
	}
	for h := range s.hosts.Values() {
		capacity.Hosts = append(capacity.Hosts, s.budget(*h, now))
	}
	if s.cfg.Omni {
		capacity.Omni = new(s.omniFreshness(now))
	}
	if s.storeFailure != nil {
		capacity.Warnings = append(capacity.Warnings, s.storeWarning())
	}
	return capacity
}

func (s *State) budget(h host, now time.Time) model.Budget {
	budget := h.book.Budget(now)
	budget.Freshness = s.hostFreshness(h, now)
	if !h.book.IsRead() {
		return budget
	}
	var lastRead []string
	if h.failure != "" && !budget.Stale {
		lastRead = []string{"the last read failed: " + h.failure}
	}
	budget.Warnings = slices.Concat(h.book.View().Warnings, lastRead, budget.Warnings, s.hostlessWarnings())
	return budget
}

// Machines lists everything that is charged, by host, line and name.
func (s *State) Machines() []model.Machine {
	rows := s.readyMadeRows()
	for n := range s.Hosts() {
		for charge := range n.Book.Charges() {
			rows = append(rows, charge.Machine)
		}
	}
	lines := []model.Line{model.LineVMs, model.LinePending, model.LineHeld}
	slices.SortFunc(rows, func(a, b model.Machine) int {
		return cmp.Or(
			cmp.Compare(a.Host, b.Host),
			cmp.Compare(slices.Index(lines, a.Line), slices.Index(lines, b.Line)),
			cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.State, b.State),
		)
	})
	return rows
}
