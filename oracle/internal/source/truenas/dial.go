package truenas

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"syscall"

	"github.com/gorilla/websocket"

	"github.com/headroom-oracle/headroom/internal/loopback"
)

var errWrongPin = errors.New("it is not the pinned one")

// newDialer returns a dialer that talks to the endpoint alone: it uses no proxy
// and follows no redirect, since either could hand the key to someone else.
func newDialer(t trust, endpoint *url.URL) *websocket.Dialer {
	var tcp net.Dialer
	if endpoint.Scheme == "ws" {
		tcp.Control = func(_, address string, _ syscall.RawConn) error { return requireLoopback(address) }
	}
	secure := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: t.skipVerify}
	if t.caPEM != "" {
		secure.RootCAs = x509.NewCertPool()
		secure.RootCAs.AppendCertsFromPEM([]byte(t.caPEM))
	}
	if pin, err := parseFingerprint(t.fingerprint); err == nil {
		secure.InsecureSkipVerify = true // the pin replaces the chain, name and date checks
		secure.VerifyConnection = func(state tls.ConnectionState) error {
			if sha256.Sum256(state.PeerCertificates[0].Raw) != pin {
				return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: errWrongPin}
			}
			return nil
		}
	}
	return &websocket.Dialer{NetDialContext: tcp.DialContext, TLSClientConfig: secure}
}

// requireLoopback checks the resolved address, as "localhost" can name any.
func requireLoopback(address string) error {
	if host, _, err := net.SplitHostPort(address); err != nil || !loopback.IsHost(host) {
		return fmt.Errorf("%s is not a loopback address, so the API key would travel in clear: use wss://", address)
	}
	return nil
}

func (s *Source) dial(ctx context.Context, t trust) (*websocket.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, s.limits.dial)
	defer cancel()
	// The library does not watch ctx while it waits for the HTTP response.
	disarm := func() bool { return false }
	defer func() { disarm() }()
	trace := &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		disarm = context.AfterFunc(ctx, func() { _ = got.Conn.Close() })
	}}
	socket, response, err := newDialer(t, s.endpoint).DialContext(httptrace.WithClientTrace(ctx, trace), s.endpoint.String(), nil)
	if response != nil {
		defer response.Body.Close()
	}
	switch {
	case err == nil:
		return socket, nil
	case response != nil:
		return nil, explainResponse(s.endpoint, response)
	default:
		return nil, explainDial(s.endpoint.Host, cmp.Or(ctx.Err(), err))
	}
}

func explainResponse(endpoint *url.URL, response *http.Response) error {
	switch status := response.StatusCode; {
	case status >= http.StatusInternalServerError:
		return fmt.Errorf("%s answered HTTP %d: TrueNAS may be starting; if this lasts, check its middleware service", endpoint, status)
	case status == http.StatusForbidden, status == http.StatusUnauthorized:
		return fmt.Errorf("%s answered HTTP %d: %s, and check any proxy in between", endpoint, status, allowlistAdvice)
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		return fmt.Errorf("%s redirects to %s, and the API key follows no redirect: set url to the API's own wss:// address, on TrueNAS %s or later",
			endpoint, quote(response.Header.Get("Location")), oldestRelease)
	default:
		return fmt.Errorf("%s answered HTTP %d and is no JSON-RPC endpoint: check url, and that TrueNAS is %s or later", endpoint, status, oldestRelease)
	}
}

func explainDial(host string, err error) error {
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok && len(bad.UnverifiedCertificates) > 0 {
		return explainUntrusted(host, bad.UnverifiedCertificates[0], bad.Err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return fmt.Errorf("%s does not speak TLS: put the HTTPS port of TrueNAS in url", host)
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("cannot resolve %s: check the name in url, or use the address (%w)", host, err)
	}
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return fmt.Errorf("%s refused the connection: check that TrueNAS is up and that url has the port of its web interface", host)
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("%s did not answer in time: check that TrueNAS is up and that no firewall is in the way", host)
	default:
		return fmt.Errorf("cannot connect to %s: check url and the network (%w)", host, err)
	}
}
