package ledger

import (
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/book"
	"github.com/headroom-oracle/headroom/oracle/internal/book/strain"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// host is what one Omni provider builds on.
type host struct {
	name string
	// nodes has one entry on every platform so far.
	nodes []node
	// failure says why the last read failed, if it did.
	failure string
}

// node is one machine of a hypervisor.
type node struct {
	*book.Book
	// horizon holds its quotas for State.horizon, so that a count need not measure them.
	horizon []share.Moment
	strain  strain.Gauge
	// shortSince is the calendar time since which its memory has been lastingly short, or zero.
	shortSince time.Time
}

// landing is the index of the node on which the host's next machine is built, and which its view describes.
// A platform with several nodes has to choose here.
func (h host) landing() int { return 0 }

func (h host) book() *book.Book { return h.nodes[h.landing()].Book }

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
	h.nodes = slices.Clone(h.nodes)
	change(&h)
	hosts := s.hosts.Draft()
	hosts.Set(name, h)
	s.hosts = hosts.Done()
}

// changeBook replaces the book in which a host's machines land.
func (s *State) changeBook(hostName string, change func(*book.Book) *book.Book) {
	s.changeHost(hostName, func(h *host) { h.nodes[h.landing()].Book = change(h.book()) })
}

func (s *State) changeEveryBook(change func(*book.Book) *book.Book) {
	for _, name := range s.hostNames() {
		s.changeBook(name, change)
	}
}

// ObserveHost takes a view of the named host, and says whether it is a new read.
// One that began before the last is ignored.
func (l *Ledger) ObserveHost(name string, view model.NodeView) (isNewRead bool) {
	s := l.next()
	s.changeHost(name, func(h *host) {
		n := &h.nodes[h.landing()]
		if view.Began.Before(n.ReadAt()) {
			return
		}
		if n.Book, isNewRead = n.WithView(view); isNewRead {
			h.failure = ""
		}
		n.Book = s.chargeClaims(n.Book)
		s.observeStrain(h, n)
		// What a disk costs may have changed, and with it the size of every quota.
		n.horizon = s.termsOn(n.Book).measureAll(s.horizon)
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
		if h.book().AwaitsRead() || h.book().ReadAt().Before(s.omni.rejoined) {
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
	for held := range h.book().Holds() {
		disks = append(disks, held.Shape.Disks...)
	}
	return disks
}
