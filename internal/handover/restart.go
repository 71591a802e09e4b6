package handover

// This file keeps drains from being undone by a restart of the oracle.
//
// A new oracle has heard no demand yet, and must see a shortage last before it asks for anything.
// To uncordon meanwhile would fill the nodes again, and their pods would be evicted twice.

// noteOracleGap marks the drains that lose the oracle while some drain is evicting.
func (h *Handover) noteOracleGap(now situation) {
	anyEvicts := false
	for _, d := range h.drains {
		anyEvicts = anyEvicts || d.evicting
	}
	for name, d := range h.drains {
		told := now.debts[name]
		d.lostOracle = !told.owed && (d.lostOracle || told.unknown && anyEvicts)
	}
}

// awaitsOracle says that a drain stays paused, though its machine is not owed.
// By default that lasts three minutes: the host's usual patience, and a minute to measure the host.
func (h *Handover) awaitsOracle(d *drain, told debt) bool {
	return d.lostOracle && told.notOwedFor < h.waits.DrainPatience+h.waits.Debt
}
