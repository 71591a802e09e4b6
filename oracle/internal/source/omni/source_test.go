package omni

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

const (
	patience = 30 * time.Second
	// moment is how long a test looks for something that must not happen.
	moment = 200 * time.Millisecond
	tick   = 5 * time.Millisecond
)

// rig is a Source on a simulated Omni, with all that it has reported.
type rig struct {
	t      *testing.T
	sim    *omnisim.Omni
	source *Source

	mu       sync.Mutex
	views    []model.OmniView
	failures []error
}

func newRig(t *testing.T, maxAge time.Duration, role omnisim.Role) *rig {
	t.Helper()
	sim, err := omnisim.Start(omnisim.Config{Delays: omnisim.Delays{Cache: time.Hour}})
	require.NoError(t, err)
	t.Cleanup(sim.Close)
	source, err := New(omniconn.Config{Endpoint: sim.Endpoint(), ServiceAccountKey: sim.Key(role)}, onTrueNAS, maxAge, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	return &rig{t: t, sim: sim, source: source}
}

func (r *rig) run() {
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		r.source.Run(ctx, func(view model.OmniView) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.views = append(r.views, view)
		}, func(err error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.failures = append(r.failures, err)
		})
	})
	r.t.Cleanup(func() {
		cancel()
		running.Wait()
	})
}

func (r *rig) published() []model.OmniView {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.views)
}

func (r *rig) failed() []error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.failures)
}

// await returns the latest view once it is wanted.
func (r *rig) await(wanted func(model.OmniView) bool) (view model.OmniView) {
	r.t.Helper()
	require.Eventually(r.t, func() bool {
		views := r.published()
		if len(views) == 0 {
			return false
		}
		view = views[len(views)-1]
		return wanted(view)
	}, patience, tick)
	return view
}

func (r *rig) awaitBootstrapAfter(t time.Time) model.OmniView {
	r.t.Helper()
	return r.await(func(view model.OmniView) bool { return view.Bootstrapped.After(t) })
}

func (r *rig) addClass(name string) {
	require.NoError(r.t, r.sim.AddClass(omnisim.Class{Name: name, Provider: "truenas", ProviderData: "memory: 8192"}))
}

func TestNothingIsPublishedUntilEveryKindIsBootstrapped(t *testing.T) {
	r := newRig(t, time.Hour, omnisim.Reader)
	r.addClass("small")
	r.sim.SetWatchDelay(infra.MachineRequestType, time.Hour)
	r.run()
	assert.Never(t, func() bool { return len(r.published()) > 0 }, moment, tick)

	r.sim.SetWatchDelay(infra.MachineRequestType, 0)
	r.awaitBootstrapAfter(time.Time{})
	first := r.published()[0]
	assert.Len(t, first.Classes, 1)
	assert.True(t, first.AfterGap)
	assert.Equal(t, first.Bootstrapped, first.AsOf)
	assert.Empty(t, r.sim.Writes())
}

func TestRebootstrapIsNoGap(t *testing.T) {
	r := newRig(t, time.Hour, omnisim.Reader)
	r.run()
	r.awaitBootstrapAfter(time.Time{})
	for i, name := range []string{"a", "b", "c"} {
		r.addClass(name)
		asked := time.Now()
		r.source.Rebootstrap()
		r.source.Rebootstrap()
		view := r.awaitBootstrapAfter(asked)
		assert.False(t, view.AfterGap)
		assert.Len(t, view.Classes, i+1)
	}
	assert.True(t, slices.IsSortedFunc(r.published(), func(a, b model.OmniView) int { return len(a.Classes) - len(b.Classes) }), "no view goes back in time")
	assert.Empty(t, r.failed())
}

func TestRebootstrapDuringABootstrapGetsOneOfItsOwn(t *testing.T) {
	r := newRig(t, time.Hour, omnisim.Reader)
	r.sim.SetWatchDelay(infra.MachineRequestType, time.Hour)
	r.run()
	time.Sleep(moment)
	asked := time.Now()
	r.source.Rebootstrap()
	r.sim.SetWatchDelay(infra.MachineRequestType, 0)
	r.awaitBootstrapAfter(asked)
	assert.True(t, r.published()[0].AfterGap)
}

func TestWatchesAreRenewedUnasked(t *testing.T) {
	r := newRig(t, time.Hour, omnisim.Reader)
	r.source.refreshEvery = 50 * time.Millisecond
	r.run()
	first := r.awaitBootstrapAfter(time.Time{})
	assert.False(t, r.awaitBootstrapAfter(first.Bootstrapped).AfterGap)
}

func TestABreakIsAGap(t *testing.T) {
	r := newRig(t, time.Second, omnisim.Reader)
	r.run()
	r.awaitBootstrapAfter(time.Time{})
	broke := time.Now()
	r.sim.FailWatches()
	assert.True(t, r.awaitBootstrapAfter(broke).AfterGap)
	assert.NotEmpty(t, r.failed())
}

func TestAsOfAdvancesOnlyWhileOmniAnswers(t *testing.T) {
	r := newRig(t, 200*time.Millisecond, omnisim.Reader)
	r.run()
	r.await(func(view model.OmniView) bool { return view.AsOf.After(view.Bootstrapped) })

	r.sim.Down()
	down := time.Now()
	require.Eventually(t, func() bool { return len(r.failed()) >= 2 }, patience, tick)
	assert.ErrorContains(t, r.failed()[1], "is unreachable")
	r.await(func(view model.OmniView) bool { return view.AsOf.Before(down) })

	r.addClass("meanwhile")
	require.NoError(t, r.sim.Up())
	view := r.await(func(view model.OmniView) bool { return view.AsOf.After(down) })
	assert.True(t, view.AfterGap)
	assert.Len(t, view.Classes, 1)
}

func TestAWrongRoleIsReported(t *testing.T) {
	r := newRig(t, time.Hour, omnisim.None)
	r.run()
	require.Eventually(t, func() bool { return len(r.failed()) > 0 }, patience, tick)
	assert.ErrorContains(t, r.failed()[0], "--role Reader")
	assert.Empty(t, r.published())
}

func TestNewRefusesBadSettings(t *testing.T) {
	r := newRig(t, time.Hour, omnisim.Reader)
	_, err := New(r.source.cfg, onTrueNAS, 0, r.source.log)
	assert.ErrorContains(t, err, "maxAge")
	_, err = New(omniconn.Config{Endpoint: r.sim.Endpoint()}, onTrueNAS, time.Hour, r.source.log)
	assert.ErrorContains(t, err, "key is missing")
}
