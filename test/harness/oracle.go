package harness

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
)

// Oracle is the real program without Omni. Its one class, small, has 2 vCPUs, 4 GiB and 40 GiB.
type Oracle struct {
	*Process
	URL, GRPC, Dir string
}

// StartNAS lets an oracle log in as often as it is restarted.
func StartNAS(t testing.TB, config nassim.Config) *nassim.NAS {
	t.Helper()
	config.LoginWindow = time.Millisecond
	nas, err := nassim.Start(config)
	require.NoError(t, err)
	t.Cleanup(nas.Close)
	return nas
}

// StartOracle does not wait for it. extra is more top-level YAML, and wrapper a command that runs it.
func StartOracle(t testing.TB, nas *nassim.NAS, extra string, wrapper ...string) *Oracle {
	t.Helper()
	address := FreeAddress(t)
	o := &Oracle{URL: "http://" + address, GRPC: FreeAddress(t), Dir: t.TempDir()}
	WriteFile(t, o.Dir, "nas.key", nas.APIKey())
	WriteFile(t, o.Dir, "classes.yaml", "metadata: {type: MachineClasses.omni.sidero.dev, id: small}\n"+
		"spec: {autoprovision: {providerid: truenas, providerdata: '{cpus: 2, memory: 4096, disk_size: 40, pool: tank}'}}")
	file := WriteFile(t, o.Dir, "headroom.yaml", fmt.Sprintf("listen: %s\ngrpcListen: %s\nclassFiles: [classes.yaml]\n"+
		"hosts: [{truenas: {url: %q, apiKeyFile: nas.key, fingerprint: %q}}]\n%s", address, o.GRPC, nas.URL(), nas.Fingerprint(), extra))
	o.Process = Start(t, nil, append(wrapper, Build(t, "headroom"), "serve", "--config", file)...)
	return o
}

// Get returns the status and body of a route, or 0 if there is no answer.
func (o *Oracle) Get(path string) (int, string) {
	reply, err := (&http.Client{Timeout: 5 * time.Second}).Get(o.URL + path)
	if err != nil {
		return 0, err.Error()
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	return reply.StatusCode, string(body)
}

// Await waits for a route to answer with a status.
func (o *Oracle) Await(path string, status int) {
	o.t.Helper()
	require.Eventually(o.t, func() bool { got, _ := o.Get(path); return got == status }, Patience, 5*time.Millisecond, "%s never gave %d", path, status)
}

// AnonymousMiB is the program's resident memory that no file backs. It needs Linux.
func (p *Process) AnonymousMiB() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	if err != nil {
		p.t.Skip("SKIPPED, NOT PASSED: memory is measured through /proc")
	}
	kib, err := strconv.ParseFloat(string(regexp.MustCompile(`RssAnon:\s+(\d+)`).FindSubmatch(status)[1]), 64)
	require.NoError(p.t, err)
	return kib / 1024
}
