package ledger

import (
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/book"
	"github.com/headroom-oracle/headroom/oracle/internal/book/strain"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// host is what one Omni provider builds on.
type host struct {
	name string
	book *book.Book
	// horizon holds its quotas for State.horizon, so that a count need not measure them.
	horizon []share.Moment
	// strains are by node. A host that is not counted node by node has one, under the empty name.
	strains map[string]nodeStrain
	// outSince says when each node that is out was first seen so.
	outSince map[string]time.Time
	// failure says why the last read failed, if it did.
	failure string
}

// nodeStrain follows how much of a node's memory is lastingly taken.
type nodeStrain struct {
	strain.Gauge
	// shortSince is the calendar time since which its memory has been lastingly short, or zero.
	shortSince time.Time
}

func (s *State) hostNames() (names []string) {
	for h := range s.hosts.Values() {
		names = append(names, h.name)
	}
	return names
}

// changeHost gives change a copy of a host, if there is one of that name, and keeps the result.
func (s *State) changeHost(name string, change func(*host)) {
	h, exists := s.hosts.Get(name)
	if !exists {
		return
	}
	change(&h)
	hosts := s.hosts.Draft()
	hosts.Set(name, h)
	s.hosts = hosts.Done()
}

func (s *State) changeBook(hostName string, change func(*book.Book) *book.Book) {
	s.changeHost(hostName, func(h *host) { h.book = change(h.book) })
}

func (s *State) changeEveryBook(change func(*book.Book) *book.Book) {
	for _, name := range s.hostNames() {
		s.changeBook(name, change)
	}
}

// ObserveHost takes a view of the named host, and says whether it is a new read.
// One that began before the last is ignored.
func (l *Ledger) ObserveHost(name string, view model.HostView) (isNewRead bool) {
	s := l.next()
	s.changeHost(name, func(h *host) {
		if view.Began.Before(h.book.ReadAt()) {
			return
		}
		if h.book, isNewRead = h.book.WithView(view); isNewRead {
			h.failure = ""
		}
		h.book = s.chargeClaims(h.book)
		s.observeStrain(h)
		// What a disk costs may have changed, and with it the size of every quota.
		h.horizon = s.termsOn(h.book).measureAll(s.horizon)
	})
	return isNewRead
}

// FailHost notes why the named host cannot be read, for answers to quote.
func (l *Ledger) FailHost(name, reason string) {
	l.next().changeHost(name, func(h *host) { h.failure = reason })
}

// HostsAwaitingRead lists the hosts whose answers wait for a read that begins now.
func (s *State) HostsAwaitingRead() (names []string) {
	for h := range s.hosts.Values() {
		if h.book.AwaitsRead() || h.book.ReadAt().Before(s.omni.rejoined) {
			names = append(names, h.name)
		}
	}
	return names
}

// PlannedDisks lists the disks that a host's classes and reservations would have, so that its source can watch those places.
func (s *State) PlannedDisks(hostName string) (disks []model.Disk) {
	h, exists := s.hosts.Get(hostName)
	if !exists {
		return nil
	}
	for _, class := range s.catalog.classesOn[hostName] {
		disks = append(disks, s.catalog.place(class.ProviderID, class.Shape).shape.Disks...)
	}
	for held := range h.book.Holds() {
		disks = append(disks, held.Shape.Disks...)
	}
	return disks
}
