package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/client"
	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/testpg"
	"github.com/headroom-oracle/headroom/test/harness"
)

var kills = flag.Int("kills", 10, "how often to kill the oracle")

func TestGrantsAreLinearizableThroughKills(t *testing.T) {
	t.Parallel()
	oracle := harness.StartOracle(t, harness.StartNAS(t, nassim.Config{}), "")
	traffic, random := startTraffic(t, oracle.GRPC), rand.New(rand.NewPCG(1, 1))
	for range *kills {
		traffic.awaitGrants(5 + random.IntN(20))
		oracle.Restart()
	}
	traffic.awaitGrants(10)
	t.Log(*kills, "kills")
	traffic.judge()
}

func TestAStandbyTakesOver(t *testing.T) {
	t.Parallel()
	postgres, nas := testpg.Start(t), harness.StartNAS(t, nassim.Config{})
	leader := harness.StartOracle(t, nas, "store: "+postgres.URL)
	leader.Await("/readyz", http.StatusOK)
	standby := harness.StartOracle(t, nas, "store: "+postgres.URL)
	standby.Await("/healthz", http.StatusOK)
	_, refusal := standby.Get("/capacity")
	assert.Contains(t, refusal, `"code":"standby"`)
	output, err := exec.Command(harness.Build(t, "headroom"), "capacity", "small", "--server", standby.URL+","+leader.URL).CombinedOutput()
	require.NoError(t, err, "%s", output)
	traffic := startTraffic(t, standby.GRPC+","+leader.GRPC)

	handOver := func(how string, fault, repair func()) {
		traffic.awaitGrants(20)
		began := time.Now()
		fault()
		standby.Await("/readyz", http.StatusOK)
		ready := time.Since(began)
		traffic.awaitGrants(6)
		t.Logf("%s: the standby was ready after %.1fs, and clients had followed after %.1fs", how, ready.Seconds(), time.Since(began).Seconds())
		repair()
		leader.Await("/readyz", http.StatusServiceUnavailable)
		leader, standby = standby, leader
	}
	handOver("killed", leader.Kill, leader.Restart)
	handOver("paused", func() { leader.Signal(syscall.SIGSTOP) }, func() {
		// This request waits in the paused leader's socket.
		status := make(chan int)
		go func() {
			reply, err := http.Post(leader.URL+"/v1/reservations", "", strings.NewReader(`{"class": "small", "count": 1}`))
			if err != nil {
				status <- http.StatusServiceUnavailable
				return
			}
			_ = reply.Body.Close()
			status <- reply.StatusCode
		}()
		time.Sleep(100 * time.Millisecond)
		leader.Signal(syscall.SIGCONT)
		assert.Equal(t, http.StatusServiceUnavailable, <-status)
	})
	handOver("stopped", func() { assert.Zero(t, leader.Terminate()) }, leader.Restart)

	postgres.Restart()
	traffic.awaitGrants(20)
	postgres.Stop()
	leader.Await("/readyz", http.StatusServiceUnavailable)
	postgres.Restart()
	traffic.awaitGrants(20)
	traffic.judge()
}

func TestAFullDiskAndADamagedStoreGrantNothing(t *testing.T) {
	t.Parallel()
	nas, store := harness.StartNAS(t, nassim.Config{Memory: 4 * nassim.TiB, Cores: 512, Pools: []nassim.Pool{{Name: "tank", Size: 99 * nassim.TiB}}}), filepath.Join(t.TempDir(), "store.db")
	// No file may grow past 200 KiB.
	starved := harness.StartOracle(t, nas, "store: "+store, "/bin/sh", "-c", `ulimit -f 400; exec "$@"`, "sh")
	starved.Await("/readyz", http.StatusOK)
	oracle, err := client.New(client.Config{Address: starved.GRPC})
	require.NoError(t, err)
	defer oracle.Close()
	var granted []string
	for err == nil {
		var reply *headroomv1.ReserveResponse
		if reply, err = oracle.Reserve(t.Context(), &headroomv1.ReserveRequest{Class: "small", Count: 1}); err == nil {
			granted = append(granted, reply.GetReservation().GetId())
		}
	}
	require.ErrorContains(t, err, "free space")
	require.NotEmpty(t, granted)
	starved.Await("/capacity", http.StatusOK)
	starved.Kill()

	healed := harness.StartOracle(t, nas, "store: "+store)
	healed.Await("/readyz", http.StatusOK)
	_, held := healed.Get("/v1/reservations")
	assert.Equal(t, len(granted), strings.Count(held, `"held"`))
	for _, id := range granted {
		assert.Contains(t, held, id)
	}
	require.Zero(t, healed.Terminate())

	data, err := os.ReadFile(store)
	require.NoError(t, err)
	copy(data[2*4096:], strings.Repeat("damage", 1000))
	require.NoError(t, os.WriteFile(store, data, 0o600))
	healed.Restart()
	healed.AwaitOutput("is damaged: restore a backup")
}

func TestGrantsStayExactWhileTheNASMisbehaves(t *testing.T) {
	t.Parallel()
	nas := harness.StartNAS(t, nassim.Config{})
	oracle := harness.StartOracle(t, nas, "")
	traffic := startTraffic(t, oracle.GRPC)
	for _, fault := range []nassim.Fault{{Result: []byte(`"nonsense"`)}, {Result: []byte(`null`)}, {Frame: "<html>"}, {Hang: true}} {
		for _, method := range []string{"vm.query", "system.info", "pool.query"} {
			nas.SetFault(method, fault)
			calls := nas.Calls(method)
			oracle.Restart()
			harness.Eventually(t, func(c *assert.CollectT) { assert.Greater(c, nas.Calls(method), calls) })
			_, answer := oracle.Get("/capacity/small")
			assert.Contains(t, answer, `"fits":0`, fmt.Sprintf("%s answers %+v", method, fault))
			nas.ClearFaults()
			nas.DropConnections()
			traffic.awaitGrants(5)
		}
	}
	nas.Down()
	oracle.Restart()
	oracle.Await("/readyz", http.StatusServiceUnavailable)
	nas.Up()
	traffic.awaitGrants(5)
	traffic.judge()
}
