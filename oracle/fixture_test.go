package oracle

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
)

const (
	patience = time.Minute
	tick     = 10 * time.Millisecond
)

var admin = access.Caller{Role: access.RoleAdmin}

// tester is what testing.T and rapid.T share.
type tester interface {
	require.TestingT
	Helper()
	Cleanup(func())
	Context() context.Context
}

func startOracle(t tester, file string) *Server {
	t.Helper()
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	server, err := Start(ctx, Options{ConfigFile: file, Getenv: func(string) string { return "" }, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		stop()
	}
	require.NoError(t, err)
	t.Cleanup(func() {
		stop()
		assert.NoError(t, server.Wait())
	})
	require.NoError(t, server.AwaitReady(ctx, patience))
	return server
}

// watchNAS runs an oracle without Omni. classes maps names to provider data.
func watchNAS(t tester, nas *nassim.NAS, policy string, classes map[string]string) *Server {
	t.Helper()
	host := fmt.Sprintf("truenas: {url: %q, apiKeyFile: nas.key, fingerprint: %q, pollInterval: 50s}, %s", nas.URL(), nas.Fingerprint(), policy)
	return watchHost(t, "truenas", host, classes, map[string]string{"nas.key": nas.APIKey()})
}

// watchHost is watchNAS for any host. host has the keys of its entry, and files those that it names.
func watchHost(t tester, provider, host string, classes, files map[string]string) *Server {
	t.Helper()
	dir, err := os.MkdirTemp("", "headroom-test-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	for name, data := range classes {
		files["classes.yaml"] += fmt.Sprintf("---\nmetadata: {namespace: default, type: MachineClasses.omni.sidero.dev, id: %s}\n"+
			"spec: {autoprovision: {providerid: %s, providerdata: %q}}\n", name, provider, data)
	}
	files["headroom.yaml"] = fmt.Sprintf("listen: 127.0.0.1:0\ngrpcListen: 127.0.0.1:0\nclassFiles: [classes.yaml]\nhosts: [{providerID: %s, %s}]", provider, host)
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return startOracle(t, filepath.Join(dir, "headroom.yaml"))
}

func startNAS(t tester, config nassim.Config) *nassim.NAS {
	t.Helper()
	nas, err := nassim.Start(config)
	require.NoError(t, err)
	t.Cleanup(nas.Close)
	return nas
}

// startWorld has the cluster batch, and on each host a 4 GiB class named after it, of which 12 fit.
func startWorld(t *testing.T, config sim.Config) *sim.World {
	t.Helper()
	world, err := sim.Start(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(world.Close)
	require.NoError(t, world.Omni.AddCluster("batch"))
	for _, host := range world.Hosts {
		require.NoError(t, world.Omni.AddClass(omnisim.Class{
			Name: host.Name, Provider: host.ProviderID, Hardware: omnisim.Hardware{CPUs: 2, MemoryMiB: 4096, DiskGiB: 40},
		}))
	}
	return world
}

func watchWorld(t *testing.T, world *sim.World, config sim.OracleConfig) *Server {
	t.Helper()
	file, err := world.WriteOracleConfig(t.TempDir(), config)
	require.NoError(t, err)
	return startOracle(t, file)
}

func (s *Server) fit(t tester, class string) model.Fit {
	t.Helper()
	fit, err := s.service.Class(class, "")
	require.NoError(t, err)
	return fit
}

func (s *Server) reserve(t tester, request model.Request) model.Reservation {
	t.Helper()
	r, err := s.service.Reserve(t.Context(), admin, request, service.ReserveOptions{})
	require.NoError(t, err)
	return r
}

func (s *Server) awaitFits(t tester, class string, want int) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		fit, err := s.service.Class(class, "")
		require.NoError(c, err)
		assert.Equal(c, want, fit.Fits, fit.Reason)
	}, patience, tick)
}
