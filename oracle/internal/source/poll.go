package source

import (
	"context"
	"regexp"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

const (
	// readSpacing is the least pause between two reads, however often one is asked for.
	readSpacing = 250 * time.Millisecond
	// firstRetry is the pause after a read has failed. It doubles with each further failure, up to the interval.
	firstRetry = time.Second
)

// Poller is the Reader of a host that tells of no changes.
type Poller struct {
	read     func(context.Context) (model.HostView, error)
	interval time.Duration
	cue      chan struct{}
}

// NewPoller reads at an interval, and when it is asked to. read must bound its own calls, and need not date its view.
func NewPoller(interval time.Duration, read func(context.Context) (model.HostView, error)) *Poller {
	return &Poller{read: read, interval: interval, cue: make(chan struct{}, 1)}
}

// Refresh implements Reader.
func (p *Poller) Refresh() {
	select {
	case p.cue <- struct{}{}:
	default:
	}
}

// Follow implements Reader. After a failure it heeds no cue, so that a wrong key cannot lock the account out.
func (p *Poller) Follow(ctx context.Context, sink Sink) {
	retry := firstRetry
	for ctx.Err() == nil {
		began := time.Now()
		view, err := p.read(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			sink.Fail(err)
			wait(ctx, min(retry, p.interval), nil)
			retry = min(2*retry, p.interval)
			continue
		}
		view.Began, view.Ended = began, time.Now()
		sink.Publish(view)
		retry = firstRetry
		spacing := min(readSpacing, p.interval)
		wait(ctx, spacing, nil)
		wait(ctx, p.interval-spacing, p.cue)
	}
}

func wait(ctx context.Context, pause time.Duration, cue <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-cue:
	case <-time.After(pause):
	}
}

var nodeName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:-]{0,252}$`)

// IsNodeName says that a text can be a node's name: a host name or an address.
func IsNodeName(text string) bool { return nodeName.MatchString(text) }
