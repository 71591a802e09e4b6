package truenas

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// watch reads a host for the life of one connection.
type watch struct {
	source  *Source
	conn    *conn
	cues    *rate.Limiter
	publish func(model.HostView)
	fail    func(error)

	// samples holds the newest realtime sample that run has not taken.
	samples chan sample
	// resubscribe is set when the host refuses or ends that subscription.
	resubscribe atomic.Bool
	warnOnce    sync.Once

	reader      hostReader
	probe       libvirtProbe
	certificate Certificate
	// worked says that a read has succeeded on this connection.
	worked bool
	// view is the last read, or nil if it failed.
	view *model.HostView
}

func (s *Source) newWatch() *watch { return &watch{source: s, samples: make(chan sample, 1)} }

// run returns when the connection is of no more use.
func (w *watch) run() error {
	// Subscribing comes first, so that no change falls between a read and its cue.
	for _, name := range []string{"vm.query", "vm.device.query", "virt.instance.query", "pool.query", "pool.dataset.query"} {
		if _, err := w.conn.call("core.subscribe", name); err != nil {
			w.source.log.Debug("TrueNAS sends no events for a collection; polling covers it", "collection", name, "error", err)
		}
	}
	w.source.past.noteConnection()
	w.startSampling()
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

func (w *watch) read() error {
	select {
	case <-w.source.cue: // this read answers every cue so far
	default:
	}
	w.view = nil
	view, err := w.readHost()
	if err != nil {
		return err
	}
	if !w.worked {
		w.source.log.Info("connected to TrueNAS", "url", w.source.endpoint.String(), "version", view.Version)
	}
	if w.certificate.Pinned && w.certificate.EndsSoon() {
		view.Warnings = append(view.Warnings, w.certificate.PinWarning())
	}
	w.worked, w.view = true, &view
	select {
	case s := <-w.samples:
		w.source.past.keep(s)
	default:
	}
	w.publishView()
	return nil
}

func (w *watch) readHost() (model.HostView, error) {
	view, err := w.reader.read(w.conn, w.source.Followed)
	if err != nil {
		return view, err
	}
	w.probe.findStoppedVMs(w.conn, &view, w.source.past.lastGuestChange())
	view.Ended = time.Now()
	return view, nil
}

// waitForNextRead passes on live samples until a poll or a cue is due.
func (w *watch) waitForNextRead() error {
	poll := time.After(w.source.limits.poll)
	cue := w.source.cue
	var cueDue <-chan time.Time
	for {
		var overdue <-chan time.Time
		if w.view != nil && w.view.Live.Complete() && !w.view.LiveStopped {
			overdue = time.After(w.source.limits.sample - time.Since(w.view.Live.Arrived))
		}
		select {
		case <-w.conn.life.Done():
			return context.Cause(w.conn.life)
		case <-w.source.credentials.renewed:
			return errRenewed
		case <-poll:
			return nil
		case <-cue:
			cue, cueDue = nil, time.After(untilToken(w.cues, w.source.limits.cue))
		case <-cueDue:
			w.cues.Reserve()
			return nil
		case s := <-w.samples:
			if w.source.past.keep(s) {
				w.publishView()
			}
		case <-overdue:
			w.publishView()
		}
	}
}

func (w *watch) publishView() {
	if w.view == nil {
		return
	}
	w.addLiveMemory(w.view)
	w.publish(*w.view)
}
