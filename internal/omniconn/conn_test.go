package omniconn_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/siderolabs/go-api-signature/pkg/pgp"
	"github.com/siderolabs/go-api-signature/pkg/serviceaccount"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

const patience = 30 * time.Second

func startOmni(t *testing.T) *omnisim.Omni {
	t.Helper()
	sim, err := omnisim.Start(omnisim.Config{})
	require.NoError(t, err)
	t.Cleanup(sim.Close)
	return sim
}

func dial(t *testing.T, cfg omniconn.Config) *omniconn.Conn {
	t.Helper()
	conn, err := omniconn.Dial(cfg, omniconn.Reader)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func newKey(t *testing.T, lifetime time.Duration) (*pgp.Key, string) {
	t.Helper()
	key, err := pgp.GenerateKey("stranger", "", "stranger@example.com", lifetime)
	require.NoError(t, err)
	encoded, err := serviceaccount.Encode("stranger", key)
	require.NoError(t, err)
	return key, encoded
}

func TestValidate(t *testing.T) {
	_, key := newKey(t, time.Hour)
	for _, endpoint := range []string{"https://omni.lan", "HTTPS://omni.lan:8443/", "grpc://[::1]", "http://127.0.0.1:1"} {
		require.NoError(t, omniconn.Config{Endpoint: endpoint, ServiceAccountKey: key}.Validate())
	}
	for endpoint, want := range map[string]string{
		"": "missing", "omni.lan": "not a URL", "omni.lan:443": "not a URL", "wss://omni.lan": "use https://omni.lan",
		"https://me:hunter2@omni.lan": "no user", "https://omni.lan/clusters": "no user, path", "https://omni.lan:70000": "1 to 65535",
	} {
		err := omniconn.Config{Endpoint: endpoint, ServiceAccountKey: key}.Validate()
		require.ErrorContains(t, err, want, endpoint)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	for bad, want := range map[string]string{
		"": "missing", key[:len(key)/2]: "cut short", strings.Repeat("OMNI_SERVICE_ACCOUNT_KEY="+key+"\n", 2): "several",
		base64.StdEncoding.EncodeToString([]byte(`{"name": "a", "pgp_key": ""}`)): "cut short",
	} {
		err := omniconn.Config{Endpoint: "https://omni.lan", ServiceAccountKey: bad}.Validate()
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), key[:16])
	}
}

func TestConfigPrintsNoKey(t *testing.T) {
	cfg := omniconn.Config{Endpoint: "https://omni.lan", ServiceAccountKey: "hunter2"}
	var out bytes.Buffer
	slog.New(slog.NewJSONHandler(&out, nil)).Info(fmt.Sprintf("%+v", cfg), "omni", cfg)
	assert.Contains(t, out.String(), `"omni":"https://omni.lan:443"`)
	assert.NotContains(t, out.String(), "hunter2")
}

func TestErrorsNameCauseAndFix(t *testing.T) {
	sim, stopped := startOmni(t), startOmni(t)
	reader := sim.Key(omnisim.Reader)
	require.NoError(t, dial(t, omniconn.Config{Endpoint: sim.Endpoint(), ServiceAccountKey: reader}).Ping(t.Context()))

	web := httptest.NewUnstartedServer(http.NotFoundHandler())
	web.EnableHTTP2, web.Config.ErrorLog = true, log.New(t.Output(), "", 0)
	web.StartTLS()
	defer web.Close()
	_, stranger := newKey(t, time.Hour)
	shortLived, expired := newKey(t, time.Second)
	require.Eventually(t, func() bool { return shortLived.IsExpired(0) }, patience, 50*time.Millisecond)
	stopped.Down()

	for want, cfg := range map[string]omniconn.Config{
		"is unreachable": {Endpoint: stopped.Endpoint(), ServiceAccountKey: reader},
		`rejects the key of service account "stranger"`: {Endpoint: sim.Endpoint(), ServiceAccountKey: stranger},
		"has expired: make a new one":                   {Endpoint: sim.Endpoint(), ServiceAccountKey: expired},
		"--role Reader":                                 {Endpoint: sim.Endpoint(), ServiceAccountKey: sim.Key(omnisim.None)},
		"does not speak TLS":                            {Endpoint: strings.Replace(sim.Endpoint(), "http:", "https:", 1), ServiceAccountKey: reader},
		"SSL_CERT_FILE":                                 {Endpoint: web.URL, ServiceAccountKey: reader},
		"does not answer as Omni's API":                 {Endpoint: web.URL, ServiceAccountKey: reader, InsecureSkipVerify: true},
	} {
		conn := dial(t, cfg)
		assert.ErrorContains(t, conn.Ping(t.Context()), want)
		_, err := conn.Watch(t.Context(), classTable())
		assert.ErrorContains(t, err, want)
	}

	ctx, cancel := context.WithDeadline(t.Context(), time.Time{})
	defer cancel()
	assert.ErrorContains(t, dial(t, omniconn.Config{Endpoint: sim.Endpoint(), ServiceAccountKey: reader}).Ping(ctx), "did not answer in time")
}
