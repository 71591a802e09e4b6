// Package oraclefeed follows what the oracle says to one cluster: its room, its debts, and what it is to keep warm.
package oraclefeed

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/rounds"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

const (
	// longestSilence is how long a watch may say nothing. The oracle promises a message every 10 seconds.
	longestSilence = 25 * time.Second
	retryInterval  = time.Second
)

// Feed holds the oracle's last message. It is safe for concurrent use.
type Feed struct {
	cluster string
	oracle  headroomv1.OracleClient
	// returned has room for one signal.
	returned chan struct{}

	mu     sync.Mutex
	latest Report
	// resized holds the answers for shapes until the oracle's next message.
	resized map[Resized]*headroomv1.Fit
}

// New makes no call.
func New(cluster string, oracle headroomv1.OracleClient) *Feed {
	return &Feed{
		cluster:  cluster,
		oracle:   oracle,
		returned: make(chan struct{}, 1),
		latest:   Report{Away: errors.New("the oracle has not answered yet")},
	}
}

// Latest answers from memory.
func (f *Feed) Latest() Report {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.latest
}

// HasAnswered says whether the oracle has ever given a report.
func (f *Feed) HasAnswered() bool { return !f.Latest().received.IsZero() }

// Run follows the oracle until ctx ends.
func (f *Feed) Run(ctx context.Context, log *slog.Logger) {
	warning := rounds.Warning{Log: log, Message: "the oracle cannot be reached, so nothing grows; check oracle.address and the token"}
	for {
		err := f.watch(ctx)
		if wasThere := f.Latest().Away == nil; wasThere {
			warning.Report(ctx, nil)
		}
		f.noteAway(err)
		warning.Report(ctx, err)
		if !sleep.For(ctx, retryInterval) {
			return
		}
	}
}

func (f *Feed) watch(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(longestSilence, cancel)
	defer silence.Stop()
	stream, err := f.oracle.Watch(ctx, &headroomv1.WatchRequest{Cluster: f.cluster})
	if err != nil {
		return err
	}
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		silence.Reset(longestSilence)
		f.receive(message)
	}
}

func (f *Feed) receive(message *headroomv1.WatchResponse) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.resized = map[Resized]*headroomv1.Fit{}
	// An oracle that has just started knows no classes yet.
	if omni := message.GetCapacity().GetOmni(); omni.GetStale() && omni.GetAsOf() == nil {
		f.latest.Away = fmt.Errorf("the oracle is not ready: %s", omni.GetReason())
		return
	}
	if f.latest.Away != nil {
		f.noteReturn()
	}
	f.latest = newReport(message)
}

// noteAway counts the oracle as away until its next message.
func (f *Feed) noteAway(cause error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.latest.Away = fmt.Errorf("the oracle is away: %w", cause)
}
