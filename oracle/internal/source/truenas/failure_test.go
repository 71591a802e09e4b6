package truenas

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func TestWaysToConnect(t *testing.T) {
	eachRelease(t, func(t *testing.T, release nassim.Release) {
		nas, cfg := startNAS(t, nassim.Config{Release: release})
		for _, cfg := range []Config{
			{URL: cfg.URL, APIKey: cfg.APIKey, CAPEM: cfg.CAPEM, Username: "headroom"},
			{URL: cfg.URL, APIKey: cfg.APIKey, Fingerprint: strings.ToUpper(nas.Fingerprint())},
			{URL: strings.TrimSuffix(cfg.URL, defaultPath), APIKey: cfg.APIKey, InsecureSkipVerify: true},
		} {
			assert.Equal(t, string(release), observe(t, cfg).first().Version)
		}
		assert.Equal(t, 1, nas.Calls("auth.login_ex"))
	})
}

func TestAnUntrustedCertificateShowsItsFingerprint(t *testing.T) {
	nas, cfg := startNAS(t, nassim.Config{})
	other, _ := startNAS(t, nassim.Config{})
	for _, cfg := range []Config{
		{URL: cfg.URL, APIKey: cfg.APIKey},
		{URL: cfg.URL, APIKey: cfg.APIKey, CAPEM: other.CAPEM()},
		{URL: cfg.URL, APIKey: cfg.APIKey, Fingerprint: other.Fingerprint()},
	} {
		failure := observe(t, cfg).failure()
		assert.Contains(t, strings.ReplaceAll(failure, ":", ""), strings.ToUpper(nas.Fingerprint()))
		assert.Contains(t, failure, "caFile")
	}
	assert.Empty(t, nas.Traffic().Calls)
}

func TestFailuresNameTheirCause(t *testing.T) {
	fault := func(method string, fault nassim.Fault) func(*nassim.NAS, *Config) {
		return func(nas *nassim.NAS, _ *Config) { nas.SetFault(method, fault) }
	}
	broken := nassim.Fault{Err: &nassim.Error{Errno: nassim.EFAULT, Reason: "boom\x1b[2J"}}
	for name, c := range map[string]struct {
		spoil func(*nassim.NAS, *Config)
		want  string
	}{
		"bad key":        {func(_ *nassim.NAS, c *Config) { c.APIKey = "1-wrong" }, "rejected the API key"},
		"wrong user":     {func(_ *nassim.NAS, c *Config) { c.Username = "other" }, `rejected the API key of user "other"`},
		"revoked":        {func(n *nassim.NAS, _ *Config) { n.SetKeyRevoked(true) }, "revoked, reset it"},
		"revoked, named": {func(n *nassim.NAS, c *Config) { n.SetKeyRevoked(true); c.Username = "headroom" }, "revoked: reset it"},
		"rate limit":     {fault("auth.login_with_api_key", nassim.Fault{Err: &nassim.Error{Errno: nassim.EBUSY}}), "20 logins a minute"},
		"VM listing":     {fault("vm.query", broken), `boom\x1b[2J`},
		"Incus listing":  {fault("virt.instance.query", broken), "virt.instance.query failed"},
		"free memory":    {fault("vm.get_available_memory", broken), "vm.get_available_memory failed"},
		"null VM list":   {fault("vm.query", nassim.Fault{Result: []byte("null")}), "unknown form"},
		"VM count":       {fault("vm.query", nassim.Fault{Result: []byte("3")}), "unknown form"},
		"no memory":      {fault("system.info", nassim.Fault{Result: []byte("{}")}), "no usable physmem"},
		"not JSON":       {fault("pool.query", nassim.Fault{Frame: "<html>"}), "no JSON-RPC reply"},
		"deep JSON":      {fault("pool.query", nassim.Fault{Frame: strings.Repeat("[", 50000)}), "no JSON-RPC reply"},
		"huge reply":     {fault("pool.query", nassim.Fault{Frame: strings.Repeat(" ", 2*nassim.MiB)}), "limit of 1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			nas, cfg := startNAS(t, nassim.Config{})
			c.spoil(nas, &cfg)
			o := observe(t, cfg, func(l *limits) { l.reply = model.MiB })
			assert.Contains(t, o.failure(), c.want)
			views, _ := o.seen()
			assert.Empty(t, views)
		})
	}
}

func TestAMissingRoleIsNamed(t *testing.T) {
	eachRelease(t, func(t *testing.T, release nassim.Release) {
		_, cfg := startNAS(t, nassim.Config{Release: release, Roles: []nassim.Role{nassim.VMRead}})
		assert.Contains(t, observe(t, cfg).failure(), "give its user the READONLY_ADMIN role")
	})
}

func TestRecoversFromFailures(t *testing.T) {
	nas, cfg := startNAS(t, nassim.Config{})
	nas.SetUnreachable(true)
	o := observe(t, cfg)
	o.failure()
	nas.SetUnreachable(false)
	o.first()

	connections := nas.Traffic().Connections
	_, before := o.seen()
	nas.SetFault("pool.query", nassim.Fault{Err: &nassim.Error{Errno: nassim.EFAULT}, Times: 1})
	o.Refresh()
	o.until(func(_ []model.HostView, failures []string) bool { return len(failures) > len(before) })
	o.fresh()
	assert.Equal(t, connections, nas.Traffic().Connections, "a refused call is no reason to log in again")
}

func TestSilenceEndsTheConnection(t *testing.T) {
	for _, method := range []string{"pool.query", "core.ping"} {
		nas, cfg := startNAS(t, nassim.Config{})
		nas.SetFault(method, nassim.Fault{Hang: true})
		o := observe(t, cfg, func(l *limits) { l.call, l.ping, l.login = 300*time.Millisecond, 50*time.Millisecond, tick })
		o.until(func(_ []model.HostView, failures []string) bool {
			return strings.Contains(strings.Join(failures, "\n"), "did not answer "+method)
		})
		nas.ClearFaults()
		o.fresh()
		assert.Greater(t, nas.Traffic().Connections, 1)
	}
}

func TestLoginsStayInsideTheRateLimit(t *testing.T) {
	nas, cfg := startNAS(t, nassim.Config{})
	cfg.APIKey = "1-wrong"
	o := observe(t, cfg, func(l *limits) { l.firstRetry, l.lastRetry, l.login = time.Microsecond, time.Microsecond, time.Hour })
	o.until(func(_ []model.HostView, failures []string) bool { return len(failures) >= loginBurst })
	assert.Never(t, func() bool { return nas.Traffic().Connections > loginBurst }, 200*time.Millisecond, tick)
	assert.Equal(t, loginBurst, nas.Traffic().FailedLogins)
	assert.Less(t, loginBurst+int(time.Minute/defaultLimits(0).login), 20)
}

func TestSecretsStayOut(t *testing.T) {
	const passphrase = "open-sesame"
	eachRelease(t, func(t *testing.T, release nassim.Release) {
		nas, cfg := startNAS(t, nassim.Config{Release: release})
		o := observe(t, cfg)
		o.first()
		require.NoError(t, nas.CreateZvol(nassim.Zvol{
			Name: "tank/a", Size: nassim.GiB, Encrypted: true, Properties: map[string]string{"org.omni:passphrase": passphrase},
		}))
		o.view(func(view model.HostView) bool { return len(view.Zvols) == 1 })
		nas.SetFault("vm.query", nassim.Fault{Err: &nassim.Error{Errno: nassim.EFAULT, Reason: "bad row " + cfg.APIKey + " org.omni:passphrase=" + passphrase}})
		o.Refresh()
		assert.Contains(t, o.failure(), "bad row")
		o.stop()
		output := fmt.Sprint(o.views, o.failures, o.logged.String())
		assert.NotContains(t, output, passphrase)
		assert.NotContains(t, output, cfg.APIKey)
	})
}

// serve stands in for things at the url that the simulated host never is.
func serve(t *testing.T, handler http.HandlerFunc) Config {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Config{URL: "ws://" + server.Listener.Addr().String(), APIKey: "1-key"}
}

func serveSocket(t *testing.T, talk func(*websocket.Conn)) Config {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if socket, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			defer socket.Close()
			talk(socket)
		}
	})
}

// refusing accepts any key and answers every other call with the given error.
func refusing(t *testing.T, refusal string) Config {
	return serveSocket(t, func(socket *websocket.Conn) {
		for call := (request{}); socket.ReadJSON(&call) == nil; {
			outcome := `"error":` + refusal
			if strings.HasPrefix(call.Method, "auth.") {
				outcome = `"result":true`
			}
			_ = socket.WriteJSON(json.RawMessage(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,%s}`, call.ID, outcome)))
		}
	})
}

func TestOtherThingsAtTheURL(t *testing.T) {
	var followed atomic.Bool
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { followed.Store(true) })
	plain := serve(t, http.NotFound)
	plain.URL = strings.Replace(plain.URL, "ws:", "wss:", 1)

	for want, cfg := range map[string]Config{
		"follows no redirect":         serve(t, http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP),
		"TrueNAS is 25.04.2 or later": serve(t, http.NotFound),
		"may be starting":             serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }),
		"does not speak TLS":          plain,
		"release is too old":          refusing(t, `{"code":-32601,"message":"Method does not exist"}`),
		"too many calls":              refusing(t, `{"code":-32000,"message":"Maximum number of concurrent calls (20) has exceeded"}`),
		`with "Failed: oops": see`:    refusing(t, `{"code":-32001,"message":"Failed","data":{"error":14,"reason":"oops\nTraceback","trace":{"formatted":"x"}}}`),
		"Allowed IP Addresses": serveSocket(t, func(socket *websocket.Conn) {
			_ = socket.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.ClosePolicyViolation, "not allowed"))
		}),
	} {
		assert.Contains(t, observe(t, cfg).failure(), want)
	}
	assert.False(t, followed.Load())
}

func TestARefusedConnection(t *testing.T) {
	nas, cfg := startNAS(t, nassim.Config{})
	nas.Close()
	assert.Contains(t, observe(t, cfg).failure(), "refused the connection")
}

func TestAHandshakeThatHangs(t *testing.T) {
	var arrived atomic.Int64
	cfg := serve(t, func(_ http.ResponseWriter, r *http.Request) { arrived.Add(1); <-r.Context().Done() })
	o := observe(t, cfg, func(l *limits) { l.dial = time.Hour })
	require.Eventually(t, func() bool { return arrived.Load() == 1 }, patience, tick)
	o.stop()
	assert.Contains(t, observe(t, cfg, func(l *limits) { l.dial = 50 * time.Millisecond }).failure(), "did not answer in time")
}
