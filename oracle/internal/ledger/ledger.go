package ledger

import (
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/book"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/persistent"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
	"github.com/headroom-oracle/headroom/oracle/internal/schedule"
)

// State is all that a ledger has been told, at one point. It is good for any time at which it is not Due.
type State struct {
	cfg     *model.Config
	catalog *catalog
	hosts   persistent.Map[host]
	omni    omniState

	reservations reservations
	// storedFreezes are those that callers have set, as against those of the file.
	storedFreezes []model.Freeze
	// claims may include some that have ended.
	claims       []model.Claim
	demands      demands
	limitNotices limitNotices
	// storeFailure says why no grant could be stored. It is nil while the store works.
	storeFailure error

	clock     clock
	timetable *schedule.Timetable
	// horizon is the one for which each host has its quotas ready.
	horizon schedule.Horizon
}

// Ledger takes the changes. Callers run Expire before each, and whenever the state is Due.
type Ledger struct {
	// State is the newest. A change replaces it, and leaves the old one as it was.
	*State
	storeCreated time.Time
}

// Platforms finds the rules for a model.HostConfig's Platform.
type Platforms func(name string) platform.Platform

// New returns a ledger that has read no source yet. storeCreated is when the
// store was first made, and charged is what it holds from earlier runs.
func New(cfg model.Config, platforms Platforms, storeCreated time.Time, charged []model.Reservation) *Ledger {
	s := &State{cfg: &cfg, catalog: newCatalog(&cfg, nil), timetable: schedule.New(&cfg, nil, cfg.Calendar.Time(storeCreated))}
	hosts := s.hosts.Draft()
	for _, hostConfig := range cfg.Hosts {
		unread := book.New(hostConfig, platforms(hostConfig.Platform)).WithShapes(s.catalog.shapesOn(hostConfig.Name))
		hosts.Set(hostConfig.Name, host{name: hostConfig.Name, book: unread})
	}
	s.hosts = hosts.Done()
	s.omni.awaitEarlierWrites(storeCreated, cfg.Settle)
	s.record(charged...)
	return &Ledger{State: s, storeCreated: storeCreated}
}

// next starts the state that follows. Until the change returns, no reader has it, so its fields may be set.
// What they point to is still shared with earlier states, and must be replaced instead of changed.
func (l *Ledger) next() *State {
	l.State = new(*l.State)
	return l.State
}

// Config is the configuration in force. The caller must not change it.
func (s *State) Config() *model.Config { return s.cfg }

// Reconfigure applies a configuration with the same hosts, by name and provider, and the same use of Omni.
func (l *Ledger) Reconfigure(cfg model.Config, now time.Time) {
	s := l.next()
	s.cfg = &cfg
	s.timetable = schedule.New(s.cfg, s.claims, cfg.Calendar.Time(now))
	for _, hostConfig := range cfg.Hosts {
		s.changeBook(hostConfig.Name, func(b *book.Book) *book.Book { return b.WithConfig(hostConfig) })
	}
	s.rebuild(nil, now)
}

// rebuild works out every charge again, after classes or what Omni wants have changed.
// alsoDropped holds, by host, machines that may have come and gone in Omni without being seen.
func (s *State) rebuild(alsoDropped map[string][]platform.Order, now time.Time) {
	s.catalog = newCatalog(s.cfg, s.omni.view.Classes)
	orders := s.omni.orders(s.catalog)
	holds := s.placeAllReservations()
	s.changeEveryBook(func(b *book.Book) *book.Book {
		name := b.Config().Name
		b = b.WithoutHolds().WithShapes(s.catalog.shapesOn(name))
		return b.WithOrders(orders[name], alsoDropped[name], now).WithHolds(nil, holds[name])
	})
	s.moveHorizon(now)
}

// SetStoreFailure says why no grant could be stored, or with nil that one can.
// While the store fails, nothing fits. Debts stay as they are.
func (l *Ledger) SetStoreFailure(err error) { l.next().storeFailure = err }

// StoreFailure is nil while the store works.
func (s *State) StoreFailure() error { return s.storeFailure }
