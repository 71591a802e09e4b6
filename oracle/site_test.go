package oracle

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/testcert"
)

const (
	readerToken = "reader-0123456789"
	scalerToken = "scaler-0123456789"

	withTLS    = "tls: {certFile: tls.pem, keyFile: tls.pem}\n"
	withTokens = "tokens:\n" +
		"  - {name: page, tokenFile: reader.token, role: reader}\n" +
		"  - {name: batch, tokenFile: scaler.token, role: scaler, clusters: [batch]}\n"
)

// site is an oracle with its folder and its log, for tests that use it from outside.
type site struct {
	*Server
	t   *testing.T
	dir string
	nas *nassim.NAS
	log sharedText
	// variables are the oracle's environment.
	variables map[string]string
	// trust is nil without TLS.
	trust *tls.Config
}

// newSite writes the files of an oracle that has these settings, and does not start it.
func newSite(t *testing.T, settings string) *site {
	t.Helper()
	s := &site{t: t, dir: t.TempDir(), nas: startNAS(t, nassim.Config{})}
	s.write("nas.key", s.nas.APIKey())
	s.write("reader.token", readerToken)
	s.write("scaler.token", scalerToken)
	s.configure(settings)
	if strings.Contains(settings, withTLS) {
		ca, err := testcert.NewCA()
		require.NoError(t, err)
		cert, err := ca.Server()
		require.NoError(t, err)
		s.write("tls.pem", string(cert.CertPEM)+string(cert.KeyPEM))
		s.trust = &tls.Config{RootCAs: ca.Pool(), ServerName: "127.0.0.1"}
	}
	return s
}

func startSite(t *testing.T, settings string) *site {
	t.Helper()
	s := newSite(t, settings)
	s.start()
	return s
}

func (s *site) start() {
	ctx, stop := context.WithCancel(context.WithoutCancel(s.t.Context()))
	s.t.Cleanup(stop)
	var err error
	s.Server, err = Start(ctx, Options{
		ConfigFile: s.path("headroom.yaml"),
		Getenv:     func(name string) string { return s.variables[name] },
		Log:        slog.New(slog.NewTextHandler(&s.log, nil)),
	})
	require.NoError(s.t, err)
	s.t.Cleanup(func() {
		stop()
		assert.NoError(s.t, s.Wait())
	})
	require.NoError(s.t, s.AwaitReady(ctx, patience))
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(name, content string) {
	require.NoError(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	require.NoError(s.t, os.WriteFile(s.path(name), []byte(content), 0o600))
}

func (s *site) configure(settings string) {
	const base = "listen: 127.0.0.1:0\ngrpcListen: 127.0.0.1:0\n" +
		"hosts: [{defaultPool: tank, truenas: {url: %q, apiKeyFile: nas.key, fingerprint: %q}}]\n"
	s.write("headroom.yaml", fmt.Sprintf(base, s.nas.URL(), s.nas.Fingerprint())+settings)
}

// sharedText is written by the oracle while a test reads it.
type sharedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *sharedText) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(data)
}

func (s *sharedText) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}
