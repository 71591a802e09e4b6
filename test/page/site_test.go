package page

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/client"
	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/sim"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/test/harness"
)

const (
	adminToken  = "admin-0123456789abcdef"
	readerToken = "reader-0123456789abcdef"
	settings    = `timezone: Europe/Berlin
tokens: [{name: ops, tokenFile: admin.token, role: admin}, {name: wall, tokenFile: reader.token, role: reader}]
`
)

// site is the real oracle in Berlin, behind a proxy that serves it in a folder.
// Its first host is nas, with the classes tiny (1 vCPU, 2 GiB) and worker (4 vCPUs, 8 GiB). With 64 GiB, 6 workers fit.
type site struct {
	*sim.World
	t      testing.TB
	nas    *nassim.NAS
	oracle *harness.Process
	admin  *client.Client
	dir    string
	config sim.OracleConfig

	// pageURL is the proxy's.
	pageURL string
	// meddler stands between the proxy and the oracle, if it is set.
	meddler atomic.Pointer[meddler]
	// changes counts the calls that could change something.
	changes atomic.Int64
	workers int
}

type meddler func(w http.ResponseWriter, r *http.Request, oracle http.Handler)

// startSite takes more top-level YAML, and hosts other than one of 64 GiB.
func startSite(t testing.TB, extra string, hosts ...nassim.Config) *site {
	findChromium(t)
	if len(hosts) == 0 {
		hosts = []nassim.Config{{Memory: 64 * nassim.GiB, Cores: 32}}
	}
	var layout sim.Config
	for _, host := range hosts {
		layout.Hosts = append(layout.Hosts, sim.HostConfig{NAS: host})
	}
	world, err := sim.Start(t.Context(), layout)
	require.NoError(t, err)
	t.Cleanup(world.Close)

	s := &site{World: world, t: t, nas: world.Hosts[0].NAS, dir: t.TempDir()}
	s.config = sim.OracleConfig{Listen: harness.FreeAddress(t), GRPCListen: harness.FreeAddress(t)}
	s.addClass("tiny", 0, 1, 2)
	s.addClass("worker", 0, 4, 8)
	harness.WriteFile(t, s.dir, "admin.token", adminToken)
	harness.WriteFile(t, s.dir, "reader.token", readerToken)
	s.startProxy()
	s.oracle = harness.Start(t, nil, harness.Build(t, "headroom"), "serve", "--config", s.configure(extra))
	s.admin, err = client.New(client.Config{Address: s.config.GRPCListen, Token: adminToken})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.admin.Close()) })
	harness.Eventually(t, func(c *assert.CollectT) { harness.Get(c, s.pageURL+"readyz") })
	return s
}

func (s *site) startProxy() {
	oracle := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.config.Listen})
	oracle.ErrorLog = log.New(io.Discard, "", 0)
	proxy := httptest.NewServer(http.StripPrefix("/headroom", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isChange(r) {
			s.changes.Add(1)
		}
		if meddle := s.meddler.Load(); meddle != nil && *meddle != nil {
			(*meddle)(w, r, oracle)
		} else {
			oracle.ServeHTTP(w, r)
		}
	})))
	s.t.Cleanup(proxy.Close)
	s.pageURL = proxy.URL + "/headroom/"
}

func isChange(r *http.Request) bool {
	return r.Method != http.MethodGet && !r.URL.Query().Has("dryRun")
}

func (s *site) meddle(m meddler) { s.meddler.Store(&m) }

// editOverview is for states that take the real oracle many minutes to reach.
func (s *site) editOverview(edit func(overview map[string]any)) {
	s.meddle(func(w http.ResponseWriter, r *http.Request, oracle http.Handler) {
		if r.URL.Path != "/page/overview" {
			oracle.ServeHTTP(w, r)
			return
		}
		r.Header.Del("Accept-Encoding")
		reply := httptest.NewRecorder()
		oracle.ServeHTTP(reply, r)
		var overview map[string]any
		if json.Unmarshal(reply.Body.Bytes(), &overview) == nil {
			edit(overview)
			_ = json.NewEncoder(w).Encode(overview) // Only a page that has left makes this fail.
		}
	})
}

// configure rewrites the oracle's file, and returns its path.
func (s *site) configure(extra string) string {
	s.config.Extra = settings + extra
	path, err := s.WriteOracleConfig(s.dir, s.config)
	require.NoError(s.t, err)
	return path
}

func (s *site) addClass(name string, host, cpus, memoryGiB int) {
	hardware := omnisim.Hardware{CPUs: cpus, MemoryMiB: memoryGiB << 10, DiskGiB: 40}
	require.NoError(s.t, s.Omni.AddClass(omnisim.Class{Name: name, Provider: s.Hosts[host].ProviderID, Hardware: hardware}))
}

// addCluster gives it a tiny control plane, and an adapter that is heard.
func (s *site) addCluster(name string) {
	require.NoError(s.t, s.Omni.AddCluster(name))
	require.NoError(s.t, s.Omni.AddSet(omnisim.Set{Cluster: name, Class: "tiny", Count: 1, ControlPlane: true}))
	_, err := s.Omni.AwaitNodes(s.t.Context(), omni.ControlPlanesResourceID(name), 1)
	require.NoError(s.t, err)
	s.reportAdapter(name, &headroomv1.AdapterReport{Kind: "karpenter"})
}

func (s *site) reportAdapter(cluster string, report *headroomv1.AdapterReport) {
	_, err := s.admin.ReportAdapter(s.t.Context(), &headroomv1.ReportAdapterRequest{Cluster: cluster, Report: report})
	require.NoError(s.t, err)
}

// addWorkers adds running machines as an adapter does, and returns their sets.
func (s *site) addWorkers(cluster string, count int) (sets []string) {
	for range count {
		s.workers++
		set := fmt.Sprintf("%s-worker-%d", cluster, s.workers)
		require.NoError(s.t, s.Omni.AddSet(omnisim.Set{ID: set, Cluster: cluster, Class: "worker", Count: 1}))
		s.editSet(set, func(m *resource.Metadata) {
			m.Labels().Set(omniconn.LabelOwner, "test")
			m.Labels().Set(omni.LabelManagedByMachineSetNodeController, "")
		})
		_, err := s.Omni.AwaitNodes(s.t.Context(), set, 1)
		require.NoError(s.t, err)
		sets = append(sets, set)
	}
	return sets
}

// keep says, as an adapter does, that a machine cannot go.
func (s *site) keep(set, why string) {
	s.editSet(set, func(m *resource.Metadata) { m.Annotations().Set(omniconn.AnnotationKeep, why) })
}

func (s *site) editSet(set string, edit func(*resource.Metadata)) {
	_, err := s.Omni.State().UpdateWithConflicts(s.t.Context(), omni.NewMachineSet(set).Metadata(), func(r resource.Resource) error {
		edit(r.Metadata())
		return nil
	})
	require.NoError(s.t, err)
}

func (s *site) reportDemand(cluster string, demand *headroomv1.Demand) {
	_, err := s.admin.SetDemand(s.t.Context(), &headroomv1.SetDemandRequest{Cluster: cluster, Demand: demand})
	require.NoError(s.t, err)
}

// cli runs the command line as an admin, and returns its output with single spaces.
func (s *site) cli(args ...string) string {
	command := exec.Command(harness.Build(s.t, "headroom"), append(args, "--server", "http://"+s.config.Listen)...)
	command.Env = []string{"HEADROOM_TOKEN=" + adminToken}
	output, err := command.CombinedOutput()
	require.NoError(s.t, err, "%s", output)
	return string(bytes.Join(bytes.Fields(output), []byte(" ")))
}

// listed counts the claims, freezes or live reservations.
func (s *site) listed(what string) int {
	args := []string{what, "-o", "json"}
	if what == "reservations" {
		args = append(args, "--state", "held")
	}
	return strings.Count(s.cli(args...), `"id":`)
}

// open goes to an address of the page, such as "#cluster=dev", and signs in.
func (s *site) open(token, address string) browser {
	b := startBrowser(s.t, s.pageURL)
	b.do(chromedp.Navigate(s.pageURL + address))
	b.await("main", "needs a token")
	b.press(token + "\r")
	b.await("main", "What needs me?")
	return b
}
