package truenas

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gorilla/websocket"
	"golang.org/x/time/rate"

	"github.com/headroom-oracle/headroom/internal/sleep"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

const (
	// loginBurst and limits.login allow 16 logins in any minute; TrueNAS allows 20.
	loginBurst = 6
	// cueBurst is how many cues after a quiet spell are each acted on at once.
	cueBurst = 5
)

// limits bounds the time that a source waits and the load that it causes.
type limits struct {
	dial, call time.Duration
	reply      model.Bytes
	// poll and ping are the pauses between reads and between pings.
	poll, ping time.Duration
	// cue and login are the sustained gaps between cued reads and between logins.
	cue, login time.Duration
	// firstRetry and lastRetry span the back-off between connections.
	firstRetry, lastRetry time.Duration
	// sample is how long a realtime sample counts as current, and firstSample how long the first is waited for.
	sample, firstSample time.Duration
	// sampleLag is the most that a sample's figures are older than its arrival.
	// Netdata collects every 2 seconds, and can take as long again to show what it collected.
	sampleLag time.Duration
}

func defaultLimits(poll time.Duration) limits {
	return limits{
		dial: 10 * time.Second, call: 30 * time.Second, reply: 32 * model.MiB,
		poll: poll, ping: 20 * time.Second,
		cue: 2 * time.Second, login: 6 * time.Second,
		firstRetry: 250 * time.Millisecond, lastRetry: 15 * time.Second,
		sample: 15 * time.Second, firstSample: 3 * time.Second, sampleLag: 6 * time.Second,
	}
}

// Source keeps reading one host.
type Source struct {
	// Followed, if set before Run, names the datasets that classes build in. Every read measures them afresh.
	Followed func() []string

	username, key string
	endpoint      *url.URL
	dialer        *websocket.Dialer
	// pinned says that one certificate alone is trusted, by its fingerprint.
	pinned bool
	limits limits
	log    *slog.Logger
	// cue holds a token while a read is wanted that has not begun.
	cue chan struct{}
	// past outlasts each connection.
	past past
}

// New checks cfg and returns a source. It makes no connection.
func New(cfg Config, log *slog.Logger) (*Source, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	endpoint, err := cfg.endpoint()
	if err != nil {
		return nil, err
	}
	return &Source{
		username: cfg.Username,
		key:      cfg.APIKey,
		endpoint: endpoint,
		dialer:   newDialer(cfg, endpoint),
		pinned:   cfg.Fingerprint != "",
		limits:   defaultLimits(cmp.Or(cfg.PollInterval, DefaultPollInterval)),
		log:      log,
		cue:      make(chan struct{}, 1),
	}, nil
}

// Refresh asks for a read that begins after this call. It never blocks, and
// calls in quick succession share a read.
func (s *Source) Refresh() {
	select {
	case s.cue <- struct{}{}:
	default:
	}
}

// Run reads the host until ctx ends, reconnecting as needed. It hands each view
// to publish and each failed read or connection to fail, both on the calling
// goroutine; Run does not log those. After a failure, the next view comes from
// a new read.
func (s *Source) Run(ctx context.Context, publish func(model.NodeView), fail func(error)) {
	logins := rate.NewLimiter(rate.Every(s.limits.login), loginBurst)
	cues := rate.NewLimiter(rate.Every(s.limits.cue), cueBurst)
	retry := backoff.ExponentialBackOff{
		InitialInterval: s.limits.firstRetry, MaxInterval: s.limits.lastRetry, Multiplier: 2, RandomizationFactor: 0.2,
	}
	for {
		w := s.newWatch()
		w.cues, w.publish, w.fail = cues, publish, fail
		err := s.connect(ctx, logins, w)
		if ctx.Err() != nil {
			return
		}
		if w.worked {
			retry.Reset()
		}
		if w.worked && isLoggedOut(err) {
			s.log.Info("the TrueNAS login has expired; logging in again")
		} else {
			fail(err)
		}
		if !sleep.For(ctx, max(retry.NextBackOff(), untilToken(logins, s.limits.login))) {
			return
		}
	}
}

// connect runs w on a new connection, and returns why that ended.
func (s *Source) connect(ctx context.Context, logins *rate.Limiter, w *watch) error {
	socket, err := s.dial(ctx)
	if err != nil {
		return err
	}
	w.certificate = s.certificateOf(socket)
	var pinger sync.WaitGroup
	defer pinger.Wait()
	w.conn = newConn(ctx, socket, s.limits, s.key, w.heard)
	defer w.conn.close()

	logins.Reserve()
	if err := login(w.conn, s.username, s.key); err != nil {
		return err
	}
	pinger.Go(w.conn.keepAlive)
	return w.run()
}

// untilToken says how long a limiter that gains a token every gap needs to hold one.
func untilToken(limiter *rate.Limiter, gap time.Duration) time.Duration {
	return time.Duration(max(0, 1-limiter.Tokens()) * float64(gap))
}
