package ledger_test

import (
	"reflect"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// onRealClocks gives the bench times with a monotonic reading, as a running oracle has.
func onRealClocks(b *bench) { b.now = time.Now() }

// moveWallClock moves the wall clock alone, as a suspend or a setting of the clock does.
// Package time offers no way to make such a value, so this puts the monotonic reading back by hand.
func (b *bench) moveWallClock(d time.Duration) {
	moved := b.now.Add(d)
	monotonic := reflect.ValueOf(&moved).Elem().FieldByName("ext")
	*(*int64)(unsafe.Pointer(monotonic.UnsafeAddr())) -= int64(d)
	require.Zero(b.t, moved.Sub(b.now))
	require.Equal(b.t, d, moved.Round(0).Sub(b.now.Round(0)))
	b.now = moved
}

func TestASuspendAgesTheViews(t *testing.T) {
	b := newBench(t, onRealClocks)
	b.moveWallClock(8 * time.Hour)
	assert.Contains(t, b.fit("small").Reason, "last read 8h0m0s ago")
	assert.True(t, b.Due(b.now), "answers that were kept are void")

	b.readOmni()
	b.readHost()
	assert.Contains(t, b.fit("small").Reason, "suspended", "the old watches prove nothing")
	assert.False(t, b.BootstrapDue().IsZero())
	b.bootstrap(false)
	assert.Zero(t, b.fits())
	b.readHost()
	assert.Equal(t, 10, b.fits())
}

func TestAShortSuspendShortensAnAnswersLife(t *testing.T) {
	b := newBench(t, onRealClocks)
	b.moveWallClock(40 * time.Second)
	b.wait(0)
	assert.Equal(t, 10, b.fits())
	assert.InDelta(t, 20, b.SameUntil(b.fit("small"), b.now).Sub(b.now).Seconds(), 0.1)
}

func TestAClockThatIsSetBackKeepsNothingAlive(t *testing.T) {
	b := newBench(t, onRealClocks)
	b.reserve(model.Request{Class: "small", Count: 1, TTL: time.Minute})
	b.moveWallClock(-time.Hour)
	b.wait(61 * time.Second)
	assert.Equal(t, model.LimitStale, b.fit("small").LimitedBy)
	assert.Empty(t, b.Reservations())
}

func TestHoldsAndFreezesEndWhenTheWallClockSays(t *testing.T) {
	b := newBench(t, onRealClocks)
	b.reserve(model.Request{Class: "small", Count: 1, TTL: time.Hour})
	longer := b.reserve(model.Request{Class: "small", Count: 1, TTL: 9 * time.Hour})
	b.SetFreezes([]model.Freeze{{Host: "nas", Until: b.now.Add(time.Hour)}})
	b.moveWallClock(8 * time.Hour)
	assert.Len(t, b.Expire(b.now), 1)
	assert.Empty(t, b.Freezes(b.now))

	left, _ := b.Reservation(longer.ID)
	assert.True(t, left.ExpiresAt.Round(0).Equal(longer.ExpiresAt))
	b.wait(time.Hour)
	assert.Empty(t, b.Reservations())
}

func TestAClockThatIsSetForwardDoesNotCutSettlingShort(t *testing.T) {
	b := newBench(t, onRealClocks)
	b.reserve(named("a"))
	b.moveWallClock(time.Hour)
	b.wait(0)
	assert.Equal(t, 9, b.fitsAfter(settle-time.Second))
	assert.Equal(t, 10, b.fitsAfter(time.Second))
}
