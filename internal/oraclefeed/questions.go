package oraclefeed

import (
	"context"
	"errors"
	"time"

	"github.com/headroom-oracle/headroom/api/headroomv1"
)

// This file asks the oracle what its watch does not say.

const (
	fitTimeout     = time.Second
	explainTimeout = 5 * time.Second
)

// RoomResized answers for a shape. It asks the oracle at most once for each of its messages.
func (f *Feed) RoomResized(ctx context.Context, resized Resized) Room {
	f.mu.Lock()
	report, answers := f.latest, f.resized
	fit, answered := answers[resized]
	f.mu.Unlock()

	base, known := report.classes[resized.Class]
	if report.Away != nil || !known {
		return Room{Reason: report.Room(resized.Class).Reason}
	}
	if !answered {
		fit = f.askFit(ctx, base, resized)
		f.mu.Lock()
		answers[resized] = fit
		f.mu.Unlock()
	}
	return roomOf(fit)
}

// askFit turns a failure into an answer in which nothing fits.
func (f *Feed) askFit(ctx context.Context, base *headroomv1.Fit, resized Resized) *headroomv1.Fit {
	ctx, cancel := context.WithTimeout(ctx, fitTimeout)
	defer cancel()
	request := &headroomv1.GetFitRequest{Shape: resized.shape(base), Host: base.GetHost(), Cluster: f.cluster}
	reply, err := f.oracle.GetFit(ctx, request)
	if err == nil {
		return reply.GetFit()
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		// Otherwise a hung oracle would cost a second for every shape.
		f.noteAway(err)
	}
	return &headroomv1.Fit{Reason: err.Error()}
}

// WhyNoRoom returns the oracle's explanation for pods that wait for a class. resized, if set, is
// a shape of that class. The answer is empty if the oracle is away, or thinks that there is room.
func (f *Feed) WhyNoRoom(ctx context.Context, class string, resized Resized) string {
	request := &headroomv1.ExplainRequest{Class: class, Cluster: f.cluster, PodsWait: true}
	if resized != (Resized{}) {
		base := f.Latest().classes[class]
		request.Host = base.GetHost()
		request.Shape = resized.shape(base)
	}
	ctx, cancel := context.WithTimeout(ctx, explainTimeout)
	defer cancel()
	reply, err := f.oracle.Explain(ctx, request)
	if err != nil || reply.GetFit().GetFits() > 0 {
		return ""
	}
	return reply.GetSummary()
}
