package remote

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
)

const (
	// readTimeout bounds one whole read.
	readTimeout = 45 * time.Second
	// loginRetry is the time between two trials of new credentials. It stays clear of the usual rules for locking an account.
	loginRetry = 45 * time.Second
)

// API is one hypervisor's. It must be plain data, since a reload compares it.
type API interface {
	// Name is the product's, for people.
	Name() string
	DefaultPort() string
	// Connect makes no call yet.
	Connect(conn *Conn, login Login, log *slog.Logger) Session
}

// Session reads one host, for one goroutine. It may keep what it has learned from one read to the next.
type Session interface {
	// Read checks the login's rights too, since a weak one is shown less without an error.
	// Its error names the cause and the next step. It need not date the view.
	Read(ctx context.Context) (model.HostView, error)
	// Close logs out, if the API has that.
	Close()
}

// LoginChecker is a Session that can try a login with less than a whole read, which may take longer than a trial is given.
type LoginChecker interface {
	CheckLogin(ctx context.Context) error
}

// Adviser is a Session that has more to tell `headroom doctor` about its last read.
type Adviser interface {
	Advise(subject string) model.Findings
}

// Login holds a secret. User is empty where the secret says who it is.
type Login struct{ User, Secret string }

// Access is all that may change while the oracle runs.
type Access struct {
	Login
	Trust
}

// Host implements source.Host and source.CredentialedHost.
type Host struct {
	API API
	// Origin is the scheme, host and port.
	Origin       string
	PollInterval time.Duration
	Access
}

// WithoutCredentials implements source.CredentialedHost.
func (h Host) WithoutCredentials() source.Host {
	h.Access = Access{}
	return h
}

// connection is a session, and the access that it was made with.
type connection struct {
	Session
	conn   *Conn
	access Access
}

func (h Host) connect(access Access, log *slog.Logger) *connection {
	conn := newConn(h.Origin, access.Trust)
	return &connection{Session: h.API.Connect(conn, access.Login, log), conn: conn, access: access}
}

func (c *connection) read(ctx context.Context) (model.HostView, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return c.Read(ctx)
}

func (c *connection) close() {
	c.Close()
	c.conn.Client.CloseIdleConnections()
}

// Examine implements source.Host.
func (h Host) Examine(ctx context.Context) (source.Examination, error) {
	once := h.connect(h.Access, slog.New(slog.DiscardHandler))
	defer once.close()
	view, err := once.read(ctx)
	findings := func(subject string, _ *model.OmniView) (found model.Findings) {
		if adviser, ok := once.Session.(Adviser); ok {
			found = adviser.Advise(subject)
		}
		if h.SkipVerify {
			found.Add(model.LevelWarning, subject, "its certificate is not checked, so the secret could be intercepted: set caFile or fingerprint")
		}
		found.AddExpiry(subject, "its certificate", once.conn.certificateExpiry().Ends, time.Now())
		found.AddExpiry(subject, "the oracle's login", once.conn.loginExpiry().Ends, time.Now())
		return found
	}
	return source.Examination{View: view, Findings: findings}, err
}

func (h Host) try(ctx context.Context, access Access) error {
	trial := h.connect(access, slog.New(slog.DiscardHandler))
	defer trial.close()
	if checker, ok := trial.Session.(LoginChecker); ok {
		return checker.CheckLogin(ctx)
	}
	_, err := trial.read(ctx)
	return err
}

// Open implements source.Host.
func (h Host) Open(log *slog.Logger) (source.Reader, error) {
	r := &reader{host: h, log: log}
	r.Poller = source.NewPoller(h.PollInterval, r.read)
	r.access = credential.Hold(credential.Kind[Access]{
		Name:       h.API.Name() + " login",
		Advice:     "give it a later date there, or make a new one and put that in its file",
		Try:        h.try,
		RetryAfter: loginRetry,
		Use:        func(Access) { r.Refresh() },
	}, h.Access)
	return r, nil
}

// reader implements source.Reader and source.CredentialedReader.
type reader struct {
	*source.Poller
	host   Host
	log    *slog.Logger
	access *credential.Holder[Access]
	// current is nil until the first read.
	current atomic.Pointer[connection]
}

func (r *reader) Follow(ctx context.Context, sink source.Sink) {
	var renewing sync.WaitGroup
	renewing.Go(func() { r.access.Run(ctx, r.log) })
	r.Poller.Follow(ctx, sink)
	renewing.Wait()
	if last := r.current.Load(); last != nil {
		last.close()
	}
}

func (r *reader) read(ctx context.Context) (model.HostView, error) {
	c, access := r.current.Load(), r.access.Get()
	if c != nil && c.access == access {
		return c.read(ctx)
	}
	if c != nil {
		c.close()
	}
	c = r.host.connect(access, r.log)
	r.current.Store(c)
	return c.read(ctx)
}

func (r *reader) Renew(next source.Host) {
	if host, ok := next.(Host); ok {
		r.access.Offer(host.Access)
	}
}

func (r *reader) Credentials() []credential.Status {
	login := r.access.Status()
	certificate := credential.Status{Name: r.host.API.Name() + " certificate", Advice: "renew it there, and change caFile or fingerprint with it"}
	if c := r.current.Load(); c != nil {
		login.Expiry, certificate.Expiry = c.conn.loginExpiry(), c.conn.certificateExpiry()
	}
	return []credential.Status{login, certificate}
}
