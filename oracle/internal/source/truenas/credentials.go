package truenas

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/internal/sleep"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
)

const (
	// keyRetry adds two logins a minute to the source's 16, which stays under the host's limit.
	keyRetry   = 30 * time.Second
	trustRetry = 5 * time.Second
)

// errRenewed ends a connection that was made with credentials that are no longer in use.
var errRenewed = errors.New("the credentials have changed")

// account is what the oracle logs in with.
type account struct{ username, key string }

// trust is how the oracle knows the host.
type trust struct {
	caPEM, fingerprint string
	skipVerify         bool
}

func (c Config) account() account { return account{c.Username, c.APIKey} }

func (c Config) trust() trust { return trust{string(c.CAPEM), c.Fingerprint, c.InsecureSkipVerify} }

func (c Config) with(a account, t trust) Config {
	c.Username, c.APIKey = a.username, a.key
	c.CAPEM, c.Fingerprint, c.InsecureSkipVerify = []byte(t.caPEM), t.fingerprint, t.skipVerify
	return c
}

// WithoutCredentials implements source.CredentialedHost.
func (c Config) WithoutCredentials() source.Host { return c.with(account{}, trust{}) }

// credentials are those in use, and what the host has said of them.
type credentials struct {
	account *credential.Holder[account]
	trust   *credential.Holder[trust]
	// renewed holds a token while the connection is older than they are.
	renewed chan struct{}

	mu          sync.Mutex
	keyExpiry   credential.Expiry
	certificate Certificate
}

func (s *Source) holdCredentials(cfg Config) {
	c := &s.credentials
	c.renewed = make(chan struct{}, 1)
	c.account = credential.Hold(credential.Kind[account]{
		Name:   "TrueNAS key",
		Advice: "in TrueNAS, give it a later date, or make a new key and put that in its file",
		// A whole read shows that its user has the role too.
		Try: func(ctx context.Context, a account) error {
			_, err := cfg.with(a, c.trust.Get()).InspectOnce(ctx)
			return err
		},
		RetryAfter: keyRetry,
		Use:        func(account) { signal(c.renewed) },
	}, cfg.account())
	c.trust = credential.Hold(credential.Kind[trust]{
		Name: "TrueNAS certificate",
		Try: func(ctx context.Context, t trust) error {
			_, err := s.seeCertificate(ctx, t)
			return err
		},
		RetryAfter: trustRetry,
		Use:        func(trust) { signal(c.renewed) },
	}, cfg.trust())
}

// Renew implements source.CredentialedReader.
func (s *Source) Renew(next source.Host) {
	if cfg, ok := next.(Config); ok {
		s.credentials.account.Offer(cfg.account())
		s.credentials.trust.Offer(cfg.trust())
	}
}

// Credentials implements source.CredentialedReader.
func (s *Source) Credentials() []credential.Status {
	c := &s.credentials
	key, certificate := c.account.Status(), c.trust.Status()
	c.mu.Lock()
	defer c.mu.Unlock()
	key.Expiry = c.keyExpiry
	certificate.Expiry, certificate.Advice = c.certificate.Expiry(), c.certificate.advice()
	return []credential.Status{key, certificate}
}

func (c *credentials) noteCertificate(certificate Certificate) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.certificate = certificate
}

func (c *credentials) noteKeyExpiry(expiry credential.Expiry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keyExpiry = expiry
}

// followExpiries asks again until the connection ends, since both dates can change on the host while it lasts.
func (s *Source) followExpiries(c *conn, key string) {
	for {
		if expiry, err := askKeyExpiry(c, key); err == nil {
			s.credentials.noteKeyExpiry(expiry)
		} else if c.life.Err() == nil {
			s.log.Debug("TrueNAS does not say when the API key expires", "error", err)
		}
		if !sleep.For(c.life, s.limits.expiries) {
			return
		}
		if certificate, err := s.seeCertificate(c.life, s.credentials.trust.Get()); err == nil {
			s.credentials.noteCertificate(certificate)
		}
	}
}

// askKeyExpiry finds the key among its user's by its ID, which is the number before its dash.
func askKeyExpiry(c *conn, key string) (credential.Expiry, error) {
	entries, err := askList[struct {
		ID      int `json:"id"`
		Expires struct {
			Millis int64 `json:"$date"`
		} `json:"expires_at"`
	}](c, "api_key.my_keys")
	id, _, _ := strings.Cut(key, "-")
	for _, entry := range entries {
		if strconv.Itoa(entry.ID) == id && entry.Expires.Millis > 0 {
			return credential.At(time.UnixMilli(entry.Expires.Millis)), nil
		}
	}
	return credential.Expiry{}, err
}

// signal never blocks. Its channel has room for one token.
func signal(tokens chan<- struct{}) {
	select {
	case tokens <- struct{}{}:
	default:
	}
}
