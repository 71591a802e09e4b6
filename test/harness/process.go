// Package harness runs Headroom's programs against real Kubernetes components and the simulators.
package harness

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

// Patience bounds every wait. It is no measure of speed.
const Patience = 4 * time.Minute

// Eventually waits until check finds nothing wrong.
func Eventually(t testing.TB, check func(c *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, Patience, 100*time.Millisecond)
}

// Need finds a program on PATH, or skips the test.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		t.Skipf("SKIPPED, NOT PASSED: %s is not on PATH; `make test` installs what it can", program)
	}
	return path
}

// RealAutoscaler is the path of a Cluster Autoscaler, or skips the test.
func RealAutoscaler(t testing.TB) string {
	t.Helper()
	path := os.Getenv("CLUSTER_AUTOSCALER_BIN")
	if path == "" {
		t.Skip("SKIPPED, NOT PASSED: the real Cluster Autoscaler was not run; name its binary in CLUSTER_AUTOSCALER_BIN")
	}
	return path
}

// Root is the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

var (
	builds   sync.Map
	building sync.Mutex
)

// Build compiles one of Headroom's programs into bin/, once for each run of the tests.
func Build(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "bin", "test", name)
	building.Lock()
	defer building.Unlock()
	if _, built := builds.Load(name); !built {
		module := map[string]string{"headroom-cluster-autoscaler": "adapters/clusterautoscaler", "headroom-karpenter": "adapters/karpenter"}[name]
		build := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./cmd/"+name)
		build.Dir = filepath.Join(Root(), module)
		output, err := build.CombinedOutput()
		require.NoError(t, err, "%s", output)
		builds.Store(name, true)
	}
	return path
}

// FreeAddress returns a loopback address that a program can take, and take again after a restart.
// It lies below the ports that the kernel hands to clients, which could take it in between.
func FreeAddress(t testing.TB) string {
	t.Helper()
	for range 1000 {
		address := fmt.Sprint("127.0.0.1:", 10000+(os.Getpid()%20*1000+int(lastPort.Add(1)))%20000)
		if listener, err := net.Listen("tcp", address); err == nil {
			require.NoError(t, listener.Close())
			return address
		}
	}
	require.FailNow(t, "there is no free port")
	return ""
}

var lastPort atomic.Int64

// Port is the port of an address.
func Port(address string) string { return address[strings.LastIndex(address, ":")+1:] }

// WriteFile returns the file's path.
func WriteFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// ReadFile returns a file's text.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// TrustOmni returns the variable that makes a program trust the simulated Omni's Kubernetes proxy.
func TrustOmni(t testing.TB) string {
	t.Helper()
	ca, err := omnisim.ProxyCA()
	require.NoError(t, err)
	return "SSL_CERT_FILE=" + WriteFile(t, t.TempDir(), "ca.pem", string(ca))
}

// Process is a program that can be killed and started again. It ends with the test.
type Process struct {
	t    testing.TB
	argv []string
	env  []string

	life sync.Mutex
	cmd  *exec.Cmd

	mu     sync.Mutex
	output bytes.Buffer
}

// Start runs a program with only the given variables, and prints the end of its output if the test fails.
// SSL_CERT_FILE makes it trust the simulated Omni's Kubernetes proxy, as it would a public certificate.
func Start(t testing.TB, env []string, argv ...string) *Process {
	t.Helper()
	p := &Process{t: t, argv: argv, env: append([]string{"HOME=" + t.TempDir(), TrustOmni(t)}, env...)}
	t.Cleanup(func() {
		p.Kill()
		output := p.Output()
		// With GOFLAGS=-race, Build's programs report their races here.
		if _, report, raced := strings.Cut(output, "WARNING: DATA RACE"); raced {
			t.Errorf("%s has a data race:%.6000s", filepath.Base(argv[0]), report)
		}
		if t.Failed() {
			t.Logf("the end of the output of %s:\n%s", filepath.Base(argv[0]), output[max(len(output)-6000, 0):])
		}
	})
	p.Restart()
	return p
}

// Restart kills the program if it runs, and starts it.
func (p *Process) Restart() {
	p.Kill()
	p.life.Lock()
	defer p.life.Unlock()
	cmd := exec.Command(p.argv[0], p.argv[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = p.env, p, p
	if assert.NoError(p.t, cmd.Start()) {
		p.cmd = cmd
	}
}

// Kill is kill -9, and returns when the program is gone.
func (p *Process) Kill() { p.stop(syscall.SIGKILL) }

// Terminate asks the program to stop, and returns its exit code.
func (p *Process) Terminate() int { return p.stop(syscall.SIGTERM) }

func (p *Process) stop(signal os.Signal) int {
	p.life.Lock()
	defer p.life.Unlock()
	cmd := p.cmd
	if p.cmd = nil; cmd == nil {
		return -1
	}
	_ = cmd.Process.Signal(signal)
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode()
}

// Signal sends a signal that does not end the program.
func (p *Process) Signal(signal syscall.Signal) { assert.NoError(p.t, syscall.Kill(p.PID(), signal)) }

// PID is that of the running program.
func (p *Process) PID() int {
	p.life.Lock()
	defer p.life.Unlock()
	return p.cmd.Process.Pid
}

func (p *Process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

// Output is all that every run has printed.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// AwaitOutput waits until the program has printed text.
func (p *Process) AwaitOutput(text string) {
	p.t.Helper()
	Eventually(p.t, func(c *assert.CollectT) {
		assert.True(c, strings.Contains(p.Output(), text), "no %q in the output", text)
	})
}
