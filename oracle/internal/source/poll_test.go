package source

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// polled is what a poller did, in seconds from its start. The clock is synctest's.
type polled struct {
	reads    []float64
	views    []model.HostView
	failures int
}

func poll(t *testing.T, read func(nth int) error, script func(*Poller)) (p polled) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		poller := NewPoller(10*time.Second, func(context.Context) (model.HostView, error) {
			p.reads = append(p.reads, time.Since(start).Seconds())
			return model.HostView{}, read(len(p.reads))
		})
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go poller.Follow(ctx, Sink{Publish: func(view model.HostView) { p.views = append(p.views, view) }, Fail: func(error) { p.failures++ }})
		script(poller)
	})
	return p
}

func TestCuesBringAReadForwardButKeepItsDistance(t *testing.T) {
	p := poll(t, func(int) error { return nil }, func(poller *Poller) {
		time.Sleep(12 * time.Second)
		poller.Refresh()
		synctest.Wait()
		for range 100 {
			poller.Refresh()
		}
		time.Sleep(11 * time.Second)
	})
	require.Equal(t, []float64{0, 10, 12, 12.25, 22.25}, p.reads)
}

func TestFailuresBackOffAndHeedNoCue(t *testing.T) {
	p := poll(t, func(int) error { return errors.New("wrong key") }, func(poller *Poller) {
		for range 36 {
			poller.Refresh()
			time.Sleep(time.Second)
		}
	})
	require.Equal(t, []float64{0, 1, 3, 7, 15, 25, 35}, p.reads)
	require.Equal(t, 7, p.failures)
	require.Empty(t, p.views)
}

func TestASuccessEndsTheBackOff(t *testing.T) {
	p := poll(t, func(nth int) error {
		if nth == 3 {
			return nil
		}
		return errors.New("down")
	}, func(*Poller) { time.Sleep(15500 * time.Millisecond) })
	require.Equal(t, []float64{0, 1, 3, 13, 14}, p.reads)
}

func TestAViewIsDatedFromBeforeItsFirstCall(t *testing.T) {
	p := poll(t, func(int) error {
		time.Sleep(3 * time.Second)
		return nil
	}, func(*Poller) { time.Sleep(4 * time.Second) })
	require.Len(t, p.views, 1)
	require.Equal(t, 3*time.Second, p.views[0].Ended.Sub(p.views[0].Began))
}
