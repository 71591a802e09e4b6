package ledger_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func withSettle(d time.Duration) func(*bench) { return func(b *bench) { b.cfg.Settle = d } }

// fitsAfter is the count after a wait, on new watches and a new read.
func (b *bench) fitsAfter(d time.Duration) int {
	b.wait(d)
	b.bootstrap(false)
	b.readHost()
	return b.fits()
}

func TestAReleasedNameOutwaitsItsWriter(t *testing.T) {
	const second = time.Second
	for configured, wait := range map[time.Duration]time.Duration{0: 10 * second, second: 11 * second, 10 * second: 15 * second, 15 * second: 15 * second} {
		b := newBench(t, withSettle(configured))
		b.Release(b.reserve(named("a")), b.now)
		assert.Equal(t, 9, b.fitsAfter(wait-second/10), configured)
		assert.Equal(t, 10, b.fitsAfter(second/10), configured)
		assert.Equal(t, configured < 15*second, b.WritersMustConfirm(), configured)
	}
}

func TestAnExpiredNameHasNoWriterLeft(t *testing.T) {
	b := newBench(t, withSettle(time.Second))
	b.reserve(named("a"))
	assert.Equal(t, 9, b.fitsAfter(model.DefaultTTL))
	assert.Equal(t, 10, b.fitsAfter(time.Second))
}

func TestANewStoreOutwaitsTheAdaptersThatCameBeforeIt(t *testing.T) {
	adapters := []model.Set{{ID: "a", Class: "small", Count: 1, ByAdapter: true}}
	b := unreadBench(t, withSettle(time.Second))
	assert.Equal(t, 10, b.fitsAfter(time.Second))
	b.omni.Sets = adapters
	assert.Equal(t, 9, b.fitsAfter(time.Second), "a set that comes later does not start the wait again")

	b = unreadBench(t, withSettle(time.Second), func(b *bench) { b.omni.Sets = adapters })
	assert.Zero(t, b.fitsAfter(10*time.Second))
	assert.Contains(t, b.fit("small").Reason, "waits 11s")
	assert.Equal(t, 9, b.fitsAfter(time.Second))
}
