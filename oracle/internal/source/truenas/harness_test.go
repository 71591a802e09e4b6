package truenas

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

const patience, tick = 30 * time.Second, 2 * time.Millisecond

func eachRelease(t *testing.T, test func(*testing.T, nassim.Release)) {
	for _, release := range []nassim.Release{nassim.Release2504, nassim.Release2510, nassim.Release26} {
		t.Run(string(release), func(t *testing.T) { test(t, release) })
	}
}

// startNAS returns a host, and settings under which only cues cause a second read.
func startNAS(t *testing.T, host nassim.Config) (*nassim.NAS, Config) {
	t.Helper()
	nas, err := nassim.Start(host)
	require.NoError(t, err)
	t.Cleanup(nas.Close)
	return nas, Config{URL: nas.URL(), APIKey: nas.APIKey(), CAPEM: nas.CAPEM(), PollInterval: time.Hour}
}

// observer records all that a running source puts out.
type observer struct {
	*Source
	t    *testing.T
	stop func()

	mu       sync.Mutex
	views    []model.HostView
	failures []string
	logged   bytes.Buffer
}

func observe(t *testing.T, cfg Config, tune ...func(*limits)) *observer {
	t.Helper()
	o := &observer{t: t}
	var err error
	o.Source, err = New(cfg, slog.New(slog.NewTextHandler(o, &slog.HandlerOptions{Level: slog.LevelDebug})))
	require.NoError(t, err)
	o.limits.cue, o.limits.firstRetry = 10*time.Millisecond, 10*time.Millisecond
	for _, change := range tune {
		change(&o.limits)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		o.Run(ctx,
			func(view model.HostView) { o.locked(func() { o.views = append(o.views, view) }) },
			func(err error) { o.locked(func() { o.failures = append(o.failures, err.Error()) }) })
	})
	o.stop = func() { cancel(); running.Wait() }
	t.Cleanup(o.stop)
	return o
}

func (o *observer) locked(f func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	f()
}

func (o *observer) Write(line []byte) (n int, err error) {
	o.locked(func() { n, err = o.logged.Write(line) })
	return n, err
}

func (o *observer) seen() (views []model.HostView, failures []string) {
	o.locked(func() { views, failures = slices.Clone(o.views), slices.Clone(o.failures) })
	return views, failures
}

func (o *observer) until(done func(views []model.HostView, failures []string) bool) {
	o.t.Helper()
	for deadline := time.Now().Add(patience); !done(o.seen()); time.Sleep(tick) {
		if time.Now().After(deadline) {
			views, failures := o.seen()
			o.t.Fatalf("gave up after %d views; failures: %q", len(views), failures)
		}
	}
}

// view waits until the latest view is a wanted one.
func (o *observer) view(wanted func(model.HostView) bool) (view model.HostView) {
	o.t.Helper()
	o.until(func(views []model.HostView, _ []string) bool {
		if len(views) == 0 {
			return false
		}
		view = views[len(views)-1]
		return wanted(view)
	})
	return view
}

func (o *observer) first() model.HostView {
	o.t.Helper()
	o.until(func(views []model.HostView, _ []string) bool { return len(views) > 0 })
	views, _ := o.seen()
	return views[0]
}

func (o *observer) fresh() model.HostView {
	o.t.Helper()
	asked := time.Now()
	o.Refresh()
	return o.view(func(view model.HostView) bool { return view.Began.After(asked) })
}

func (o *observer) failure() string {
	o.t.Helper()
	o.until(func(_ []model.HostView, failures []string) bool { return len(failures) > 0 })
	_, failures := o.seen()
	return failures[0]
}
