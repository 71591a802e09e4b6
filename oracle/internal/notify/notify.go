// Package notify sends events to webhooks, chat and mail. Each receiver has its
// own queue, so that a dead one delays neither the oracle nor the others.
package notify

import (
	"context"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/headroom-oracle/headroom/oracle/internal/history"
)

const (
	queueLength = 256
	sendTimeout = 10 * time.Second
	// retryFor is how long one event is tried, with pauses that grow from half a second.
	retryFor = 10 * time.Minute
)

// Receiver is one destination. Its URL and Secret are secrets.
type Receiver struct {
	Name string
	// URL is http(s) for a webhook, or else one of Shoutrrr's.
	URL string
	// Secret signs a webhook.
	Secret string
	Kinds  []history.Kind
}

// DefaultKinds are those that need a person.
func DefaultKinds() []history.Kind {
	return []history.Kind{
		history.GrowthRefused, history.HandoverMissed, history.GuaranteeUnfit, history.ARCUnderFloor,
		history.MachineStuck, history.SourceStale, history.ConfigRejected,
	}
}

// Notifier is safe for concurrent use.
type Notifier struct {
	log     *slog.Logger
	mu      sync.Mutex
	queues  []*queue
	workers sync.WaitGroup
}

type queue struct {
	Receiver
	events  chan history.Event
	stop    context.CancelFunc
	dropped int
}

// New returns a notifier without receivers.
func New(log *slog.Logger) *Notifier { return &Notifier{log: log} }

// Configure replaces the receivers. One that is unchanged keeps its queue.
func (n *Notifier) Configure(receivers []Receiver) {
	n.mu.Lock()
	defer n.mu.Unlock()
	old := n.queues
	n.queues = nil
	for _, r := range receivers {
		if i := slices.IndexFunc(old, func(q *queue) bool { return reflect.DeepEqual(q.Receiver, r) }); i >= 0 {
			n.queues = append(n.queues, old[i])
			old = slices.Delete(old, i, i+1)
			continue
		}
		ctx, stop := context.WithCancel(context.Background())
		q := &queue{Receiver: r, events: make(chan history.Event, queueLength), stop: stop}
		n.queues = append(n.queues, q)
		n.workers.Go(func() { n.deliver(ctx, q) })
	}
	for _, q := range old {
		q.stop()
	}
}

// Close drops what is still queued; the history keeps it.
func (n *Notifier) Close() {
	n.Configure(nil)
	n.workers.Wait()
}

// Notify never blocks. A receiver whose queue is full misses the event.
// An intended refusal needs nobody, so it is not sent.
func (n *Notifier) Notify(event history.Event) {
	if event.Intended {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, q := range n.queues {
		if !slices.Contains(q.Kinds, event.Kind) {
			continue
		}
		select {
		case q.events <- event:
			q.dropped = 0
		default:
			if q.dropped++; q.dropped == 1 {
				n.log.Warn("a receiver is too far behind, and misses events until it catches up", "receiver", q.Name)
			}
		}
	}
}

func (n *Notifier) deliver(ctx context.Context, q *queue) {
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-q.events:
			warned := false
			_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, q.send(ctx, event) },
				backoff.WithMaxElapsedTime(retryFor), backoff.WithNotify(func(err error, _ time.Duration) {
					if !warned {
						warned = true
						n.log.Warn("a notification failed; trying again", "receiver", q.Name, "error", q.redact(err))
					}
				}))
			if err != nil && ctx.Err() == nil {
				n.log.Warn("a notification was given up", "receiver", q.Name, "event", event.ID, "error", q.redact(err))
			}
		}
	}
}
