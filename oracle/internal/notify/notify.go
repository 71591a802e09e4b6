// Package notify sends events to webhooks, chat and mail. Each receiver has its
// own queue, so that a dead one delays neither the oracle nor the others.
package notify

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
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
	// PageURL is where people reach the oracle's page. Without it, no link is sent.
	PageURL string
}

// DefaultKinds are those that need a person.
func DefaultKinds() []history.Kind {
	return []history.Kind{
		history.GrowthRefused, history.HandoverMissed, history.GuaranteeUnfit, history.ARCUnderFloor,
		history.MachineStuck, history.SourceStale, history.ConfigRejected,
		history.CredentialExpiring, history.CredentialRefused, history.AdapterSilent, history.AdapterBlocked,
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
	// receiver keeps its name. The rest may change between two tries of one event.
	receiver atomic.Pointer[Receiver]
	events   chan history.Event
	stop     context.CancelFunc
	dropped  int
}

// New returns a notifier without receivers.
func New(log *slog.Logger) *Notifier { return &Notifier{log: log} }

// Configure replaces the receivers. One that keeps its name keeps its queue, so a new secret loses no event.
func (n *Notifier) Configure(receivers []Receiver) {
	n.mu.Lock()
	defer n.mu.Unlock()
	old := n.queues
	n.queues = nil
	for _, r := range receivers {
		if i := slices.IndexFunc(old, func(q *queue) bool { return q.receiver.Load().Name == r.Name }); i >= 0 {
			old[i].receiver.Store(&r)
			n.queues = append(n.queues, old[i])
			old = slices.Delete(old, i, i+1)
			continue
		}
		ctx, stop := context.WithCancel(context.Background())
		q := &queue{events: make(chan history.Event, queueLength), stop: stop}
		q.receiver.Store(&r)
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
		receiver := q.receiver.Load()
		if !slices.Contains(receiver.Kinds, event.Kind) {
			continue
		}
		select {
		case q.events <- event:
			q.dropped = 0
		default:
			if q.dropped++; q.dropped == 1 {
				n.log.Warn("a receiver is too far behind, and misses events until it catches up", "receiver", receiver.Name)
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
			var receiver *Receiver
			send := func() (struct{}, error) {
				receiver = q.receiver.Load()
				return struct{}{}, receiver.send(ctx, event)
			}
			warned := false
			_, err := backoff.Retry(ctx, send,
				backoff.WithMaxElapsedTime(retryFor), backoff.WithNotify(func(err error, _ time.Duration) {
					if !warned {
						warned = true
						n.log.Warn("a notification failed; trying again", "receiver", receiver.Name, "error", receiver.redact(err))
					}
				}))
			if err != nil && ctx.Err() == nil {
				n.log.Warn("a notification was given up", "receiver", receiver.Name, "event", event.ID, "error", receiver.redact(err))
			}
		}
	}
}
