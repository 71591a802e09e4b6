package bench

import (
	"bufio"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/admission"
	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/monitor"
	"github.com/headroom-oracle/headroom/oracle/internal/rest"
	"github.com/headroom-oracle/headroom/oracle/internal/rpc"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
	"github.com/headroom-oracle/headroom/oracle/internal/store"
)

// With these variables set, the test binary is the oracle.
const (
	clustersVariable = "BENCH_CLUSTERS"
	storeVariable    = "BENCH_STORE"
)

func TestMain(m *testing.M) {
	if clusters, err := strconv.Atoi(os.Getenv(clustersVariable)); err == nil {
		panic(serve(context.Background(), clusters, os.Getenv(storeVariable)))
	}
	m.Run()
}

// serve prints its two addresses once it is ready.
func serve(ctx context.Context, clusters int, storePath string) error {
	admission.KeepThreadsSpare()
	now, quiet := time.Now(), slog.New(slog.DiscardHandler)
	db, err := store.Open(ctx, storePath, now.Add(-time.Hour))
	if err != nil {
		return err
	}
	site := newSite(clusters, now)
	svc, err := service.Start(ctx, service.Options{
		Config: site.config, Store: db, Now: time.Now, Meter: noop.Meter{}, Log: quiet,
		Notify: func(history.Event) {}, RefreshHost: func(string) {}, Rebootstrap: func() {},
	})
	if err != nil {
		return err
	}
	svc.ObserveOmni(site.omni)
	site.host.Began = time.Now()
	svc.ObserveHost("nas", site.host)
	go (&monitor.Monitor{Oracle: svc, History: svc.History(), Now: time.Now, Log: quiet}).Run(ctx)

	auth := access.NewAuthenticator(nil, 0)
	overREST := httptest.NewServer(rest.NewHandler(svc, rest.Options{Auth: auth, Log: quiet}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(overREST.URL, listener.Addr())
	return rpc.NewServer(svc, rpc.Options{Auth: auth, Log: quiet}).Serve(listener)
}

// oracle is a running process.
type oracle struct {
	b                *testing.B
	clusters         int
	url, grpcAddress string
}

func startOracle(b *testing.B, clusters int) oracle {
	self, err := os.Executable()
	require.NoError(b, err)
	process := exec.CommandContext(b.Context(), self)
	process.Env = append(os.Environ(), fmt.Sprint(clustersVariable, "=", clusters), storeVariable+"="+filepath.Join(b.TempDir(), "headroom.db"))
	process.Stderr = os.Stderr
	output, err := process.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, process.Start())
	b.Cleanup(func() { _ = process.Wait() }) // It has been killed, since its context has ended.
	o := oracle{b: b, clusters: clusters}
	_, err = fmt.Fscanln(bufio.NewReader(output), &o.url, &o.grpcAddress)
	require.NoError(b, err)
	return o
}
