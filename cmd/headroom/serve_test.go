package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/cli"
)

func TestServeFromVariablesAlone(t *testing.T) {
	t.Parallel()
	const token = "token-0123456789abcdef0123456789"
	nas := startNAS(t, "plex")
	address, err := url.Parse(nas.URL())
	require.NoError(t, err)
	dir := t.TempDir()
	server := variables{
		"TRUENAS_HOST":                 address.Host,
		"TRUENAS_API_KEY_FILE":         writeFile(t, dir, "nas.key", nas.APIKey()+"\n"),
		"TRUENAS_INSECURE_SKIP_VERIFY": "true",
		"DEFAULT_POOL":                 "tank",
		"HEADROOM_LISTEN":              anyPort,
		"HEADROOM_GRPC_LISTEN":         anyPort,
		"HEADROOM_STORE":               filepath.Join(dir, "state.db"),
		"HEADROOM_TOKEN":               token,
	}.spawn(t, "serve", "--log-level=debug")
	anonymous := server.client(t)
	user := anonymous.with("HEADROOM_TOKEN", token)
	user.waitUntilFresh(t)

	assert.Regexp(t, `No classes are known(?s:.*)memory +64 GiB +10.1 GiB`, user.want(t, cli.ExitOK, "capacity").stdout)
	anonymous.want(t, exitDenied, "capacity")
	assert.FileExists(t, filepath.Join(dir, "state.db"))
	assert.Equal(t, cli.ExitOK, server.stop(t, syscall.SIGINT))
	assert.NotContains(t, server.output(), token)
	assert.NotContains(t, server.output(), nas.APIKey())
}

func TestUnreachableNASIsStaleNotFatal(t *testing.T) {
	t.Parallel()
	nas := startNAS(t, "plex")
	nas.SetUnreachable(true)
	user := variables{}.spawn(t, "serve", "--config", writeConfig(t, nas, "")).client(t)

	all := user.want(t, exitUnavailable, "capacity")
	assert.Regexp(t, `small .* 0 +stale`, all.stdout)
	assert.Contains(t, all.stderr, "host nas is stale")
	assert.Equal(t, "stale", answer[restv1.Fit](t, user, exitUnavailable, "capacity", "small").LimitedBy)
	user.want(t, exitUnavailable, "machines")
	user.want(t, exitUnavailable, "reserve", "small")

	nas.SetUnreachable(false)
	user.waitUntilFresh(t)
	assert.Equal(t, 10, fits(t, user))
}

func TestServeNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	nas := startNAS(t, "plex")
	for want, server := range map[string]*process{
		"TRUENAS_HOST":         variables{"HEADROOM_LISTEN": anyPort, "HEADROOM_GRPC_LISTEN": anyPort}.spawn(t, "serve"),
		"missing.yaml":         variables{}.spawn(t, "serve", "--config", "missing.yaml"),
		"maxAge":               variables{}.spawn(t, "serve", "--config", writeConfig(t, nas, "maxAg: 1m")),
		"OTEL_TRACES_EXPORTER": variables{"OTEL_TRACES_EXPORTER": "zipkin"}.spawn(t, "serve", "--config", writeConfig(t, nas, "")),
	} {
		assert.Equal(t, cli.ExitFailure, server.exitCode(t))
		assert.Contains(t, server.output(), want)
	}
}

func TestSIGTERMFlushesTelemetryAndKeepsGrants(t *testing.T) {
	t.Parallel()
	var traces, metrics atomic.Bool
	collector := pointAt(t, func(_ http.ResponseWriter, r *http.Request) {
		traces.CompareAndSwap(false, strings.HasSuffix(r.URL.Path, "/traces"))
		metrics.CompareAndSwap(false, strings.HasSuffix(r.URL.Path, "/metrics"))
	})
	config := writeConfig(t, startNAS(t, "plex"), "")
	server := variables{
		"OTEL_EXPORTER_OTLP_ENDPOINT": collector["HEADROOM_SERVER"],
		// An hour, so that only the shutdown exports anything.
		"OTEL_BSP_SCHEDULE_DELAY":     "3600000",
		"OTEL_METRIC_EXPORT_INTERVAL": "3600000",
	}.spawn(t, "serve", "--config", config)
	user := server.client(t)
	user.waitUntilFresh(t)
	user.want(t, cli.ExitOK, "reserve", "small", "--count=3", "--ttl=1h")

	assert.Equal(t, cli.ExitOK, server.stop(t, syscall.SIGTERM))
	assert.True(t, traces.Load(), "traces were exported")
	assert.True(t, metrics.Load(), "metrics were exported")

	_, user = startOracle(t, config)
	assert.Equal(t, 7, fits(t, user))
}

// race has 64 callers ask for one machine at once, each with a key of its own,
// and returns the reservation that each winner got.
func race(t *testing.T, user variables) map[int]string {
	t.Helper()
	var callers sync.WaitGroup
	start, results := make(chan struct{}), make([]result, 64)
	for i := range results {
		callers.Go(func() {
			<-start
			results[i] = user.run(t, "reserve", "small", "--ttl=1h", "-o=json", "--timeout", patience.String(), fmt.Sprint("--idempotency-key=caller-", i))
		})
	}
	close(start)
	callers.Wait()

	winners := map[int]string{}
	for i, got := range results {
		if got.code != cli.ExitOK {
			require.Equal(t, exitNoRoom, got.code, got.stderr)
			continue
		}
		var grant restv1.Reservation
		require.NoError(t, json.Unmarshal([]byte(got.stdout), &grant))
		winners[i] = grant.ID
	}
	return winners
}

func TestRacedGrantsAreExactAndSurviveKill(t *testing.T) {
	t.Parallel()
	config := writeConfig(t, startNAS(t, "plex"), "")
	server, user := startOracle(t, config)
	require.Equal(t, 10, fits(t, user))

	winners := race(t, user)
	server.stop(t, syscall.SIGKILL)
	require.Len(t, winners, 10)

	_, user = startOracle(t, config)
	assert.Equal(t, 0, fits(t, user))
	assert.Equal(t, winners, race(t, user))
	var granted, held []string
	for _, id := range winners {
		granted = append(granted, id)
	}
	for _, r := range answer[restv1.ReservationList](t, user, cli.ExitOK, "reservations", "--state=held").Reservations {
		held = append(held, r.ID)
	}
	assert.ElementsMatch(t, granted, held)
}

func TestSecondProcessOnOneStoreIsRefused(t *testing.T) {
	t.Parallel()
	config := writeConfig(t, startNAS(t, "plex"), "")
	_, user := startOracle(t, config)

	second := variables{}.spawn(t, "serve", "--config", config)
	assert.Equal(t, cli.ExitFailure, second.exitCode(t))
	assert.Regexp(t, `headroom\.db.*another`, second.output())
	user.want(t, cli.ExitOK, "reserve", "small")
}
