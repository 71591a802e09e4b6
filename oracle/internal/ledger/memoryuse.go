package ledger

import (
	"cmp"
	"time"
)

// MemoryUse is what a host's live samples tell about RAM, beyond the configured sizes of its VMs.
//
// TrueNAS says how much RAM is in use, but not by whom. So the system's part, which includes apps
// and containers, is what remains if every guest has touched all of its memory.
type MemoryUse struct {
	// Measured is the least that the system really uses: no guest can explain it.
	// It is the only figure here that may cost a cluster a machine.
	Measured Bytes
	// Suspected is what the system may use, and at least Measured. It only ever refuses growth.
	Suspected Bytes
	// Unlisted is the unexplained use in a sample taken after the host told of a change to its guests,
	// and before a read showed that change. It may be that of machines which are charged as not yet started.
	Unlisted Bytes
	// Untouched is what started guests may still take, and TrueNAS counts as free.
	Untouched Bytes
}

// sample is a live sample, with the guests that may account for it.
type sample struct {
	live LiveMemory
	// from and until enclose the instant of the measurement.
	from, until time.Time
	// inUse is all RAM in use but ARC.
	inUse Bytes
	// guests is the size of all that may have run at that instant. Of that, gone has stopped since.
	guests, gone Bytes
}

// unexplained is the use that no guest accounts for.
func (s sample) unexplained() Bytes { return max(0, s.inUse-s.guests) }

// memoryMeter works out MemoryUse from a host's views. It keeps its figures when the samples stop.
type memoryMeter struct {
	log  guestLog
	last sample
	// measured is MemoryUse.Measured.
	measured Bytes
	// presumed is the system's use if a new guest has not touched its memory until use is seen to rise.
	presumed Bytes
	// peak is the most that was unexplained since the last read, while the host told of no change to its guests.
	peak Bytes
	// untouched is MemoryUse.Untouched. It can be negative while it follows TrueNAS's own figure.
	untouched Bytes
	// startable is that of the last read.
	startable *Bytes
}

// observe takes in a view, which is either a new read or the last one with a newer sample.
func (m *memoryMeter) observe(cfg HostConfig, view HostView, isRead bool) MemoryUse {
	if isRead {
		m.takeRead(cfg, view)
	}
	if view.Live.Complete() && view.Live != m.last.live {
		m.takeSample(cfg, view, isRead)
	}
	use := MemoryUse{Measured: m.measured, Suspected: max(m.presumed, m.peak), Untouched: sum(m.untouched)}
	if readIsBehind := view.GuestsChanged.After(view.Began); readIsBehind {
		use.Unlisted = m.unexplainedNow()
	} else {
		use.Suspected = max(use.Suspected, m.unexplainedNow())
	}
	return use
}

func (m *memoryMeter) takeRead(cfg HostConfig, view HostView) {
	previousRead := m.log.began
	arrived, departed := m.log.record(view, cfg.VMOverhead)
	m.presumePeak(!view.GuestsChanged.Before(previousRead))

	// The new guests may have started before the last sample, if that is newer than the previous read.
	if m.last.until.After(previousRead) {
		m.last.guests = sum(m.last.guests, arrived)
	}
	m.last.gone = sum(m.last.gone, departed)
	m.compare()

	sampling := m.last.live.Complete() && !view.LiveStopped
	if sampling {
		m.untouched = m.untouchedAtSample(cfg)
	} else if m.startable != nil && view.Startable != nil {
		// Without samples, a fall in what TrueNAS would start is the only sign of guests touching memory.
		fall := sum(*m.startable) - sum(*view.Startable)
		m.untouched = min(m.untouched+arrived-departed-fall, m.log.running.size())
	}
	m.startable = view.Startable
}

// presumePeak keeps the unexplained use that was seen since the last read, so that a guest which
// starts afterwards does not hide it. A new guest may have caused it only if no event announced that guest in time.
func (m *memoryMeter) presumePeak(announced bool) {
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

func (m *memoryMeter) takeSample(cfg HostConfig, view HostView, isRead bool) {
	live := view.Live
	s := sample{live: live, from: cmp.Or(live.NotBefore, view.Began), until: cmp.Or(live.Arrived, view.Began)}
	s.inUse = max(0, sum(view.Memory)-sum(live.ARC, live.Available))
	s.gone = m.log.departedSince(s.from)
	s.guests = sum(m.log.running.size(), s.gone)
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
func (m *memoryMeter) compare() {
	s := m.last
	if !s.live.Complete() || !m.log.steadyDuring(s.from, s.until) {
		m.measured = min(m.measured, s.unexplained())
		return
	}
	m.measured = s.unexplained()

	// A guest never hands memory back, so a fall in use is the system's. A rise is the guests' until they are full.
	rise := s.inUse - m.presumed - m.log.running.total(func(g guest) Bytes { return g.touched })
	if rise > 0 {
		rise = m.log.touch(rise)
	}
	m.presumed = max(m.measured, m.presumed+rise)
}

// unexplainedNow is that of the last sample. A guest in an unknown state explains none of it, since it may be off.
func (m *memoryMeter) unexplainedNow() Bytes {
	var doubtful Bytes
	for _, g := range m.log.running {
		if g.doubtful {
			doubtful = sum(doubtful, g.size)
		}
	}
	return max(0, min(m.last.inUse, m.last.inUse-m.last.guests+doubtful))
}

func (m *memoryMeter) untouchedAtSample(cfg HostConfig) Bytes {
	system := max(m.presumed, m.peak, m.last.unexplained(), cfg.SystemReserve)
	touched := max(0, m.last.inUse-sum(system, m.last.gone))
	// TrueNAS itself holds back what balloons withhold.
	ballooned := m.log.running.total(func(g guest) Bytes { return g.ballooned })
	return max(0, m.log.running.size()-ballooned-touched)
}
