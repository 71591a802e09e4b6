package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/testcert"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
)

const secret = "never-in-a-message"

// greeter is an API with one call, whose reply is the host's version.
type greeter struct{}

func (greeter) Name() string        { return "Greeter" }
func (greeter) DefaultPort() string { return "8006" }

func (greeter) Connect(conn *Conn, login Login, _ *slog.Logger) Session {
	return greeting{conn, http.Header{"Authorization": {login.Secret}}}
}

type greeting struct {
	conn   *Conn
	header http.Header
}

func (greeting) Close() {}

func (g greeting) Read(ctx context.Context) (model.HostView, error) {
	version, err := GetJSON[string](ctx, g.conn, "/version", g.header)
	return model.HostView{Version: version}, err
}

func newCert(t *testing.T) (*testcert.CA, testcert.Cert) {
	ca, err := testcert.NewCA()
	require.NoError(t, err)
	cert, err := ca.Server()
	require.NoError(t, err)
	return ca, cert
}

func serveWith(t *testing.T, cert testcert.Cert, handler http.HandlerFunc) Host {
	server := httptest.NewUnstartedServer(handler)
	server.TLS, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{cert.TLS}}, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	access := Access{Login{Secret: secret}, Trust{Fingerprint: cert.Fingerprint()}}
	return Host{API: greeter{}, Origin: server.URL, PollInterval: 100 * time.Millisecond, Access: access}
}

func serve(t *testing.T, handler http.HandlerFunc) Host {
	_, cert := newCert(t)
	return serveWith(t, cert, handler)
}

func TestTheSecretGoesOnlyToATrustedHost(t *testing.T) {
	ca, cert := newCert(t)
	otherCA, otherCert := newCert(t)
	var calls atomic.Int32
	host := serveWith(t, cert, func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		fmt.Fprint(w, `"1"`)
	})
	for _, host.Trust = range []Trust{{}, {CAPEM: string(otherCA.PEM())}, {Fingerprint: otherCert.Fingerprint()}} {
		_, err := host.Examine(t.Context())
		refusal, ok := errors.AsType[UntrustedError](err)
		require.True(t, ok, err)
		require.Equal(t, cert.Fingerprint(), strings.ToLower(strings.ReplaceAll(refusal.Fingerprint(), ":", "")))
		require.Zero(t, calls.Load())
	}
	for trust, want := range map[Trust]string{
		{CAPEM: string(ca.PEM())}:         "its certificate is valid",
		{Fingerprint: cert.Fingerprint()}: "its certificate is valid",
		{SkipVerify: true}:                "its certificate is not checked",
	} {
		host.Trust = trust
		examination, err := host.Examine(t.Context())
		require.NoError(t, err)
		require.Contains(t, examination.Findings("host", nil)[0].Message, want)
	}
}

func TestAnAuthorityVouchesOnlyForTheRightNameAndTime(t *testing.T) {
	past := time.Date(2020, 1, 2, 12, 0, 0, 0, time.UTC)
	for want, until := range map[string]time.Time{
		"(it is valid only from 2020-01-02 to 2021-01-02)": past.AddDate(1, 0, 0),
		"cannot validate certificate for 127.0.0.1":        time.Now().Add(time.Hour),
	} {
		cert, err := testcert.SelfSigned("test", past, until)
		require.NoError(t, err)
		host := serveWith(t, cert, http.NotFound)
		host.Trust = Trust{CAPEM: string(cert.CertPEM)}
		_, err = host.Examine(t.Context())
		require.ErrorContains(t, err, want)
	}
}

func TestOddReplies(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"is not as expected (invalid character": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>"+secret) },
		"is not as expected (json: cannot":      func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, "[%q]", secret) },
		"is not as expected (unexpected end":    func(http.ResponseWriter, *http.Request) {},
		"has over 32 MiB":                       func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, MaxReply+1)) },
		`"401 Unauthorized"`:                    func(w http.ResponseWriter, _ *http.Request) { http.Error(w, secret, http.StatusUnauthorized) },
		`"302 Found"`:                           func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/elsewhere", http.StatusFound) },
		"cannot be reached (EOF)":               func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"cannot be reached (unexpected EOF)":    func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") },
	} {
		_, err := serve(t, handler).Examine(t.Context())
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), secret)
	}
}

func TestASecretThatCannotBeSentIsNotQuoted(t *testing.T) {
	host := serve(t, http.NotFound)
	host.Secret += "\nsecond line"
	_, err := host.Examine(t.Context())
	require.ErrorContains(t, err, "invalid header")
	require.NotContains(t, err.Error(), secret)
}

func TestAHostThatHangsIsLeftAtTheDeadline(t *testing.T) {
	host := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := host.Examine(ctx)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.ErrorContains(t, err, host.Origin+" did not answer in time")
}

func TestANewSecretIsTakenUpOnlyOnceItWorks(t *testing.T) {
	host := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if given := r.Header.Get("Authorization"); given == secret || given == "successor" {
			fmt.Fprintf(w, "%q", given)
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	opened, err := host.Open(slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	var inUse atomic.Value
	var following sync.WaitGroup
	t.Cleanup(following.Wait)
	following.Go(func() {
		opened.Follow(t.Context(), source.Sink{
			Publish: func(view model.HostView) { inUse.Store(view.Version) },
			Fail:    func(err error) { t.Errorf("a read failed: %v", err) },
		})
	})
	reader, next := opened.(source.CredentialedReader), host
	await := func(condition func() bool) { require.Eventually(t, condition, time.Minute, 10*time.Millisecond) }

	next.Secret = "mistyped"
	require.Equal(t, host.WithoutCredentials(), next.WithoutCredentials())
	reader.Renew(next)
	await(func() bool { return strings.Contains(reader.Credentials()[0].Refused, "401") && inUse.Load() == secret })

	next.Secret = "successor"
	reader.Renew(next)
	await(func() bool { return inUse.Load() == "successor" })
	require.Empty(t, reader.Credentials()[0].Refused)
	require.NotZero(t, reader.Credentials()[1].Ends, "the certificate's expiry is known")
}
