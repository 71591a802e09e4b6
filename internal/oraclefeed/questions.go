package oraclefeed

import (
	"context"
	"errors"
	"time"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

// This file asks the oracle what its watch does not say.

const (
	fitTimeout     = time.Second
	explainTimeout = 5 * time.Second
)

// resizedClass is a class with other vCPUs and memory.
type resizedClass struct {
	class        string
	cpus, memory int64
}

// RoomResized answers for a class with other vCPUs and memory. It asks the oracle at most once for each of its messages.
func (f *Feed) RoomResized(ctx context.Context, class string, cpus, memory int64) Room {
	key := resizedClass{class, cpus, memory}
	f.mu.Lock()
	report, answers := f.latest, f.resized
	fit, answered := answers[key]
	f.mu.Unlock()

	base, known := report.classes[class]
	if report.Away != nil || !known {
		return Room{Reason: report.Room(class).Reason}
	}
	if !answered {
		fit = f.askFit(ctx, base, cpus, memory)
		f.mu.Lock()
		answers[key] = fit
		f.mu.Unlock()
	}
	return roomOf(fit)
}

// askFit turns a failure into an answer in which nothing fits.
func (f *Feed) askFit(ctx context.Context, base *headroomv1.Fit, cpus, memory int64) *headroomv1.Fit {
	ctx, cancel := context.WithTimeout(ctx, fitTimeout)
	defer cancel()
	request := &headroomv1.GetFitRequest{Shape: resizedShape(base, cpus, memory), Host: base.GetHost(), Cluster: f.cluster}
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

// WhyNoRoom returns the oracle's explanation for pods that wait for a class. resized, if set, replaces
// the class's vCPUs and memory. The answer is empty if the oracle is away, or thinks that there is room.
func (f *Feed) WhyNoRoom(ctx context.Context, class string, resized talosnode.Size) string {
	request := &headroomv1.ExplainRequest{Class: class, Cluster: f.cluster, PodsWait: true}
	if resized != (talosnode.Size{}) {
		base := f.Latest().classes[class]
		request.Host = base.GetHost()
		request.Shape = resizedShape(base, resized.CPUs, resized.Memory)
	}
	ctx, cancel := context.WithTimeout(ctx, explainTimeout)
	defer cancel()
	reply, err := f.oracle.Explain(ctx, request)
	if err != nil || reply.GetFit().GetFits() > 0 {
		return ""
	}
	return reply.GetSummary()
}

func resizedShape(base *headroomv1.Fit, cpus, memory int64) *headroomv1.Shape {
	return &headroomv1.Shape{Cpus: cpus, Memory: memory, Disks: base.GetShape().GetDisks()}
}
