package ledger_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// restartWith starts a new ledger on the bench's configuration, with a hold that a host of another name granted.
func (b *bench) restartWith(r model.Reservation) model.Reservation {
	r.Host = "old-name"
	b.Ledger = ledger.New(b.cfg, hypervisors.Platform, time.Time{}, []model.Reservation{r})
	b.bootstrap(true)
	b.readHost()
	return r
}

func TestAHoldWithoutClassOrHostIsChargedEverywhere(t *testing.T) {
	b := newBench(t, func(b *bench) {
		b.cfg.Hosts = append(b.cfg.Hosts, model.HostConfig{Name: "other", ProviderID: "second"})
	})
	r := b.reserve(model.Request{Class: "small", Count: 4})
	b.omni.Classes = nil
	r = b.restartWith(r)
	assert.Equal(t, 6, b.fitOn("nas").Fits)
	assert.Len(t, b.Machines(), 2)
	require.Len(t, b.budget().Warnings, 1)
	assert.Contains(t, b.budget().Warnings[0], r.ID)
	_, err := b.Renew(r, time.Hour, b.now)
	requireRefusal(t, err, model.CodeConflict, `there is no class "small"`)

	shrunk := small
	shrunk.Shape.Memory = model.GiB
	b.omni.Classes = []model.Class{shrunk}
	b.readOmni()
	assert.Equal(t, 6, b.fitOn("nas").Fits, "its class leads to the host, and it keeps the size that was granted")
	assert.Len(t, b.Machines(), 1)
	assert.Empty(t, b.budget().Warnings)
}

func (b *bench) fitOn(host string) model.Fit {
	fit, err := b.FitShape(host, small.Shape, "", b.now)
	require.NoError(b.t, err)
	return fit
}

func TestAHoldThatMayBeElsewhereCostsNobodyANode(t *testing.T) {
	b := newBench(t)
	r := b.reserve(model.Request{Class: "small", Count: 4})
	r.Class = "gone"
	b.cfg.Clusters = map[string]model.ClusterPolicy{"batch": {Terms: model.Terms{Guarantee: map[string]int{"small": 8}}}}
	b.omni.Sets = []model.Set{setOf("batch", 0), {ID: "dev", Cluster: "dev", Class: "small", Count: 2, Removable: true}}
	r = b.restartWith(r)
	assert.Empty(t, b.Debts(b.now))

	b.Release(r, b.now)
	assert.Empty(t, b.budget().Warnings)
	assert.Zero(t, b.budget().Memory.Held)
}

func TestARenewalHasItsOwnRoomAndNeedsAFreshView(t *testing.T) {
	b := newBench(t)
	r, err := b.Renew(b.reserve(model.Request{Class: "small", Count: 10}), time.Hour, b.now)
	require.NoError(t, err)

	b.wait(2 * time.Minute)
	_, err = b.Renew(r, time.Hour, b.now)
	requireRefusal(t, err, model.CodeStale, "still ends at Mon 10:00 UTC")
	kept, _ := b.Reservation(r.ID)
	assert.Equal(t, r, kept)
	_, err = b.Renew(r, time.Minute, b.now)
	require.NoError(t, err, "a shorter hold asks for nothing")
	assert.Zero(t, b.fitsAfter(0))
}
