package truenas

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/url"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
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
	// expiries is the pause between two looks at when the key and the certificate expire.
	expiries time.Duration
}

func defaultLimits(poll time.Duration) limits {
	return limits{
		dial: 10 * time.Second, call: 30 * time.Second, reply: 32 * model.MiB,
		poll: poll, ping: 20 * time.Second,
		cue: 2 * time.Second, login: 6 * time.Second,
		firstRetry: 250 * time.Millisecond, lastRetry: 15 * time.Second,
		sample: 15 * time.Second, firstSample: 3 * time.Second, sampleLag: 6 * time.Second,
		expiries: time.Hour,
	}
}

// Source keeps reading one host.
type Source struct {
	// Followed, if set before Run, names the datasets that classes build in. Every read measures them afresh.
	Followed func() []string

	endpoint    *url.URL
	credentials credentials
	limits      limits
	log         *slog.Logger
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
	s := &Source{
		endpoint: endpoint,
		limits:   defaultLimits(cmp.Or(cfg.PollInterval, DefaultPollInterval)),
		log:      log,
		cue:      make(chan struct{}, 1),
	}
	s.holdCredentials(cfg)
	return s, nil
}

// Refresh asks for a read that begins after this call. It never blocks, and
// calls in quick succession share a read.
func (s *Source) Refresh() { signal(s.cue) }

// Run reads the host until ctx ends, reconnecting as needed. It hands each view
// to publish and each failed read or connection to fail, both on the calling
// goroutine; Run does not log those. After a failure, the next view comes from
// a new read.
func (s *Source) Run(ctx context.Context, publish func(model.HostView), fail func(error)) {
	var renewing sync.WaitGroup
	defer renewing.Wait()
	renewing.Go(func() { s.credentials.account.Run(ctx, s.log) })
	renewing.Go(func() { s.credentials.trust.Run(ctx, s.log) })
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
		switch {
		case errors.Is(err, errRenewed):
			s.log.Info("connecting to TrueNAS with the new credentials")
		case w.worked && isLoggedOut(err):
			s.log.Info("the TrueNAS login has expired; logging in again")
		default:
			fail(err)
		}
		if !sleep.For(ctx, max(retry.NextBackOff(), untilToken(logins, s.limits.login))) {
			return
		}
	}
}

// connect runs w on a new connection, and returns why that ended.
func (s *Source) connect(ctx context.Context, logins *rate.Limiter, w *watch) error {
	select {
	case <-s.credentials.renewed: // This connection has the newest.
	default:
	}
	account, trust := s.credentials.account.Get(), s.credentials.trust.Get()
	socket, err := s.dial(ctx, trust)
	if err != nil {
		return err
	}
	w.certificate = certificateOf(socket, trust)
	s.credentials.noteCertificate(w.certificate)
	var upkeep sync.WaitGroup
	defer upkeep.Wait()
	w.conn = newConn(ctx, socket, s.limits, account.key, w.heard)
	defer w.conn.close()

	logins.Reserve()
	if err := login(w.conn, account.username, account.key); err != nil {
		return err
	}
	upkeep.Go(w.conn.keepAlive)
	upkeep.Go(func() { s.followExpiries(w.conn, account.key) })
	return w.run()
}

// untilToken says how long a limiter that gains a token every gap needs to hold one.
func untilToken(limiter *rate.Limiter, gap time.Duration) time.Duration {
	return time.Duration(max(0, 1-limiter.Tokens()) * float64(gap))
}
