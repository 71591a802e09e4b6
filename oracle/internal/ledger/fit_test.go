package ledger_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func TestAnOldViewGrantsNothing(t *testing.T) {
	for source, keepFresh := range map[string]func(*bench){
		"host nas": func(b *bench) { b.readOmni(); b.FailHost("nas", "connection refused") },
		"Omni":     func(b *bench) { b.readHost(); b.FailOmni("connection refused") },
	} {
		t.Run(source, func(t *testing.T) {
			b := newBench(t)
			r := b.reserve(model.Request{Class: "small", Count: 4})
			b.wait(61 * time.Second)
			keepFresh(b)
			fit := b.fit("small")
			assert.Zero(t, fit.Fits)
			assert.Equal(t, model.LimitStale, fit.LimitedBy)
			assert.Equal(t, new(6), fit.LastKnownFits)
			assert.Equal(t, source+" was last read 1m1s ago, and maxAge is 1m0s: connection refused", fit.Reason)
			_, err := b.try(model.Request{Class: "small", Count: 1})
			requireRefusal(t, err, model.CodeStale, source)

			b.Release(r, b.now)
			assert.Equal(t, new(10), b.fit("small").LastKnownFits)
		})
	}
}

func TestTheWayToReady(t *testing.T) {
	b := unreadBench(t)
	_, err := b.FitClass("small", "", b.now)
	requireRefusal(t, err, model.CodeStale, "Omni has not been read yet")
	assert.Equal(t, b.now.Add(settle), b.BootstrapDue())

	b.bootstrap(true)
	assert.Nil(t, b.fit("small").LastKnownFits)
	b.wait(settle)
	b.readOmni()
	b.readHost()
	requireRefusal(t, b.CheckReady(b.now), model.CodeStale, "the store is new")
	assert.Zero(t, b.fits())

	b.bootstrap(false)
	requireRefusal(t, b.CheckReady(b.now), model.CodeStale, "host nas has not been read since")
	assert.Zero(t, b.fits())

	b.readHost()
	require.NoError(t, b.CheckReady(b.now))
	assert.Equal(t, 10, b.fits())
}

func TestAGapVoidsOlderHostReads(t *testing.T) {
	b := newBench(t)
	b.bootstrap(false)
	assert.Equal(t, 10, b.fits(), "a planned restart is no gap")
	b.bootstrap(true)
	assert.Equal(t, model.LimitStale, b.fit("small").LimitedBy)
	b.readHost()
	b.readOmni()
	assert.Equal(t, 10, b.fits())
}

func TestOneHostBeingAwayDoesNotStopAnother(t *testing.T) {
	b := newBench(t, func(b *bench) {
		b.cfg.Hosts = append(b.cfg.Hosts, model.HostConfig{Name: "away", ProviderID: "second"})
		b.omni.Classes = append(b.omni.Classes, model.Class{Name: "far", ProviderID: "second", Shape: small.Shape})
	})
	assert.Equal(t, 10, b.fits())
	assert.Equal(t, "host away has not been read yet", b.fit("far").Reason)
	_, err := b.FitShape("", small.Shape, "", b.now)
	requireRefusal(t, err, model.CodeInvalid, "away, nas")
}

func TestClassesThatCannotBeBuiltSayWhy(t *testing.T) {
	b := newBench(t, func(b *bench) {
		b.omni.Classes = append(b.omni.Classes, model.Class{Name: "bad", Problem: "memory is no number"}, model.Class{Name: "pve", ProviderID: "proxmox"})
	})
	assert.Equal(t, map[model.Limit]int{model.LimitClass: 0}, b.fit("bad").FitsBy)
	assert.Contains(t, b.fit("pve").Reason, `provider "proxmox"`)
	assert.Equal(t, 10, b.fits())
	_, err := b.FitClass("smal", "", b.now)
	requireRefusal(t, err, model.CodeNotFound, "bad, pve, small")

	b.omni.Providers = map[string]bool{"truenas": false}
	b.readOmni()
	assert.Equal(t, model.LimitProvider, b.fit("small").LimitedBy)
	assert.Zero(t, b.fits())
}

func TestOmnisClassBeatsAFiles(t *testing.T) {
	b := newBench(t, func(b *bench) {
		b.cfg.Classes = []model.Class{{Name: "small", ProviderID: "truenas", Shape: diskOf(model.GiB)}}
	})
	assert.Equal(t, 10, b.fits())
	assert.Len(t, b.fit("small").Warnings, 1)
}

func TestReadyMadeMachines(t *testing.T) {
	machine := func(memory model.Bytes, available bool, classes ...string) model.ReadyMadeMachine {
		return model.ReadyMadeMachine{Classes: classes, Available: available, Shape: model.Shape{CPUs: 8, Memory: memory}}
	}
	b := newBench(t, func(b *bench) {
		b.omni.Classes = []model.Class{{Name: "gpu", ReadyMade: true}, {Name: "a100", ReadyMade: true}, {Name: "metal", ReadyMade: true}}
		b.omni.ReadyMade = []model.ReadyMadeMachine{
			machine(64*model.GiB, true, "gpu", "a100"), machine(32*model.GiB, true, "gpu"), machine(16*model.GiB, false, "gpu"), machine(model.GiB, true, "metal"),
		}
	})
	counts := func() []int { return []int{b.fit("gpu").Fits, b.fit("a100").Fits, b.fit("metal").Fits} }
	assert.Equal(t, []int{2, 1, 1}, counts())
	assert.Equal(t, model.LimitMachines, b.fit("gpu").LimitedBy)
	assert.Equal(t, 16*model.GiB, b.fit("gpu").Shape.Memory)

	b.reserve(model.Request{Class: "gpu", Cluster: "ml", Names: []string{"ml-1"}})
	assert.Equal(t, []int{1, 0, 1}, counts(), "Omni may pick the A100")

	b.omni.Sets = []model.Set{{ID: "ml-1", Class: "gpu", Count: 1}}
	b.readOmni()
	assert.Equal(t, []int{1, 0, 1}, counts())

	b.omni.Sets = []model.Set{{ID: "ml-1", Class: "gpu", Count: 1, Nodes: 1}, {ID: "all", Class: "metal", Unlimited: true}}
	b.omni.ReadyMade[1].Available = false
	b.readOmni()
	assert.Equal(t, []int{1, 1, 0}, counts())
}

func TestTooLargeIsAboutTheHostAndNotItsLoad(t *testing.T) {
	b := newBench(t, func(b *bench) { b.nas.VMs = []model.VM{running("hog", 43*model.GiB)} })
	assert.Zero(t, b.fits())
	assert.False(t, b.fit("small").TooLarge)
	assert.True(t, b.fitOf(model.Shape{CPUs: 1, Memory: 44 * model.GiB}).TooLarge)
	assert.True(t, b.fitOf(model.Shape{CPUs: 25, Memory: model.GiB}).TooLarge)
}
