package handover

import (
	"context"
	"errors"
	"time"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/omniconn"
)

// This file writes the annotations by which the oracle learns, through Omni, what becomes of each machine.

// stageOf returns how far a machine's set says that its handover has come. It is empty if none has begun.
func stageOf(m fleet.Machine) string { return m.Annotations[omniconn.AnnotationHandover] }

// updateMarks says which machines must stay and why, so that the oracle asks for others.
func (h *Handover) updateMarks(ctx context.Context, marks []mark) error {
	var errs []error
	for _, m := range marks {
		h.log.InfoContext(ctx, "whether a machine can be handed over has changed", "machine", m.machine, "staysBecause", m.why)
		errs = append(errs, h.annotate(ctx, m.machine, omniconn.AnnotationKeep, m.why))
		if m.why != "" {
			h.lastKept = time.Now()
		}
	}
	return errors.Join(errs...)
}

// updateStages says how far each drain has come, so that the oracle goes on asking for the same machines.
// It leaves alone what an earlier run has noted, until that machine is known to stay.
func (h *Handover) updateStages(ctx context.Context, now situation, mayBeLeaving map[string]bool) error {
	var errs []error
	for _, m := range now.machines {
		stage := stageOf(m)
		switch d := h.drains[m.Name]; {
		case d != nil && d.evicting:
			stage = omniconn.HandoverEvicting
		case d != nil && d.cordoned:
			stage = omniconn.HandoverCordoned
		case d == nil && !mayBeLeaving[m.Name]:
			stage = ""
		}
		if stage != stageOf(m) {
			errs = append(errs, h.annotate(ctx, m.Name, omniconn.AnnotationHandover, stage))
		}
	}
	return errors.Join(errs...)
}

// annotate removes the annotation if the value is empty.
func (h *Handover) annotate(ctx context.Context, machine, key, value string) error {
	if value == "" {
		return h.cluster.Sets.RemoveAnnotation(ctx, machine, key)
	}
	return h.cluster.Sets.Annotate(ctx, machine, key, value)
}
