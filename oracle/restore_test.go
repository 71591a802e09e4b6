package oracle

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim"
	"github.com/headroom-oracle/headroom/internal/testpg"
)

// restoreSettle is long enough for a test that asks in a loop to see the wait.
const restoreSettle = 3 * time.Second

// call goes through the listener, which outlasts a term. The status is 0 while the oracle is between two.
func (s *Server) call(method, path, body string) (status int, reply string) {
	request, err := http.NewRequest(method, "http://"+s.RESTAddr()+path, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func (s *Server) holdOne(note string) (status int) {
	status, _ = s.call(http.MethodPost, "/v1/reservations", `{"class": "nas", "count": 1, "note": "`+note+`"}`)
	return status
}

// awaitCautiousLeader returns the oracle that waits for Omni as on a new store, once that wait is over.
func awaitCautiousLeader(t *testing.T, servers ...*Server) (leader *Server) {
	t.Helper()
	require.Eventually(t, func() bool {
		for _, server := range servers {
			if _, reply := server.call(http.MethodGet, "/v1/capacity", ""); strings.Contains(reply, "omni.settle") {
				leader = server
			}
		}
		return leader != nil
	}, patience, 5*tick)
	require.Eventually(t, func() bool { return leader.holdOne("new") == http.StatusCreated }, patience, 5*tick)
	return leader
}

func TestADumpLoadedUnderTwoOraclesLeavesOneCautiousLeader(t *testing.T) {
	t.Parallel()
	postgres, world := testpg.Start(t), startWorld(t, sim.Config{})
	config := sim.OracleConfig{Store: postgres.URL, Settle: restoreSettle}
	first := watchWorld(t, world, config)
	file, err := world.WriteOracleConfig(t.TempDir(), config)
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	second, err := Start(ctx, Options{ConfigFile: file, Getenv: func(string) string { return "" }, Log: slog.New(slog.DiscardHandler)})
	defer stop()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, second.Wait()) })

	require.Equal(t, http.StatusCreated, first.holdOne("kept"))
	dump := postgres.Dump("--clean")
	require.Equal(t, http.StatusCreated, first.holdOne("forgotten"))
	postgres.Load("BEGIN;\n" + dump + "COMMIT;\n")

	leader := awaitCautiousLeader(t, first, second)
	_, held := leader.call(http.MethodGet, "/v1/reservations", "")
	assert.Contains(t, held, "kept")
	assert.NotContains(t, held, "forgotten")
	assert.ElementsMatch(t, []int{http.StatusCreated, http.StatusServiceUnavailable}, []int{first.holdOne("a"), second.holdOne("b")})
}

func TestAnIdleOracleSavesTheGrantsOfADeletedLog(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "headroom.db")
	server := watchWorld(t, startWorld(t, sim.Config{}), sim.OracleConfig{Store: path, Settle: restoreSettle})
	require.Equal(t, http.StatusCreated, server.holdOne("kept"))
	require.NoError(t, os.Remove(path+"-wal"))

	_, held := awaitCautiousLeader(t, server).call(http.MethodGet, "/v1/reservations", "")
	assert.Contains(t, held, "kept")
}
