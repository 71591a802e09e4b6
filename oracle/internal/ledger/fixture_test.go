package ledger_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform/zfs"
)

const settle = 15 * time.Second

var small = model.Class{Name: "small", ProviderID: "truenas", Shape: model.Shape{CPUs: 2, Memory: 4 * model.GiB, Disks: []model.Disk{{Size: 40 * model.GiB}}}}

// bench drives a ledger with one host, on which 10 small machines fit.
type bench struct {
	*ledger.Ledger
	t    *testing.T
	now  time.Time
	cfg  model.Config
	nas  model.HostView
	omni model.OmniView
	ids  int
}

func newBench(t *testing.T, edits ...func(*bench)) *bench {
	b := unreadBench(t, edits...)
	b.wait(settle)
	b.bootstrap(true)
	b.readHost()
	return b
}

func unreadBench(t *testing.T, edits ...func(*bench)) *bench {
	b := &bench{
		t: t, now: time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC),
		cfg: model.Config{
			Hosts: []model.HostConfig{{
				Name: "nas", ProviderID: "truenas", DefaultPool: "tank", CPURatio: 4,
				ARCFloor: model.Portion{Size: 16 * model.GiB}, SystemReserve: 4 * model.GiB, VMOverhead: 128 * model.MiB,
			}},
			MaxAge: time.Minute, Omni: true, Settle: settle,
		},
		nas: model.HostView{
			Memory: 64 * model.GiB, Cores: 24, Pools: []model.Pool{{Name: "tank"}},
			Datasets: []model.Dataset{{Name: "tank", Available: 2 * model.TiB, Used: model.TiB}},
		},
		omni: model.OmniView{Classes: []model.Class{small}},
	}
	for _, edit := range edits {
		edit(b)
	}
	b.Ledger = ledger.New(b.cfg, hypervisors.Platform, b.now, nil)
	return b
}

func (b *bench) wait(d time.Duration) {
	b.now = b.now.Add(d)
	b.Expire(b.now)
}

func (b *bench) readHost() {
	b.wait(time.Millisecond)
	b.nas.Began = b.now
	b.ObserveHost("nas", b.nas)
}

func (b *bench) readOmni() []model.Reservation {
	b.wait(time.Millisecond)
	b.omni.AsOf = b.now
	return b.ObserveOmni(b.omni, b.now)
}

func (b *bench) bootstrap(afterGap bool) []model.Reservation {
	b.omni.Bootstrapped, b.omni.AfterGap = b.now, afterGap
	return b.readOmni()
}

func (b *bench) fit(class string) model.Fit {
	b.t.Helper()
	fit, err := b.FitClass(class, "", b.now)
	require.NoError(b.t, err)
	return fit
}

func (b *bench) fits() int {
	b.t.Helper()
	return b.fit("small").Fits
}

func (b *bench) fitOf(shape model.Shape) model.Fit {
	b.t.Helper()
	fit, err := b.FitShape("", shape, "", b.now)
	require.NoError(b.t, err)
	return fit
}

func (b *bench) budget() model.Budget { return b.Capacity("", b.now).Hosts[0] }

func (b *bench) try(request model.Request) (model.Reservation, error) {
	b.t.Helper()
	request, err := request.Normalized()
	require.NoError(b.t, err)
	b.ids++
	return b.Reserve(fmt.Sprint("r", b.ids), model.Origin{}, request, b.now)
}

func (b *bench) reserve(request model.Request) model.Reservation {
	b.t.Helper()
	r, err := b.try(request)
	require.NoError(b.t, err)
	return r
}

func named(names ...string) model.Request {
	return model.Request{Class: "small", Cluster: "batch", Names: names}
}

func setOf(id string, count int) model.Set {
	return model.Set{ID: id, Cluster: "batch", Class: "small", Count: count}
}

func requestOf(set, id string) model.MachineRequest {
	return model.MachineRequest{ID: id, Set: set, ProviderID: "truenas", Shape: small.Shape}
}

func running(name string, memory model.Bytes) model.VM {
	return model.VM{Name: name, State: model.VMRunning, CPUs: 2, Memory: memory}
}

func thick(name string, size model.Bytes) model.Zvol {
	return model.Zvol{Name: name, Size: size, Reserved: zfs.Reservation(model.Pool{}, size, 0)}
}

func raidz(parity, width int64) model.Pool {
	return model.Pool{Name: "tank", Vdevs: []model.Vdev{{Parity: parity, Width: width}}}
}

func diskOf(size model.Bytes) model.Shape {
	return model.Shape{CPUs: 1, Memory: model.GiB, Disks: []model.Disk{{Size: size}}}
}

func requireRefusal(t *testing.T, err error, code model.Code, text string) *model.Refusal {
	t.Helper()
	var refusal *model.Refusal
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, code, refusal.Code, refusal.Message)
	require.Contains(t, refusal.Message, text)
	return refusal
}
