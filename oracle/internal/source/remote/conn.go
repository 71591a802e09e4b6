package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/internal/bytesize"
	"github.com/headroom-oracle/headroom/internal/credential"
)

const (
	dialTimeout = 10 * time.Second
	// MaxReply bounds one reply.
	MaxReply = 32 << 20
	// MostAtOnce is how many calls a host gets at a time.
	MostAtOnce = 4
)

// Conn reaches one host.
type Conn struct {
	// Origin is the scheme, host and port.
	Origin string
	// Client checks the certificate, and follows no redirect, which could carry the secret elsewhere.
	Client *http.Client

	mu                 sync.Mutex
	certificate, login credential.Expiry
}

func newConn(origin string, trust Trust) *Conn {
	c := &Conn{Origin: origin}
	var serverName string
	if u, err := url.Parse(origin); err == nil {
		serverName = u.Hostname()
	}
	c.Client = &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, TLSHandshakeTimeout: dialTimeout,
			TLSClientConfig:     trust.tlsConfig(serverName, c.noteCertificate),
			MaxIdleConnsPerHost: MostAtOnce, IdleConnTimeout: time.Minute,
		},
	}
	return c
}

func (c *Conn) noteCertificate(expiry credential.Expiry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.certificate = expiry
}

// NoteLoginEnds says when the login expires, so that its owner is warned in time. The zero time is never.
func (c *Conn) NoteLoginEnds(end time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.login = (credential.Expiry{}); !end.IsZero() {
		c.login = credential.At(end)
	}
}

func (c *Conn) certificateExpiry() credential.Expiry {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.certificate
}

func (c *Conn) loginExpiry() credential.Expiry {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.login
}

// StatusError is a reply other than 200.
type StatusError struct {
	Path string
	Code int
	// Status is the whole status line, which is where some hosts say what is wrong.
	Status string
	Header http.Header
}

func (e StatusError) Error() string {
	return fmt.Sprintf("%s was answered with %.200q", e.Path, e.Status)
}

// GetJSON makes one call, within the context's deadline. A reply other than 200 is a StatusError.
func GetJSON[Reply any](ctx context.Context, c *Conn, pathAndQuery string, header http.Header) (reply Reply, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.Origin+pathAndQuery, nil)
	if err != nil {
		return reply, err
	}
	request.Header = header.Clone()
	response, err := c.Client.Do(request)
	if err != nil {
		return reply, c.Explain(err)
	}
	defer response.Body.Close()
	path := request.URL.Path
	if response.StatusCode != http.StatusOK {
		return reply, StatusError{Path: path, Code: response.StatusCode, Status: response.Status, Header: response.Header}
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxReply+1))
	switch {
	case err != nil:
		return reply, c.Explain(err)
	case len(body) > MaxReply:
		return reply, fmt.Errorf("the reply to %s has over %s: check that the url is the hypervisor's", path, bytesize.Format(MaxReply))
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return reply, fmt.Errorf("the reply to %s is not as expected (%.160s): check that the url is the hypervisor's, and its version", path, err.Error())
	}
	return reply, nil
}

// Explain words an error of the Client. The result is the same each time for one cause, so that it is logged once.
func (c *Conn) Explain(err error) error {
	if untrusted, ok := errors.AsType[UntrustedError](err); ok {
		return fmt.Errorf("%s: %w", c.Origin, untrusted)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s did not answer in time (%w): check that it is up, and not overloaded", c.Origin, context.DeadlineExceeded)
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		err = failed.Err
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("%s cannot be reached (%w): check the url, and that it is up", c.Origin, err)
}
