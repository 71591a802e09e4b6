package ledger

import (
	"maps"
	"slices"
	"time"
)

// Ledger is the account of every host. Methods that only answer change
// nothing, so they may run together; the others need the ledger to themselves.
// Callers run Expire before they ask.
type Ledger struct {
	cfg        Config
	hosts      map[string]*host
	hostNames  []string
	byProvider map[string]*host
	classes    map[string]Class
	omni       omni
	freezes    []Freeze
	cached     horizon

	// reservations holds those that still charge something.
	reservations map[string]Reservation
	// reservedBy maps each Unseen name to its reservation.
	reservedBy map[string]string
	// nextExpiry is no later than the first ExpiresAt; zero if nothing is held.
	nextExpiry time.Time
	// adrift holds the IDs of the reservations that are charged on every host, since theirs is not known.
	adrift map[string]bool
	// started is the time of the first Expire, or of the first since the clock jumped. ticked is that of the last.
	started, ticked time.Time
	storeCreated    time.Time
}

// New returns a ledger that has read no source yet. storeCreated is when the
// store was first made, and charged is what it holds from earlier runs.
func New(cfg Config, storeCreated time.Time, charged []Reservation) *Ledger {
	l := &Ledger{
		cfg:          cfg,
		hosts:        make(map[string]*host, len(cfg.Hosts)),
		byProvider:   make(map[string]*host, len(cfg.Hosts)),
		omni:         omni{promised: map[string]placement{}},
		reservations: make(map[string]Reservation, len(charged)),
		reservedBy:   map[string]string{},
		adrift:       map[string]bool{},
		storeCreated: storeCreated,
	}
	l.awaitEarlierWrites(cfg.Settle)
	for _, hostConfig := range cfg.Hosts {
		h := newHost(hostConfig)
		l.hosts[hostConfig.Name], l.byProvider[hostConfig.ProviderID] = h, h
	}
	l.hostNames = slices.Sorted(maps.Keys(l.hosts))
	l.classes = mergeClasses(cfg.Classes, nil)
	l.record(charged...)
	return l
}

// ObserveHost takes a view of the named host, and says whether it is a new
// read. One that began before the last is ignored.
func (l *Ledger) ObserveHost(name string, view HostView) bool {
	h := l.hosts[name]
	return h != nil && !view.Began.Before(h.view.Began) && h.observe(view)
}

// FailHost notes why the named host cannot be read, for answers to quote.
func (l *Ledger) FailHost(name, reason string) {
	if h := l.hosts[name]; h != nil {
		h.failure = reason
	}
}

// FailOmni notes why Omni cannot be read, for answers to quote.
func (l *Ledger) FailOmni(reason string) { l.omni.failure = reason }

// Unconfirmed lists the hosts whose answers wait for a read that begins now.
func (l *Ledger) Unconfirmed() []string {
	var names []string
	for _, name := range l.hostNames {
		if h := l.hosts[name]; len(h.ghosts) > 0 || h.view.Began.Before(l.omni.rejoined) {
			names = append(names, name)
		}
	}
	return names
}

// BootstrapDue returns the earliest time from which a new bootstrap of Omni's
// watches would free something, or zero if none would.
func (l *Ledger) BootstrapDue() time.Time {
	if !l.cfg.Omni {
		return time.Time{}
	}
	if !l.omni.trusted() {
		return l.omni.trustedFrom
	}
	var due time.Time
	for _, r := range l.reservations {
		if r.State != StateHeld {
			due = earliest(due, l.settledAt(r))
		}
	}
	return due
}

// earliest returns the earlier time; zero stands for "never".
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

// mergeClasses prefers Omni's classes, because those are what gets built.
func mergeClasses(fromFiles, fromOmni []Class) map[string]Class {
	classes := make(map[string]Class, len(fromFiles)+len(fromOmni))
	for _, class := range fromFiles {
		classes[class.Name] = class
	}
	for _, class := range fromOmni {
		if file, ok := classes[class.Name]; ok && (file.ProviderID != class.ProviderID || !file.Shape.equal(class.Shape)) {
			class.Warnings = append(slices.Clip(class.Warnings),
				"a class file describes this class differently, and Omni's version counts: update or remove the file's")
		}
		classes[class.Name] = class
	}
	return classes
}
