package truenas

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

const (
	realtimeName         = "reporting.realtime"
	realtimeSubscription = realtimeName + `:{"interval":5}`
)

// watch reads a host for the life of one connection.
type watch struct {
	source  *Source
	conn    *conn
	cues    *rate.Limiter
	publish func(ledger.HostView)
	fail    func(error)

	// samples holds the newest realtime sample that run has not taken.
	samples chan ledger.LiveMemory
	// resubscribe is set when the host refuses or ends that subscription.
	resubscribe atomic.Bool
	warnOnce    sync.Once

	reader hostReader
	// worked says that a read has succeeded on this connection.
	worked bool
	// view is the last read, or nil if it failed.
	view     *ledger.HostView
	live     ledger.LiveMemory
	liveEnds time.Time
}

// run returns when the connection is of no more use.
func (w *watch) run() error {
	// Subscribing comes first, so that no change falls between a read and its cue.
	for _, name := range []string{"vm.query", "vm.device.query", "virt.instance.query", "pool.query", "pool.dataset.query"} {
		if _, err := w.conn.call("core.subscribe", name); err != nil {
			w.source.log.Debug("TrueNAS sends no events for a collection; polling covers it", "collection", name, "error", err)
		}
	}
	w.subscribeRealtime()
	for {
		if err := w.read(); err != nil {
			if w.conn.life.Err() != nil || needsLogin(err) {
				return err
			}
			w.fail(err)
		}
		if err := w.waitForNextRead(); err != nil {
			return err
		}
		if w.resubscribe.Swap(false) {
			w.subscribeRealtime()
		}
	}
}

func (w *watch) subscribeRealtime() {
	_, err := w.conn.call("core.subscribe", realtimeSubscription)
	if err == nil || w.conn.life.Err() != nil {
		return
	}
	w.resubscribe.Store(true)
	w.warnOnce.Do(func() {
		w.source.log.Warn("TrueNAS sends no live memory figures, so measured use sets no cap", "error", err)
	})
}

func (w *watch) read() error {
	select {
	case <-w.source.cue: // this read answers every cue so far
	default:
	}
	w.view = nil
	view, err := w.reader.read(w.conn, w.source.Followed)
	if err != nil {
		return err
	}
	if !w.worked {
		w.source.log.Info("connected to TrueNAS", "url", w.source.endpoint.String(), "version", view.Version)
	}
	w.worked, w.view = true, &view
	select {
	case sample := <-w.samples:
		w.takeSample(sample)
	default:
	}
	w.publishView()
	return nil
}

// waitForNextRead passes on live samples until a poll or a cue is due.
func (w *watch) waitForNextRead() error {
	poll := time.After(w.source.limits.poll)
	cue := w.source.cue
	var cueDue <-chan time.Time
	for {
		var liveEnded <-chan time.Time
		if w.live != (ledger.LiveMemory{}) {
			liveEnded = time.After(time.Until(w.liveEnds))
		}
		select {
		case <-w.conn.life.Done():
			return context.Cause(w.conn.life)
		case <-poll:
			return nil
		case <-cue:
			cue, cueDue = nil, time.After(untilToken(w.cues, w.source.limits.cue))
		case <-cueDue:
			w.cues.Reserve()
			return nil
		case sample := <-w.samples:
			w.takeSample(sample)
			w.publishView()
		case <-liveEnded:
			w.live = ledger.LiveMemory{}
			w.publishView()
		}
	}
}

func (w *watch) takeSample(sample ledger.LiveMemory) {
	w.live, w.liveEnds = sample, time.Now().Add(w.source.limits.sample)
}

func (w *watch) publishView() {
	if w.view == nil {
		return
	}
	if time.Now().Before(w.liveEnds) {
		w.view.Live = w.live
	} else {
		w.view.Live = ledger.LiveMemory{}
	}
	w.publish(*w.view)
}

// realtimeNotified takes a message of the realtime subscription.
func (w *watch) realtimeNotified(method string, memory json.RawMessage) {
	if method == "notify_unsubscribed" {
		w.resubscribe.Store(true)
	}
	w.offer(decodeSample(memory))
}

// offer replaces a sample that run has not taken yet.
func (w *watch) offer(sample ledger.LiveMemory) {
	select {
	case <-w.samples:
	default:
	}
	w.samples <- sample
}

// decodeSample gives 0 for a figure that is missing or absurd.
func decodeSample(text json.RawMessage) ledger.LiveMemory {
	// The figures come from netdata, which may write them with a fraction.
	var memory struct {
		ARC       float64 `json:"arc_size"`
		Available float64 `json:"physical_memory_available"`
	}
	_ = json.Unmarshal(text, &memory)
	bytes := func(figure float64) ledger.Bytes {
		if figure < 0 || figure > maxFigure {
			return 0
		}
		return ledger.Bytes(figure)
	}
	return ledger.LiveMemory{ARC: bytes(memory.ARC), Available: bytes(memory.Available)}
}
