package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
)

const (
	patience = 2 * time.Minute
	tick     = 20 * time.Millisecond
	anyPort  = "127.0.0.1:0"
	// beProgram makes the test binary run main in place of the tests.
	beProgram = "HEADROOM_TEST_BE_PROGRAM"
)

func TestMain(m *testing.M) {
	if os.Getenv(beProgram) != "" {
		main()
	}
	m.Run()
}

// variables is a whole environment.
type variables map[string]string

func (v variables) get(name string) string { return v[name] }

func (v variables) with(name, value string) variables {
	changed := maps.Clone(v)
	changed[name] = value
	return changed
}

type result struct {
	code           int
	stdout, stderr string
}

// run runs a command in this process.
func (v variables) run(t *testing.T, args ...string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	root := newRoot(v.get)
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	code := cli.Run(t.Context(), root, args)
	return result{code, stdout.String(), stderr.String()}
}

// want runs a command that must exit with code.
func (v variables) want(t *testing.T, code int, args ...string) result {
	t.Helper()
	got := v.run(t, args...)
	require.Equal(t, code, got.code, "headroom %q\n%s%s", args, got.stdout, got.stderr)
	return got
}

// answer runs a command that must exit with code, and decodes its JSON.
func answer[T any](t *testing.T, v variables, code int, args ...string) (value T) {
	t.Helper()
	got := v.want(t, code, append(args, "-o", "json")...)
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &value), got.stdout)
	return value
}

func (v variables) waitUntilFresh(t *testing.T) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		got := v.run(t, "capacity")
		assert.Equal(c, cli.ExitOK, got.code, got.stderr)
	}, patience, tick)
}

// process is the program as a child process, which ends with the test.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	mu     sync.Mutex
	text   bytes.Buffer
}

func (v variables) spawn(t *testing.T, args ...string) *process {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	p := &process{cmd: exec.Command(self, args...), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = t.TempDir(), p, p
	p.cmd.Env = []string{beProgram + "=1", "TMPDIR=" + t.TempDir()}
	for name, value := range v {
		p.cmd.Env = append(p.cmd.Env, name+"="+value)
	}
	require.NoError(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = p.cmd.Process.Kill()
		<-p.exited
		if t.Failed() {
			t.Logf("output of headroom %q:\n%s", args, p.output())
		}
	})
	return p
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.text.Write(data)
}

func (p *process) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.text.String()
}

// await waits for output that matches pattern, and returns its last group.
func (p *process) await(t *testing.T, pattern string) string {
	t.Helper()
	wanted, deadline := regexp.MustCompile(pattern), time.After(patience)
	for exited := false; ; {
		if match := wanted.FindStringSubmatch(p.output()); match != nil {
			return match[len(match)-1]
		}
		require.False(t, exited, "exited without printing %s", pattern)
		select {
		case <-p.exited:
			exited = true
		case <-deadline:
			require.FailNow(t, "never printed "+pattern)
		case <-time.After(tick):
		}
	}
}

// client is the environment that points commands at a process running serve.
func (p *process) client(t *testing.T) variables {
	t.Helper()
	return variables{"HEADROOM_SERVER": p.await(t, `rest=(\S+)\s`)}
}

func (p *process) exitCode(t *testing.T) int {
	t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		require.FailNow(t, "the process did not exit")
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) stop(t *testing.T, signal os.Signal) int {
	t.Helper()
	require.NoError(t, p.cmd.Process.Signal(signal))
	return p.exitCode(t)
}

func writeFile(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// startNAS starts a host whose 64 GiB, less the 12 GiB set aside by default and
// a 10 GiB VM, leave room for ten machines of class small.
func startNAS(t *testing.T, vmName string) *nassim.NAS {
	t.Helper()
	nas, err := nassim.Start(nassim.Config{
		Memory: 64 * nassim.GiB,
		VMs:    []nassim.VM{{Name: vmName, VCPUs: 2, Memory: 10 * nassim.GiB, State: nassim.Running}},
	})
	require.NoError(t, err)
	t.Cleanup(nas.Close)
	return nas
}

// writeConfig writes the configuration of an oracle for nas, ending in extra.
func writeConfig(t *testing.T, nas *nassim.NAS, extra string) string {
	t.Helper()
	dir := t.TempDir()
	writeFile(t, dir, "nas.key", nas.APIKey())
	writeFile(t, dir, "nas.pem", string(nas.CAPEM()))
	writeFile(t, dir, "classes.yaml", `
metadata: {namespace: default, type: MachineClasses.omni.sidero.dev, id: small}
spec:
  autoprovision:
    providerid: truenas
    providerdata: "{cpus: 2, memory: 4096, disk_size: 40, pool: tank, network_interface: br0}"
`)
	return writeFile(t, dir, "headroom.yaml", fmt.Sprintf(`
listen: %[1]s
grpcListen: %[1]s
store: headroom.db
classFiles: [classes.yaml]
hosts:
  - name: nas
    providerID: truenas
    defaultPool: tank
    truenas: {url: %[2]q, apiKeyFile: nas.key, caFile: nas.pem}
%[3]s`, anyPort, nas.URL(), extra))
}

// startOracle runs serve until the test ends, and waits for fresh answers.
func startOracle(t *testing.T, config string) (*process, variables) {
	t.Helper()
	server := variables{}.spawn(t, "serve", "--config", config)
	user := server.client(t)
	user.waitUntilFresh(t)
	return server, user
}
