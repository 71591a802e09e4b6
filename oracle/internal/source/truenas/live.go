package truenas

import (
	"encoding/json"
	"strings"
	"sync/atomic"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform/zfs"
)

const (
	realtimeName         = "reporting.realtime"
	realtimeSubscription = realtimeName + `:{"interval":5}`
)

// sample is one message of the realtime subscription.
type sample struct {
	model.LiveMemory
	// keptFree is the RAM that ZFS says it keeps free, or 0 if it does not say.
	keptFree model.Bytes
}

// past is what a source remembers from one connection to the next.
type past struct {
	// sample is the last complete one.
	sample    sample
	connected bool
	// guestsChanged is written by the connection's goroutine. It is nil until a guest may have changed.
	guestsChanged atomic.Pointer[time.Time]
}

// keep reports whether the sample had figures. One without leaves the last measurement in place.
func (p *past) keep(s sample) bool {
	if s.Complete() {
		p.sample = s
	}
	return s.Complete()
}

// noteConnection is called once events can be heard. Guests may have come and gone since the last connection.
func (p *past) noteConnection() {
	if p.connected {
		p.noteGuestChange()
	}
	p.connected = true
}

func (p *past) noteGuestChange() { p.guestsChanged.Store(new(time.Now())) }

func (p *past) lastGuestChange() time.Time {
	if at := p.guestsChanged.Load(); at != nil {
		return *at
	}
	return time.Time{}
}

// heard takes every notification, on the connection's goroutine.
func (w *watch) heard(m message) {
	var about struct {
		Collection string `json:"collection"`
	}
	_ = json.Unmarshal(m.Params, &about) // An event that cannot be read is still a cue, and notified passes it on.
	if strings.HasPrefix(about.Collection, "vm.query") || strings.HasPrefix(about.Collection, "virt.instance.query") {
		w.source.past.noteGuestChange()
	}
	w.notified(m)
}

// startSampling subscribes. If nothing has been measured yet it waits a little for the first sample,
// which a healthy host sends at once, so that nothing is granted without one.
func (w *watch) startSampling() {
	if !w.subscribeRealtime() || w.source.past.sample.Complete() {
		return
	}
	select {
	case s := <-w.samples:
		w.source.past.keep(s)
	case <-time.After(w.source.limits.firstSample):
	case <-w.conn.life.Done():
	}
}

func (w *watch) subscribeRealtime() (accepted bool) {
	_, err := w.conn.call("core.subscribe", realtimeSubscription)
	if err == nil || w.conn.life.Err() != nil {
		return err == nil
	}
	w.resubscribe.Store(true)
	w.warnOnce.Do(func() {
		w.source.log.Warn("TrueNAS refuses to send live memory figures; asking again with each read", "error", err)
	})
	return false
}

// realtimeNotified takes a message of the realtime subscription. Its sample replaces one that run has not taken yet.
func (w *watch) realtimeNotified(method string, memory json.RawMessage) {
	if method == "notify_unsubscribed" {
		w.resubscribe.Store(true)
	}
	s := decodeSample(memory)
	s.Arrived = time.Now()
	s.NotBefore = s.Arrived.Add(-w.source.limits.sampleLag)
	select {
	case waiting := <-w.samples:
		if !s.Complete() {
			s = waiting
		}
	default:
	}
	w.samples <- s
}

// addLiveMemory completes a read with the last sample.
func (w *watch) addLiveMemory(view *model.HostView) {
	last := w.source.past.sample
	view.Live = last.LiveMemory
	view.LiveStopped = last.Complete() && time.Since(last.Arrived) >= w.source.limits.sample
	view.GuestsChanged = w.source.past.lastGuestChange()
	view.KeptFree = zfs.DefaultKeptFree(view.Memory)
	// A far larger figure than any tuning would set means that netdata lacks half of it.
	if last.keptFree > 0 && last.keptFree <= view.Memory/4 {
		view.KeptFree = last.keptFree
	}
}

// decodeSample gives 0 for a figure that is missing or absurd.
func decodeSample(text json.RawMessage) sample {
	// The figures come from netdata, which may write them with a fraction, and gives 0 for one that it lacks.
	var memory struct {
		ARC       float64 `json:"arc_size"`
		Available float64 `json:"physical_memory_available"`
		// ZFSFree is what ZFS takes to be free, and ZFSSpare is that less what it keeps free.
		ZFSFree  float64 `json:"arc_free_memory"`
		ZFSSpare float64 `json:"arc_available_memory"`
	}
	_ = json.Unmarshal(text, &memory)
	bytes := func(figure float64) model.Bytes {
		if figure < 0 || figure > maxFigure {
			return 0
		}
		return model.Bytes(figure)
	}
	s := sample{LiveMemory: model.LiveMemory{ARC: bytes(memory.ARC), Available: bytes(memory.Available)}}
	if free := bytes(memory.ZFSFree); free > 0 {
		// The kernel's figure also counts slabs that belong to the cache, and files in use. ZFS sizes the cache by its own.
		s.Available = min(s.Available, free)
		s.keptFree = bytes(memory.ZFSFree - memory.ZFSSpare)
	}
	return s
}
