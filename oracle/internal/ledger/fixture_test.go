package ledger

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const settle = 15 * time.Second

var small = Class{Name: "small", ProviderID: "truenas", Shape: Shape{CPUs: 2, Memory: 4 * GiB, Disks: []Disk{{Size: 40 * GiB}}}}

// bench drives a ledger with one host, on which 10 small machines fit.
type bench struct {
	*Ledger
	t    *testing.T
	now  time.Time
	cfg  Config
	nas  HostView
	omni OmniView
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
		cfg: Config{
			Hosts: []HostConfig{{
				Name: "nas", ProviderID: "truenas", DefaultPool: "tank", CPURatio: 4,
				ARCFloor: Portion{Size: 16 * GiB}, SystemReserve: 4 * GiB, VMOverhead: 128 * MiB,
			}},
			MaxAge: time.Minute, Omni: true, Settle: settle,
		},
		nas: HostView{
			Memory: 64 * GiB, Cores: 24, Pools: []Pool{{Name: "tank"}},
			Datasets: []Dataset{{Name: "tank", Available: 2 * TiB, Used: TiB}},
		},
		omni: OmniView{Classes: []Class{small}},
	}
	for _, edit := range edits {
		edit(b)
	}
	b.Ledger = New(b.cfg, b.now, nil)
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

func (b *bench) readOmni() []Reservation {
	b.wait(time.Millisecond)
	b.omni.AsOf = b.now
	return b.ObserveOmni(b.omni, b.now)
}

func (b *bench) bootstrap(afterGap bool) []Reservation {
	b.omni.Bootstrapped, b.omni.AfterGap = b.now, afterGap
	return b.readOmni()
}

func (b *bench) fit(class string) Fit {
	b.t.Helper()
	fit, err := b.Class(class, "", b.now)
	require.NoError(b.t, err)
	return fit
}

func (b *bench) fits() int {
	b.t.Helper()
	return b.fit("small").Fits
}

func (b *bench) fitOf(shape Shape) Fit {
	b.t.Helper()
	fit, err := b.Shape("", shape, "", b.now)
	require.NoError(b.t, err)
	return fit
}

func (b *bench) budget() Budget { return b.Capacity("", b.now).Hosts[0] }

func (b *bench) try(request Request) (Reservation, error) {
	b.t.Helper()
	request, err := request.Normalized()
	require.NoError(b.t, err)
	b.ids++
	return b.Reserve(fmt.Sprint("r", b.ids), Origin{}, request, b.now)
}

func (b *bench) reserve(request Request) Reservation {
	b.t.Helper()
	r, err := b.try(request)
	require.NoError(b.t, err)
	return r
}

func named(names ...string) Request { return Request{Class: "small", Cluster: "batch", Names: names} }

func setOf(id string, count int) Set {
	return Set{ID: id, Cluster: "batch", Class: "small", Count: count}
}

func requestOf(set, id string) MachineRequest {
	return MachineRequest{ID: id, Set: set, ProviderID: "truenas", Shape: small.Shape}
}

func running(name string, memory Bytes) VM {
	return VM{Name: name, State: VMRunning, CPUs: 2, Memory: memory}
}

func thick(name string, size Bytes) Zvol {
	return Zvol{Name: name, Size: size, Reserved: Pool{}.reservation(size, 0)}
}

func raidz(parity, width int64) Pool {
	return Pool{Name: "tank", Vdevs: []Vdev{{Parity: parity, Width: width}}}
}

func diskOf(size Bytes) Shape { return Shape{CPUs: 1, Memory: GiB, Disks: []Disk{{Size: size}}} }

func requireRefusal(t *testing.T, err error, code Code, text string) *Refusal {
	t.Helper()
	var refusal *Refusal
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, code, refusal.Code, refusal.Message)
	require.Contains(t, refusal.Message, text)
	return refusal
}
