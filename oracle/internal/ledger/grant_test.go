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

func TestAHoldKeepsRoomUntilItEnds(t *testing.T) {
	b := newBench(t)
	released := b.reserve(model.Request{Class: "small", Count: 4})
	renewed := b.reserve(model.Request{Class: "small", Count: 3, TTL: 10 * time.Second})
	assert.Equal(t, 3, b.fits())

	released = b.Release(released, b.now)
	assert.Equal(t, 7, b.fits())
	_, err := b.Renew(released, 0, b.now)
	requireRefusal(t, err, model.CodeGone, "released")

	_, err = b.Renew(renewed, 30*time.Second, b.now)
	require.NoError(t, err)
	b.wait(29 * time.Second)
	assert.Equal(t, 7, b.fits())
	expired := b.Expire(b.now.Add(time.Second))
	require.Len(t, expired, 1)
	assert.Equal(t, model.StateExpired, expired[0].State)
	assert.Equal(t, 10, b.fits())
}

func TestAllOrNothingUnlessMinCountSaysOtherwise(t *testing.T) {
	b := newBench(t)
	_, err := b.try(model.Request{Class: "small", Count: 11})
	refusal := requireRefusal(t, err, model.CodeNoRoom, "44 GiB is free for guests and each VM needs 4.1 GiB")
	assert.Equal(t, 10, refusal.Fit.Fits)

	b.reserve(model.Request{Class: "small", Count: 8})
	request := named("a", "b", "c")
	request.MinCount = 1
	assert.Equal(t, []string{"a", "b"}, b.reserve(request).Names)
	assert.Zero(t, b.fits())
}

func TestANamedMachineMovesToPendingInOneStep(t *testing.T) {
	b := newBench(t)
	b.reserve(named("a", "b"))
	b.omni.Sets = []model.Set{setOf("a", 1)}
	assert.Equal(t, model.StateHeld, b.readOmni()[0].State)
	each := 4*model.GiB + 128*model.MiB
	assert.Equal(t, model.Lines[model.Bytes]{Pending: each, Held: each, Free: 44*model.GiB - 2*each}, b.budget().Memory.Lines)

	b.omni.Sets = []model.Set{setOf("b", 1)}
	assert.Equal(t, model.StateFulfilled, b.readOmni()[0].State)
	b.readHost()
	assert.Equal(t, 9, b.fits(), "a name that was seen does not come back")
}

func TestASetWhoseClassIsNotSeenKeepsItsReservedSize(t *testing.T) {
	b := newBench(t)
	b.reserve(named("a"))
	b.omni.Sets = []model.Set{{ID: "a", Class: "newer", Count: 1}}
	b.readOmni()
	b.readHost()
	assert.Equal(t, 9, b.fits())
}

func TestEndedNamesWaitForLateWrites(t *testing.T) {
	for name, end := range map[string]func(*bench, model.Reservation){
		"released": func(b *bench, r model.Reservation) { b.Release(r, b.now) },
		"expired":  func(b *bench, _ model.Reservation) { b.wait(time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			request := named("late", "never")
			request.TTL = time.Second
			end(b, b.reserve(request))
			assert.Equal(t, b.now.Add(settle), b.BootstrapDue())

			b.wait(settle - time.Second)
			b.omni.Sets = []model.Set{setOf("late", 1)}
			b.bootstrap(false)
			b.wait(2 * time.Second)
			b.readOmni()
			b.readHost()
			assert.Equal(t, 8, b.fits(), "the watch began too early to prove anything")

			b.bootstrap(false)
			assert.Equal(t, 8, b.fits())
			b.readHost()
			assert.Equal(t, 9, b.fits())
			assert.Zero(t, b.BootstrapDue())
			assert.Empty(t, b.Reservations())
		})
	}
}

func TestNamesAreNotReused(t *testing.T) {
	b := newBench(t, func(b *bench) { b.omni.Sets = []model.Set{setOf("old", 1)} })
	first := b.Release(b.reserve(named("a")), b.now)
	_, err := b.try(named("b", "a"))
	assert.Equal(t, first.ID, requireRefusal(t, err, model.CodeConflict, "set a").Reservation)
	_, err = b.try(named("old"))
	requireRefusal(t, err, model.CodeConflict, "exists in Omni")
}

func TestHeldIsTheLargerOfTheClassAsItWasAndIs(t *testing.T) {
	b := newBench(t)
	b.reserve(model.Request{Class: "small", Count: 1})
	edited := small
	edited.Shape = model.Shape{CPUs: 1, Memory: 8 * model.GiB, Disks: []model.Disk{{Size: 20 * model.GiB}}}
	b.omni.Classes = []model.Class{edited}
	b.readOmni()
	assert.Equal(t, model.Shape{CPUs: 2, Memory: 8 * model.GiB, Disks: []model.Disk{{Pool: "tank", Size: 40 * model.GiB}}}, b.Machines()[0].Shape)

	b.omni.Classes = nil
	b.readOmni()
	assert.Equal(t, 4*model.GiB+128*model.MiB, b.budget().Memory.Held)
}

func TestAClassThatMovesIsHeldOnBothHosts(t *testing.T) {
	b := newBench(t, func(b *bench) {
		b.cfg.Hosts = append(b.cfg.Hosts, model.HostConfig{Name: "other", ProviderID: "second"})
	})
	r := b.reserve(model.Request{Class: "small", Count: 1})
	moved := small
	moved.ProviderID = "second"
	b.omni.Classes = []model.Class{moved}
	b.readOmni()
	require.Len(t, b.Machines(), 2)
	b.Release(r, b.now)
	assert.Empty(t, b.Machines())
}

func TestWithoutOmniOnlyHoldsAreGranted(t *testing.T) {
	b := newBench(t)
	lingering := b.Release(b.reserve(named("a")), b.now)
	b.cfg.Omni, b.cfg.Classes = false, []model.Class{small}
	b.Ledger = ledger.New(b.cfg, hypervisors.Platform, b.now, []model.Reservation{lingering})
	b.wait(model.DefaultTTL)
	b.readHost()
	assert.Equal(t, 10, b.fits(), "names from a run with Omni are not kept for ever")
	_, err := b.try(named("b"))
	requireRefusal(t, err, model.CodeInvalid, "configure omni")
	assert.Equal(t, 10, b.reserve(model.Request{Class: "small", Count: 10}).Count)
}

func TestAClockThatJumpsAtARestartDoesNotCutSettlingShort(t *testing.T) {
	b := newBench(t)
	r := b.reserve(named("w"))
	b.Ledger = ledger.New(b.cfg, hypervisors.Platform, time.Time{}, []model.Reservation{r})
	b.wait(time.Hour)
	b.bootstrap(true)
	b.readHost()
	assert.Equal(t, 9, b.fits())

	b.wait(settle)
	b.bootstrap(false)
	b.readHost()
	assert.Equal(t, 10, b.fits())
}
