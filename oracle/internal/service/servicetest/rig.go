// Package servicetest runs a real service on a real store, with views and a
// clock that the test controls.
package servicetest

import (
	"cmp"
	"database/sql"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
	"github.com/headroom-oracle/headroom/oracle/internal/store"
)

// Settle is the rig's omni.settle; its maxAge is a minute.
const Settle = 15 * time.Second

// Options vary a Rig.
type Options struct {
	// Omni makes Omni a source, which reservations of machines need.
	Omni   bool
	Policy model.Policy
	// Store is the location of the store; by default a new SQLite file.
	Store string
	// Meter gets the metrics; by default they go nowhere.
	Meter metric.Meter
	// Wrap stands between the service and its store.
	Wrap func(service.Store) service.Store
}

// Rig has one host, "nas", on which 10 of the class "small" fit (2 vCPUs,
// 4 GiB and 40 GiB on pool "tank"), limited by memory.
type Rig struct {
	Service *service.Service
	// Rebootstraps counts the service's requests for new watches.
	Rebootstraps atomic.Int64

	t     testing.TB
	opts  Options
	path  string
	store *store.Store
	now   atomic.Pointer[time.Time]

	mu   sync.Mutex
	sets []model.Set
}

// New returns a rig whose views are fresh.
func New(t testing.TB, opts Options) *Rig {
	r := &Rig{t: t, opts: opts, path: cmp.Or(opts.Store, filepath.Join(t.TempDir(), "headroom.db"))}
	r.now.Store(new(time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)))
	r.start()
	t.Cleanup(r.stop)
	r.Advance(Settle)
	r.Refresh()
	return r
}

func (r *Rig) start() {
	var err error
	r.store, err = store.Open(r.t.Context(), r.path, r.Now())
	require.NoError(r.t, err)
	var wrapped service.Store = r.store
	if r.opts.Wrap != nil {
		wrapped = r.opts.Wrap(wrapped)
	}
	r.Service, err = service.Start(r.t.Context(), service.Options{
		Config: model.Config{
			Hosts: []model.HostConfig{{
				Name: "nas", ProviderID: "truenas", DefaultPool: "tank", CPURatio: 4,
				ARCFloor: model.Portion{Size: 8 * model.GiB}, SystemReserve: 4 * model.GiB, VMOverhead: 128 * model.MiB,
			}},
			MaxAge: time.Minute, Omni: r.opts.Omni, Settle: Settle, Policy: r.opts.Policy,
			Classes: []model.Class{{
				Name: "small", ProviderID: "truenas",
				Shape: model.Shape{CPUs: 2, Memory: 4 * model.GiB, Disks: []model.Disk{{Size: 40 * model.GiB}}},
			}},
		},
		Store: wrapped, Now: r.Now, Meter: cmp.Or[metric.Meter](r.opts.Meter, noop.Meter{}), Log: slog.New(slog.DiscardHandler),
		Notify: func(history.Event) {}, RefreshHost: func(string) {}, Rebootstrap: func() { r.Rebootstraps.Add(1) },
	})
	require.NoError(r.t, err)
}

func (r *Rig) stop() {
	require.NoError(r.t, r.Service.Close())
	require.NoError(r.t, r.store.Close())
}

// Restart replaces Service with a new one on the same store, with fresh views.
func (r *Rig) Restart() {
	r.stop()
	r.start()
	r.Refresh()
}

// Now is the rig's time.
func (r *Rig) Now() time.Time { return *r.now.Load() }

// Advance moves the clock, and so ages the views.
func (r *Rig) Advance(d time.Duration) { r.now.Store(new(r.Now().Add(d))) }

// ShowSets adds one-machine sets of class "small" to Omni, and refreshes.
func (r *Rig) ShowSets(ids ...string) {
	r.mu.Lock()
	for _, id := range ids {
		r.sets = append(r.sets, model.Set{ID: id, Cluster: "batch", Class: "small", Count: 1, Created: r.Now()})
	}
	r.mu.Unlock()
	r.Refresh()
}

// Refresh delivers a new bootstrap of Omni and then a new read of the host.
func (r *Rig) Refresh() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.opts.Omni {
		r.Service.ObserveOmni(model.OmniView{Bootstrapped: r.Now(), AsOf: r.Now(), Sets: slices.Clone(r.sets)})
	}
	r.Service.ObserveHost("nas", model.HostView{
		Began: r.Now(), Version: "25.10.1", Memory: 64 * model.GiB, Cores: 24,
		VMs:      []model.VM{{Name: "desktop", State: model.VMRunning, CPUs: 8, Memory: 8 * model.GiB}},
		Pools:    []model.Pool{{Name: "tank"}},
		Datasets: []model.Dataset{{Name: "tank", Available: 2 * model.TiB, Used: model.TiB}},
	})
}

// StoreSize is that of a SQLite store in bytes, with what is still in its log.
func (r *Rig) StoreSize() (size uint64) {
	db, err := sql.Open("sqlite", r.path)
	require.NoError(r.t, err)
	defer db.Close()
	require.NoError(r.t, db.QueryRow("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").Scan(&size))
	return size
}
