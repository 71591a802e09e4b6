package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/cli"
)

// pointAt starts a server that is no oracle.
func pointAt(t *testing.T, handler http.HandlerFunc) variables {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return variables{"HEADROOM_SERVER": server.URL}
}

func TestHelpEndsInExamples(t *testing.T) {
	for _, cmd := range newRoot(variables{}.get).Commands() {
		help := variables{}.want(t, cli.ExitOK, cmd.Name(), "--help").stdout
		assert.Contains(t, cmd.Example, "headroom "+cmd.Name())
		assert.True(t, strings.HasSuffix(help, "Examples:\n"+cmd.Example+"\n"), help)
	}
	assert.Contains(t, variables{}.want(t, cli.ExitOK).stdout, "Exit codes:")
}

func TestWrongUsageSendsNothing(t *testing.T) {
	user := pointAt(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("got a request for %s", r.URL) })
	dir := t.TempDir()
	for want, args := range map[string][]string{
		"Did you mean this?":      {"capacty"},
		"name a class":            {"reserve"},
		"give a reservation's ID": {"release"},
		"an argument is empty":    {"renew", ""},
		`"2" is one argument too`: {"reserve", "small", "2"},
		"use one of table, json":  {"machines", "-o", "yaml"},
		"use one of held, ":       {"reservations", "--state", "live"},
		"--timeout must be":       {"capacity", "--timeout", "0"},
		"--idempotency-key must":  {"reserve", "small", "--idempotency-key", "a\nb"},
		"does not exist":          {"capacity", "--token-file", dir + "/missing"},
		"is empty":                {"capacity", "--token-file", writeFile(t, dir, "empty", "\n")},
		"not one line of ASCII":   {"capacity", "--token-file", writeFile(t, dir, "two", "a\nb\n")},
		"is http://":              {"capacity", "--ca-file", "ca.pem"},
	} {
		assert.Contains(t, user.want(t, cli.ExitUsage, args...).stderr, want)
	}
}

// resolve contacts nobody, so these hosts need not exist.
func TestResolve(t *testing.T) {
	token := variables{"HEADROOM_TOKEN": "hunter2"}
	for name, test := range map[string]struct {
		connection
		env      variables
		url, err string
	}{
		"default":             {env: token, url: "http://127.0.0.1:7480"},
		"flag over variable":  {connection{server: "a.invalid:1"}, variables{"HEADROOM_SERVER": "b.invalid"}, "http://a.invalid:1", ""},
		"token to localhost":  {connection{server: "HTTP://LocalHost:1"}, token, "http://LocalHost:1", ""},
		"token to ::1":        {connection{server: "[::1]:1"}, token, "http://[::1]:1", ""},
		"token over TLS":      {connection{server: "https://nas.invalid/oracle"}, token, "https://nas.invalid/oracle", ""},
		"token in clear":      {connection{server: "nas.invalid:1"}, token, "", "--allow-cleartext-token"},
		"loopback lookalike":  {connection{server: "localhost.invalid"}, token, "", "in clear"},
		"cleartext asked for": {connection{server: "nas.invalid:1", allowCleartext: true}, token, "http://nas.invalid:1", ""},
		"password in URL":     {connection{server: "https://u:hunter2@nas.invalid"}, nil, "", "holds a user name"},
		"other scheme":        {connection{server: "wss://nas.invalid"}, nil, "", "no HTTP address"},
		"no host":             {connection{server: ":7480"}, nil, "", "no HTTP address"},
		"two tokens":          {env: token.with("HEADROOM_TOKEN_FILE", "token"), err: "unset one"},
		"CA file is no PEM":   {connection: connection{caFile: writeFile(t, t.TempDir(), "ca.pem", "text")}, err: "holds no certificate"},
	} {
		t.Run(name, func(t *testing.T) {
			test.getenv, test.timeout = test.env.get, time.Second
			target, err := test.resolve()
			if test.err != "" {
				require.ErrorContains(t, err, test.err)
				assert.NotContains(t, err.Error(), "hunter2")
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.url, target.url.String())
		})
	}
}

func TestRepliesOfOtherServers(t *testing.T) {
	for status, code := range map[int]int{
		http.StatusOK:           cli.ExitFailure,
		http.StatusNotFound:     cli.ExitFailure,
		http.StatusUnauthorized: exitDenied,
		http.StatusBadGateway:   exitUnavailable,
	} {
		user := pointAt(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "<html>", status) })
		assert.Contains(t, user.want(t, code, "reservations").stderr, http.StatusText(status))
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	elsewhere := pointAt(t, func(http.ResponseWriter, *http.Request) { t.Error("followed the redirect") })
	user := pointAt(t, http.RedirectHandler(elsewhere["HEADROOM_SERVER"], http.StatusTemporaryRedirect).ServeHTTP)
	assert.Contains(t, user.with("HEADROOM_TOKEN", "secret").want(t, cli.ExitFailure, "capacity").stderr, "redirects to")
}

func TestLostReplyNamesTheKeyToRetryWith(t *testing.T) {
	keys := make(chan string, 1)
	user := pointAt(t, func(_ http.ResponseWriter, r *http.Request) {
		keys <- r.Header.Get("Idempotency-Key")
		panic(http.ErrAbortHandler)
	})
	stderr := user.want(t, exitUnavailable, "reserve", "small").stderr
	key := <-keys
	require.NotEmpty(t, key)
	assert.Contains(t, stderr, `--idempotency-key "`+key+`"`)
}

func TestSilentServerTimesOut(t *testing.T) {
	user := pointAt(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	user.want(t, exitUnavailable, "capacity", "--timeout=50ms")
}

func TestStaleCapacityShowsWhatItWasAndAllWarnings(t *testing.T) {
	p := &page{now: time.Now()}
	drawCapacity(p, restv1.Capacity{
		Classes: []restv1.Fit{{Class: "small", LimitedBy: "stale", LastKnownFits: new(7), Warnings: []string{"odd\a"}}},
		Hosts: []restv1.Host{{
			Name: "nas", Stale: true, AsOf: new(p.now.Add(-90 * time.Second)), Warnings: []string{"overcommitted"},
			Pools: []restv1.PoolBudget{{Name: "tank", Problem: "pool tank is locked"}},
		}},
	})
	for _, want := range []string{
		"0 (was 7)", "Host nas (read 1m30s ago, stale)",
		`Warning: class small: odd\a`, "Warning: host nas: overcommitted", "Warning: host nas: pool tank is locked",
	} {
		assert.Contains(t, p.text.String(), want)
	}
}

func TestRoughly(t *testing.T) {
	for span, want := range map[time.Duration]string{
		-time.Hour: "0s", 10 * time.Second: "10s", 5*time.Minute - time.Millisecond: "5m",
		61 * time.Second: "1m01s", 100 * time.Minute: "1h40m", 50 * time.Hour: "2d02h", 168 * time.Hour: "7d",
	} {
		assert.Equal(t, want, formatSpan(span))
	}
}
