package ledger

// chargeGrowth charges sparse zvols what they may still grow.
func (h *host) chargeGrowth() {
	for _, zvol := range h.view.Zvols {
		h.base.addGrowth(h.storage, zvol)
	}
}
