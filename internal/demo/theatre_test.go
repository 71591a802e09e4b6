package demo

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/client"
	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/sim"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/oracle"
)

// patience only bounds a test that fails.
const patience = 3 * time.Minute

// theatre begins a scene only when the one before has ended, so that a slow machine misses none.
type theatre struct {
	t          *testing.T
	demo       *Demo
	configFile string

	stage      Stage
	stopOracle func()
	// elapsed is the time of the current scene, from StartsAt.
	elapsed time.Duration
	said    strings.Builder
}

func newTheatre(t *testing.T) *theatre {
	d, err := Start(t.Context())
	require.NoError(t, err)
	t.Cleanup(d.Close)
	file, err := d.WriteOracleConfig(t.TempDir(), sim.OracleConfig{HostExtra: HostPolicy, Extra: Policy})
	require.NoError(t, err)
	th := &theatre{t: t, demo: d, configFile: file, stopOracle: func() {}}
	th.stage = Stage{
		Hour:    time.Hour,
		Elapsed: func() time.Duration { return th.elapsed },
		Say:     func(line string) { th.said.WriteString(line + "\n") },
	}
	t.Cleanup(func() { th.stopOracle() })
	return th
}

// setClock restarts the oracle at a time of day. Its clock runs in real time, so those terms stay in force.
func (th *theatre) setClock(timeOfDay string) {
	t := th.t
	th.stopOracle()
	th.stopOracle = func() {}
	firstDay := time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)
	ctx, stop := context.WithCancel(t.Context())
	t.Cleanup(stop)
	server, err := oracle.Start(ctx, oracle.Options{
		ConfigFile: th.configFile, Getenv: func(string) string { return "" }, Log: slog.New(slog.DiscardHandler),
		Calendar: oracle.Calendar{At: time.Now(), Shows: firstDay.Add(StartsAt + sinceStart(timeOfDay)), Speed: 1},
	})
	require.NoError(t, err)
	scaler, err := client.New(client.Config{Address: server.GRPCAddr()})
	require.NoError(t, err)
	th.stopOracle = func() {
		scaler.Close()
		stop()
		assert.NoError(t, server.Wait())
	}
	require.NoError(t, server.AwaitReady(ctx, patience))
	th.stage.Scaler = scaler
	th.stage.Admin, err = restv1.NewClient("http://" + server.RESTAddr())
	require.NoError(t, err)
}

// play plays the next scene of a time of day, until the host has some machines and the demo has said what matches a pattern.
func (th *theatre) play(timeOfDay, machines, pattern string) (said string) {
	t := th.t
	t.Helper()
	th.said.Reset()
	th.elapsed += (sinceStart(timeOfDay) - th.elapsed + fullDay) % fullDay
	wanted, deadline := regexp.MustCompile("(?s)"+timeOfDay+".*"+pattern), time.Now().Add(patience)
	for !wanted.MatchString(said) || th.machines() != machines {
		require.True(t, time.Now().Before(deadline), "wanted %q and %q, but got %q and:\n%s", machines, pattern, th.machines(), said)
		time.Sleep(tick / 4)
		th.demo.step(t.Context(), th.stage)
		said = th.said.String()
		require.NotContains(t, said, "did not work")
	}
	// The last VM may have started since the last step.
	th.demo.owner.nas.TouchAll()
	return said
}

// machines counts the workers that run on the simulated host.
func (th *theatre) machines() string {
	count := func(name string) (running int) {
		for _, vm := range th.demo.owner.nas.VMs() {
			if vm.State == nassim.Running && strings.Contains(vm.Name, name) {
				running++
			}
		}
		return running
	}
	return fmt.Sprintf("batch %d, dev %d", count("batch_etl"), count("dev_medium"))
}

// awaitAppsMeasured waits until a restarted oracle knows how much of the memory in use is the apps'.
func (th *theatre) awaitAppsMeasured() {
	require.EventuallyWithT(th.t, func(c *assert.CollectT) {
		reply, err := th.stage.Scaler.GetCapacity(th.t.Context(), &headroomv1.GetCapacityRequest{})
		require.NoError(c, err)
		assert.Greater(c, reply.GetCapacity().GetHosts()[0].GetMemory().GetSystemExcess(), int64(appGrowthGiB*nassim.GiB))
	}, patience, tick)
}

// awaitGPU waits until a cluster's set has the GPU server as its node.
func (th *theatre) awaitGPU(c *cluster) {
	workers := c.workersOf("gpu")
	require.Len(th.t, workers, 1)
	ctx, stop := context.WithTimeout(th.t.Context(), patience)
	defer stop()
	_, err := th.demo.Omni.AwaitNodes(ctx, workers[0].set, 1)
	require.NoError(th.t, err)
}
