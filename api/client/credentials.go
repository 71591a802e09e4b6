package client

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"sync/atomic"

	"google.golang.org/grpc/credentials"
)

// SetToken replaces the token for the calls that begin after it. Streams that are open go on. After an error, nothing has changed.
func (c *Client) SetToken(token string) error {
	config := c.config
	config.Token = token
	token, err := config.checkedToken()
	if err == nil {
		c.bearer.token.Store(&token)
	}
	return err
}

// SetAuthorities replaces those that new connections trust. It fails for a client without TLS.
func (c *Client) SetAuthorities(authorities *x509.CertPool) error {
	if c.trust == nil {
		return errors.New("the client does not use TLS: make a new one with CAFile or TLS")
	}
	config := c.trust.config.Load().Clone()
	config.RootCAs = authorities
	c.trust.config.Store(config)
	return nil
}

// bearer sends the token, unless that is empty.
type bearer struct{ token atomic.Pointer[string] }

func (b *bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	token := *b.token.Load()
	if token == "" {
		return nil, nil
	}
	return map[string]string{"authorization": "Bearer " + token}, nil
}

// RequireTransportSecurity is false because checkedToken has the finer rule.
func (*bearer) RequireTransportSecurity() bool { return false }

// trust is TLS whose settings may change between two connections.
type trust struct {
	credentials.TransportCredentials
	config *atomic.Pointer[tls.Config]
}

func newTrust(config *tls.Config) *trust {
	t := &trust{TransportCredentials: credentials.NewTLS(config), config: &atomic.Pointer[tls.Config]{}}
	t.config.Store(config)
	return t
}

func (t *trust) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return credentials.NewTLS(t.config.Load()).ClientHandshake(ctx, authority, conn)
}

func (t *trust) Clone() credentials.TransportCredentials {
	return &trust{TransportCredentials: t.TransportCredentials.Clone(), config: t.config}
}
