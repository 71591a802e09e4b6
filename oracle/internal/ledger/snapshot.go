package ledger

import (
	"maps"
	"slices"
	"time"
)

// Snapshot is all that a ledger has been told, from which another gives the same answers.
// Files hold it as JSON, so a field of any type in it may be added but not renamed.
type Snapshot struct {
	At     time.Time
	Config Config
	Hosts  map[string]HostView
	// Memory is what each host's samples have told, the earlier ones included.
	Memory       map[string]MemoryUse
	Omni         *OmniView
	Reservations []Reservation
	Freezes      []Freeze
}

// Snapshot shares its slices with the ledger.
func (l *Ledger) Snapshot(now time.Time) Snapshot {
	s := Snapshot{At: now, Config: l.cfg, Hosts: map[string]HostView{}, Memory: map[string]MemoryUse{}, Freezes: l.freezes}
	for _, id := range slices.Sorted(maps.Keys(l.reservations)) {
		s.Reservations = append(s.Reservations, l.reservations[id])
	}
	for name, h := range l.hosts {
		if h.read {
			s.Hosts[name], s.Memory[name] = h.view, h.use
		}
	}
	if l.omni.read {
		s.Omni = new(l.omni.view)
	}
	return s
}

// Reconfigure applies a configuration with the same hosts, by name and provider, and the same use of Omni.
func (l *Ledger) Reconfigure(cfg Config, now time.Time) {
	l.cfg = cfg
	for _, hostConfig := range cfg.Hosts {
		l.hosts[hostConfig.Name].cfg = hostConfig
	}
	l.rebuild(now)
}

// Restore returns a ledger that has been told what the snapshot holds. It lacks
// dropped machines, which are kept only between two reads.
func Restore(s Snapshot) *Ledger {
	l := New(s.Config, time.Time{}, s.Reservations)
	l.freezes = s.Freezes
	if s.Omni != nil && s.Config.Omni {
		l.ObserveOmni(*s.Omni, s.At)
		l.omni.rejoined = time.Time{}
	}
	for name, view := range s.Hosts {
		isRead := l.ObserveHost(name, view)
		if use, recorded := s.Memory[name]; recorded && isRead {
			l.hosts[name].use = use
		}
	}
	return l
}
