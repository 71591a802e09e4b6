package handover

import "context"

// Abandon lifts every cordon of a handover, for an adapter that stops with nobody to take its place.
// No round may run at the same time.
func (h *Handover) Abandon(ctx context.Context) error {
	clear(h.drains)
	clear(h.uncordoner.done)
	return h.uncordoner.uncordonAllBut(ctx, nil)
}
