package oracle

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/testcert"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source/truenas/truenastest"
)

func TestTenFitOnTheRecordedHost(t *testing.T) { truenastest.EachHost(t, testTenFit) }

func testTenFit(t *testing.T, path string) {
	server := watchNAS(t, startNAS(t, nassim.Config{Recording: path}),
		"memory: {arcFloor: 8Gi, systemReserve: 4Gi, vmOverhead: 128Mi}, disk: {keepFree: 0%}",
		map[string]string{"small": "{cpus: 2, memory: 4096, disk_size: 40, pool: default}"})

	fit := server.fit(t, "small")
	assert.Equal(t, 10, fit.Fits)
	assert.Equal(t, map[model.Limit]int{"memory": 10, "cpu": 44, "disk": 62}, fit.FitsBy)
	assert.Equal(t, "41.4 GiB is free for guests and each VM needs 4.1 GiB; ZFS keeps 2.4 GiB free", fit.Reason)
}

func TestQueriesAndGrantsNeverCallTrueNAS(t *testing.T) {
	t.Parallel()
	nas := startNAS(t, nassim.Config{})
	server := watchNAS(t, nas, "defaultPool: tank", map[string]string{"small": "{memory: 4096}"})
	reads := func() map[string]int {
		calls := nas.Traffic().Calls
		delete(calls, "core.ping")
		delete(calls, "core.subscribe")
		return calls
	}
	before := reads()
	require.NotZero(t, before["vm.query"])

	for range 100 {
		for _, path := range []string{"/capacity", "/capacity/small", "/v1/machines", "/v1/fit?cpus=1&memory=1Gi", "/readyz"} {
			reply, err := http.Get("http://" + server.RESTAddr() + path)
			require.NoError(t, err)
			_, err = io.Copy(io.Discard, reply.Body)
			require.NoError(t, errors.Join(err, reply.Body.Close()))
			require.Equal(t, http.StatusOK, reply.StatusCode, path)
		}
	}
	server.reserve(t, model.Request{Class: "small", Count: 1})
	assert.Equal(t, before, reads())
}

func TestADeadHostLeavesTheOthersAnswering(t *testing.T) {
	t.Parallel()
	world := startWorld(t, sim.Config{Hosts: make([]sim.HostConfig, 2)})
	server := watchWorld(t, world, sim.OracleConfig{Extra: "maxAge: 3s"})
	server.reserve(t, model.Request{Class: "nas", Count: 2})
	server.awaitFits(t, "nas", 10)
	server.awaitFits(t, "nas2", 12)

	world.Hosts[1].NAS.SetFault(nassim.AnyMethod, nassim.Fault{Hang: true})
	server.awaitFits(t, "nas2", 0)
	fit := server.fit(t, "nas2")
	assert.Equal(t, model.LimitStale, fit.LimitedBy)
	assert.Equal(t, new(12), fit.LastKnownFits)
	server.awaitFits(t, "nas", 10)

	world.Hosts[1].NAS.ClearFaults()
	server.awaitFits(t, "nas2", 12)
}

func TestAReleasedNameIsFreedOnceNoWriteCanLand(t *testing.T) {
	t.Parallel()
	const settle = time.Second
	server := watchWorld(t, startWorld(t, sim.Config{}), sim.OracleConfig{Settle: settle})
	r := server.reserve(t, model.Request{Class: "nas", Cluster: "batch", Names: []string{"batch-a"}})
	r, err := server.service.Release(t.Context(), admin, r.ID)
	require.NoError(t, err)

	server.awaitFits(t, "nas", 12)
	assert.GreaterOrEqual(t, time.Since(r.EndedAt), settle)
}

func TestARenewedCertificateIsServedWithoutARestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	renew := func() *tls.Config {
		ca, err := testcert.NewCA()
		require.NoError(t, err)
		cert, err := ca.Server()
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, "tls.pem"), append(cert.CertPEM, cert.KeyPEM...), 0o600))
		return &tls.Config{RootCAs: ca.Pool(), NextProtos: []string{"h2"}}
	}
	renew()
	server := watchWorld(t, startWorld(t, sim.Config{}), sim.OracleConfig{Extra: fmt.Sprintf("tls: {certFile: %[1]q, keyFile: %[1]q}", filepath.Join(dir, "tls.pem"))})
	trust := renew()
	for _, address := range []string{server.RESTAddr(), server.GRPCAddr()} {
		require.Eventually(t, func() bool {
			conn, err := tls.Dial("tcp", address, trust)
			return err == nil && conn.Close() == nil
		}, patience, 10*tick)
	}
}
