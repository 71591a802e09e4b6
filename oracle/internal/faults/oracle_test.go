package faults

import (
	"fmt"
	"maps"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
)

const (
	maxAge = time.Minute
	// usualSettle is what the manual gives as the default of omni.settle.
	usualSettle = 15 * time.Second
	hostCores   = 8
)

// oracle is the real ledger, called as the service calls it.
type oracle struct {
	world  *world
	ledger *ledger.Ledger
	// hostName is what the configuration calls the host.
	hostName string
	sources

	// skew is how wrong the clock is. It jumps only at a restart, since a running process compares monotonic times.
	skew time.Duration
	// suspension is the last suspend of the oracle's machine, and suspended how long all of them add up to.
	suspension gap
	suspended  time.Duration

	stored oracleStore
	// backup is an earlier copy of the store, and backupHolds are the holds of that time.
	backup      oracleStore
	backupHolds map[string]hold
}

// oracleStore is what outlasts a restart. Its times have no monotonic reading.
type oracleStore struct {
	created      time.Time
	reservations map[string]model.Reservation
}

func (s oracleStore) clone() oracleStore { return oracleStore{s.created, maps.Clone(s.reservations)} }

func (o *oracle) wall() time.Time { return time.Now().Add(o.skew) }

func (o *oracle) now() time.Time {
	if o.world.without == suspendCounts {
		return reading(o.wall().Add(-o.suspended), 0)
	}
	return reading(o.wall(), o.suspended)
}

func (o *oracle) asleep() bool { return o.suspension.lasts() }

func (o *oracle) suspend() {
	length := o.world.between(time.Second, 2*maxAge)
	o.suspension = gap{time.Now().Add(length)}
	o.suspended += length
}

func (o *oracle) restart() {
	w := o.world
	w.log("the oracle starts")
	cfg := model.Config{
		Hosts: []model.HostConfig{{
			Name: o.hostName, ProviderID: "truenas", DefaultPool: "tank",
			CPURatio: float64(w.capacity[cpus]) / hostCores, SystemReserve: model.GiB.Times(int64(w.capacity[memory])),
		}},
		MaxAge: maxAge, Omni: true, Settle: w.settle, Policy: w.policy(),
	}
	if w.hasEveryReason() {
		w.writeMemoryInto(&cfg.Hosts[0])
	}
	created := o.stored.created
	if created.After(o.now()) {
		created = o.now()
	}
	switch w.without {
	case namesSettle:
		created = created.Add(w.settle)
	case newStoreSettles:
		created = created.Add(-w.settle)
	}
	var charged []model.Reservation
	for _, id := range sortedKeys(o.stored.reservations) {
		charged = append(charged, o.stored.reservations[id])
	}
	platforms := func(string) platform.Platform { return plainDisks{} }
	o.ledger, o.sources = ledger.New(cfg, platforms, created, charged), sources{omniGap: o.omniGap, hostGap: o.hostGap, firstRead: len(w.shown)}
	if w.hasEveryReason() {
		o.loadClaims()
	}
	o.expire()
	for _, a := range w.adapters {
		a.breakStream()
	}
}

func (o *oracle) loseStore() {
	o.stored = oracleStore{o.now().Round(0), map[string]model.Reservation{}}
	clear(o.world.holds)
	o.restart()
}

func (o *oracle) backUp() { o.backup, o.backupHolds = o.stored.clone(), maps.Clone(o.world.holds) }

// restore follows the manual: the oracle stays stopped for a while, and holds made since the backup are forgotten.
func (o *oracle) restore() {
	w := o.world
	w.pass(max(w.settle, usualSettle))
	o.stored, w.holds = o.backup.clone(), maps.Clone(o.backupHolds)
	o.restart()
}

// jumpClock is left out while the store is new, since it then has only the clock to tell it how long to wait.
func (o *oracle) jumpClock() {
	if w := o.world; o.now().Sub(o.stored.created) >= max(w.settle, usualSettle) {
		w.count("clock jumps")
		o.skew = w.between(-time.Minute, time.Minute)
		o.restart()
	}
}

func (o *oracle) renameHost() {
	o.hostName = fmt.Sprint("nas-", o.world.step)
	o.restart()
}

func (o *oracle) save(changed ...model.Reservation) {
	for _, r := range changed {
		r.CreatedAt, r.ExpiresAt, r.EndedAt = r.CreatedAt.Round(0), r.ExpiresAt.Round(0), r.EndedAt.Round(0)
		o.stored.reservations[r.ID] = r
		if r.Charged() == 0 {
			delete(o.stored.reservations, r.ID)
		}
	}
}

func (o *oracle) expire() { o.save(o.ledger.Expire(o.now())...) }

func (o *oracle) reserve(id string, request model.Request) (model.Reservation, error) {
	request, err := request.Normalized()
	if err != nil {
		panic(err)
	}
	o.expire()
	r, err := o.ledger.Reserve(id, model.Origin{}, request, o.now())
	if err != nil {
		o.world.count("refusals")
		return r, err
	}
	o.save(r)
	return r, nil
}

func (o *oracle) renew(id string, ttl time.Duration) error {
	o.expire()
	r, charged := o.ledger.Reservation(id)
	if !charged {
		return fmt.Errorf("there is no %s", id)
	}
	r, err := o.ledger.Renew(r, ttl, o.now())
	if err == nil {
		o.save(r)
	}
	return err
}

func (o *oracle) release(id string) {
	if r, charged := o.ledger.Reservation(id); charged && r.State == model.StateHeld {
		o.save(o.ledger.Release(r, o.now()))
	}
}

// offered is the room that the ledger calls free, if it would grant any.
func (o *oracle) offered() (free size, fresh bool) {
	if o.asleep() {
		return free, false
	}
	o.expire()
	capacity := o.ledger.Capacity("", o.now())
	host := capacity.Hosts[0]
	if host.Stale || capacity.Omni.Stale {
		return free, false
	}
	return size{int(host.Memory.Free / model.GiB), int(host.CPU.Free), int(host.Pools[0].Free / model.GiB)}, true
}
