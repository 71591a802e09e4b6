package released

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/demo"
	"github.com/headroom-oracle/headroom/internal/sim"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/testpg"
	"github.com/headroom-oracle/headroom/oracle"
)

const patience = time.Minute

func startWorld(t *testing.T) *sim.World {
	world, err := demo.Start(t.Context())
	require.NoError(t, err)
	t.Cleanup(world.Close)
	return world.World
}

// recordInit keeps the file that `headroom init` writes.
func recordInit(t *testing.T, path string) {
	world := startWorld(t)
	nas := world.Hosts[0].NAS
	variables := map[string]string{
		"TRUENAS_HOST": nas.URL(), "TRUENAS_API_KEY": nas.APIKey(), "TRUENAS_FINGERPRINT": nas.Fingerprint(),
		"OMNI_ENDPOINT": world.Omni.Endpoint(), "OMNI_SERVICE_ACCOUNT_KEY": world.Omni.Key(omnisim.Reader),
	}
	dir := t.TempDir()
	_, err := oracle.Init(t.Context(), oracle.SetupRequest{Dir: dir, Getenv: func(name string) string { return variables[name] }})
	require.NoError(t, err)
	written, err := os.ReadFile(filepath.Join(dir, "headroom.yaml"))
	require.NoError(t, err)
	write(t, path, written)
}

func recordSQLite(t *testing.T, dir string) {
	path := filepath.Join(t.TempDir(), "headroom.db")
	useOracle(t, path, dir)
	// A dump leaves out the two numbers in the file's header.
	const header = `SELECT format('PRAGMA application_id = %d; PRAGMA user_version = %d;', application_id, user_version)
		FROM pragma_application_id, pragma_user_version`
	dump, err := exec.Command("sqlite3", path, ".dump", header).Output()
	require.NoError(t, err)
	write(t, filepath.Join(dir, "dump.sql"), dump)
}

func recordPostgres(t *testing.T, dir string) {
	server := testpg.Start(t)
	useOracle(t, server.URL, dir)
	// Other versions of PostgreSQL do not know all of these settings, and none is part of the store.
	versionBound := regexp.MustCompile(`(?m)^(SET |\\(un)?restrict |--).*\n+`)
	write(t, filepath.Join(dir, "dump.sql"), []byte(versionBound.ReplaceAllString(server.Dump("--no-owner"), "")))
}

// useOracle runs an oracle until its store has every kind of record, and leaves its snapshot in dir.
func useOracle(t *testing.T, location, dir string) {
	world, configDir := startWorld(t), t.TempDir()
	write(t, filepath.Join(configDir, "ops.token"), []byte(adminToken))
	file, err := world.WriteOracleConfig(configDir, sim.OracleConfig{
		Store: location, HostExtra: demo.HostPolicy, Extra: demo.Policy + "tokens: [{name: ops, tokenFile: ops.token, role: admin}]\n",
	})
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	// At night the demo's terms leave no room for the reservations below.
	daytime := oracle.Calendar{At: time.Now(), Shows: time.Now().UTC().Truncate(24 * time.Hour).Add(demo.StartsAt), Speed: 1}
	server, err := oracle.Start(ctx, oracle.Options{
		ConfigFile: file, Getenv: func(string) string { return "" }, Log: slog.New(slog.DiscardHandler), Calendar: daytime,
	})
	require.NoError(t, err)
	require.NoError(t, server.AwaitReady(ctx, patience))
	user := caller{t, server.RESTAddr()}

	user.reserve(`{"class": "small", "count": 1, "ttl": "1s"}`, "")
	user.await("/v1/reservations", `"expired"`)
	user.call(http.MethodDelete, "/v1/reservations/"+user.reserve(`{"class": "small", "count": 2}`, ""), "", "")
	user.reserve(keyedRequest, requestKey)
	for i, names := range []string{`["batch-0"]`, `["batch-1", "batch-never-made"]`} {
		user.reserve(`{"class": "small", "cluster": "batch", "ttl": "1h", "names": `+names+`}`, "")
		set := fmt.Sprint("batch-", i)
		require.NoError(t, world.Omni.AddSet(omnisim.Set{ID: set, Cluster: "batch", Class: "small", Count: 1}))
		_, err = world.Omni.AwaitNodes(ctx, set, 1)
		require.NoError(t, err)
	}
	user.call(http.MethodPost, "/v1/freezes", `{"cluster": "dev", "ttl": "3h", "note": "an upgrade"}`, "")
	user.await("/v1/reservations", `"fulfilled"`)
	user.await("/v1/events", `"machine-added"`)
	user.await("/v1/usage", `"batch"`)
	write(t, filepath.Join(dir, "snapshot.json"), user.call(http.MethodGet, "/v1/snapshot", "", ""))
	stop()
	require.NoError(t, server.Wait())
}

// caller asks a running oracle as its admin.
type caller struct {
	t       *testing.T
	address string
}

func (c caller) call(method, path, body, key string) []byte {
	request, err := http.NewRequestWithContext(c.t.Context(), method, "http://"+c.address+path, strings.NewReader(body))
	require.NoError(c.t, err)
	request.Header.Set("Authorization", "Bearer "+adminToken)
	if key != "" {
		request.Header.Set("Idempotency-Key", key)
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	require.Less(c.t, response.StatusCode, http.StatusMultipleChoices, "%s %s: %s", path, body, reply)
	return reply
}

func (c caller) reserve(request, key string) (id string) {
	var granted struct{ ID string }
	require.NoError(c.t, json.Unmarshal(c.call(http.MethodPost, "/v1/reservations", request, key), &granted))
	return granted.ID
}

func (c caller) await(path, text string) {
	require.Eventually(c.t, func() bool {
		return strings.Contains(string(c.call(http.MethodGet, path, "", "")), text)
	}, patience, 50*time.Millisecond, "%s never had %s", path, text)
}
