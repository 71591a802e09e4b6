// Package meter works out from a node's live samples how much RAM its system and apps use.
package meter

import (
	"cmp"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// sample is a live sample, with the guests that may account for it.
type sample struct {
	live model.LiveMemory
	// from and until enclose the instant of the measurement.
	from, until time.Time
	// inUse is all RAM in use but ARC.
	inUse model.Bytes
	// guests is the size of all that may have run at that instant. Of that, gone has stopped since.
	guests, gone model.Bytes
}

// unexplained is the use that no guest accounts for.
func (s sample) unexplained() model.Bytes { return max(0, s.inUse-s.guests) }

// Meter follows the views of one node. It keeps its figures when the samples stop. The zero Meter has seen none.
type Meter struct {
	log  guestLog
	last sample
	// measured is MemoryUse.Measured.
	measured model.Bytes
	// presumed is the system's use if a new guest has not touched its memory until use is seen to rise.
	presumed model.Bytes
	// peak is the most that was unexplained since the last read, while the host told of no change to its guests.
	peak model.Bytes
	// untouched is MemoryUse.Untouched. It can be negative while it follows the hypervisor's own figure.
	untouched model.Bytes
	// startable is that of the last read.
	startable *model.Bytes
}

// Observe returns the meter after one more view, and what it then shows. It leaves the old meter as it is.
// The view is either a new read, or the last one with a newer sample.
func Observe(m Meter, cfg model.HostConfig, view model.HostView, isRead bool) (Meter, model.MemoryUse) {
	m.log.running = slices.Clone(m.log.running)
	m.log.departed = slices.Clone(m.log.departed)
	if isRead {
		m.takeRead(cfg, view)
	}
	if view.Live.Complete() && view.Live != m.last.live {
		m.takeSample(cfg, view, isRead)
	}
	use := model.MemoryUse{Measured: m.measured, Suspected: max(m.presumed, m.peak), Untouched: model.Sum(m.untouched)}
	if readIsBehind := view.GuestsChanged.After(view.Began); readIsBehind {
		use.Unlisted = m.unexplainedNow()
	} else {
		use.Suspected = max(use.Suspected, m.unexplainedNow())
	}
	return m, use
}

func (m *Meter) takeRead(cfg model.HostConfig, view model.HostView) {
	previousRead := m.log.began
	arrived, departed := m.log.record(view, cfg.VMOverhead)
	m.presumePeak(!view.GuestsChanged.Before(previousRead))

	// The new guests may have started before the last sample, if that is newer than the previous read.
	if m.last.until.After(previousRead) {
		m.last.guests = model.Sum(m.last.guests, arrived)
	}
	m.last.gone = model.Sum(m.last.gone, departed)
	m.compare()

	sampling := m.last.live.Complete() && !view.LiveStopped
	if sampling {
		m.untouched = m.untouchedAtSample(cfg)
	} else if m.startable != nil && view.Startable != nil {
		// Without samples, a fall in what the hypervisor would start is the only sign of guests touching memory.
		fall := model.Sum(*m.startable) - model.Sum(*view.Startable)
		m.untouched = min(m.untouched+arrived-departed-fall, m.log.running.size())
	}
	m.startable = view.Startable
}

// presumePeak keeps the unexplained use that was seen since the last read, so that a guest which
// starts afterwards does not hide it. A new guest may have caused it only if no event announced that guest in time.
func (m *Meter) presumePeak(announced bool) {
	peak := m.peak
	m.peak = 0
	for _, g := range m.log.running {
		// A guest with a PCI device takes all its RAM before the host announces its start.
		if g.arrived && (!announced || g.passthrough) {
			peak = max(0, peak-g.size)
		}
	}
	if peak <= m.presumed {
		return
	}
	m.presumed = peak
	// The peak is what was left with every earlier guest full.
	for i, g := range m.log.running {
		if !g.arrived {
			m.log.running[i].touched = g.size
		}
	}
}

func (m *Meter) takeSample(cfg model.HostConfig, view model.HostView, isRead bool) {
	live := view.Live
	s := sample{live: live, from: cmp.Or(live.NotBefore, view.Began), until: cmp.Or(live.Arrived, view.Began)}
	s.inUse = max(0, model.Sum(view.Memory)-model.Sum(live.ARC, live.Available))
	s.gone = m.log.departedSince(s.from)
	s.guests = model.Sum(m.log.running.size(), s.gone)
	m.last = s

	noChangeHeard := view.GuestsChanged.Before(s.from) && view.GuestsChanged.Before(view.Began)
	if noChangeHeard {
		m.peak = max(m.peak, s.unexplained())
	}
	olderThanRead := isRead && !s.until.After(view.Began)
	if olderThanRead {
		m.compare()
		m.untouched = m.untouchedAtSample(cfg)
		return
	}
	m.measured = min(m.measured, s.unexplained())
	// Startable is as old as the read, so it has not seen what was touched since.
	m.untouched = max(m.untouched, m.untouchedAtSample(cfg))
}

// compare sets the last sample against the guests. Only a sample from a time with no change of
// guests proves the system's use, or lowers what is presumed of it.
func (m *Meter) compare() {
	s := m.last
	if !s.live.Complete() || !m.log.steadyDuring(s.from, s.until) {
		m.measured = min(m.measured, s.unexplained())
		return
	}
	m.measured = s.unexplained()

	// A guest never hands memory back, so a fall in use is the system's. A rise is the guests' until they are full.
	rise := s.inUse - m.presumed - m.log.running.total(func(g guest) model.Bytes { return g.touched })
	if rise > 0 {
		rise = m.log.touch(rise)
	}
	m.presumed = max(m.measured, m.presumed+rise)
}

// unexplainedNow is that of the last sample. A guest in an unknown state explains none of it, since it may be off.
func (m *Meter) unexplainedNow() model.Bytes {
	var doubtful model.Bytes
	for _, g := range m.log.running {
		if g.doubtful {
			doubtful = model.Sum(doubtful, g.size)
		}
	}
	return max(0, min(m.last.inUse, m.last.inUse-m.last.guests+doubtful))
}

func (m *Meter) untouchedAtSample(cfg model.HostConfig) model.Bytes {
	system := max(m.presumed, m.peak, m.last.unexplained(), cfg.SystemReserve)
	touched := max(0, m.last.inUse-model.Sum(system, m.last.gone))
	// The hypervisor itself holds back what balloons withhold.
	ballooned := m.log.running.total(func(g guest) model.Bytes { return g.ballooned })
	return max(0, m.log.running.size()-ballooned-touched)
}
