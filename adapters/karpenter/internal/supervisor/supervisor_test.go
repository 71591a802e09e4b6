package supervisor

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cosi-project/runtime/pkg/state"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/footprint"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/link"
	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

// TestMain lets the test binary be a child. The name of its cluster says how it behaves.
func TestMain(m *testing.M) {
	cluster := os.Getenv("CHILD_FOR")

	switch cluster {
	case "":
		m.Run()
	case "crashes":
		panic("no luck")
	case "hangs":
		time.Sleep(time.Hour)
	default:
		reports := json.NewEncoder(os.NewFile(link.ReportsFile, "reports"))
		fmt.Println(`{"level":"INFO","time":"then","message":"in Karpenter's words","NodePool":{"name":"default"}}`)
		for orders := json.NewDecoder(os.Stdin); ; {
			var order link.Order
			if orders.Decode(&order) != nil {
				return
			}
			reason := fmt.Sprintf("pid=%d wanted=%t stale=%t", os.Getpid(), order.Wanted, order.Stale)
			_ = reports.Encode(link.Report{Status: link.Status{State: link.Serving, Reason: reason}})
		}
	}
}

type site struct {
	*omnisim.Omni
	t          *testing.T
	supervisor *Supervisor
	writer     footprint.Writer

	mu     sync.Mutex
	logged strings.Builder
}

func newSite(t *testing.T, annotated ...string) *site {
	t.Parallel()
	sim, err := omnisim.Start(omnisim.Config{})
	require.NoError(t, err)
	t.Cleanup(sim.Close)
	dial := adapter.AsOperator(omniconn.Config{Endpoint: sim.Endpoint(), ServiceAccountKey: sim.Key(omnisim.Operator)})
	s := &site{Omni: sim, t: t, writer: footprint.Writer{Dial: dial}}
	s.supervisor = New(Options{Dial: dial, Log: slog.New(slog.NewTextHandler(s, nil)), Command: func(cluster string) *exec.Cmd {
		cmd := exec.Command(os.Args[0])
		cmd.Env = append(os.Environ(), "CHILD_FOR="+cluster)
		return cmd
	}})
	for _, cluster := range annotated {
		s.add(cluster, "true")
	}
	return s
}

func (s *site) run() {
	var running sync.WaitGroup
	running.Go(func() { s.supervisor.Run(s.t.Context()) })
	s.t.Cleanup(running.Wait)
}

func (s *site) add(cluster, value string) {
	require.NoError(s.t, s.AddCluster(cluster))
	s.annotate(cluster, value)
}

func (s *site) annotate(cluster, value string) {
	require.NoError(s.t, s.AnnotateCluster(cluster, omniconn.AnnotationAutoscale, value))
}

func (s *site) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.logged.Write(line)
}

func (s *site) log() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.logged.String()
}

func (s *site) get(path string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	s.supervisor.Routes(http.NotFoundHandler()).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	return reply
}

func (s *site) await(check func(c *assert.CollectT)) {
	s.t.Helper()
	require.EventuallyWithT(s.t, check, 2*time.Minute, 20*time.Millisecond)
}

// awaitPage returns the page once it matches.
func (s *site) awaitPage(pattern string) (page string) {
	s.t.Helper()
	s.await(func(c *assert.CollectT) {
		page = s.get("/healthz").Body.String()
		assert.Regexp(c, pattern, page)
	})
	return page
}

func TestClustersComeAndGo(t *testing.T) {
	s := newSite(t)
	s.run()
	s.awaitPage("No cluster is served")
	s.add("dev", " Yes ")
	s.awaitPage(`dev +serving +0`)
	s.await(func(c *assert.CollectT) {
		assert.Contains(c, s.log(), `level=INFO msg="in Karpenter's words" cluster=dev NodePool=`)
	})
	s.annotate("dev", "maybe")
	s.awaitPage(`dev +refused .*has the value "maybe": write "true" or "false"`)
	s.annotate("dev", "false")
	s.awaitPage("No cluster is served")
}

func TestAMarkedClusterIsToldThatItsAnnotationHasGone(t *testing.T) {
	s := newSite(t)
	s.add("dev", "")
	require.NoError(t, s.writer.Mark(t.Context(), "dev"))
	require.NoError(t, s.writer.Mark(t.Context(), "dev"))
	s.run()
	s.awaitPage(`dev .*wanted=false`)
	s.annotate("dev", "true")
	s.awaitPage(`dev +serving +0 .*wanted=true`)
	s.annotate("dev", "")
	s.awaitPage(`dev +serving +0 .*wanted=false`)
	require.NoError(t, s.writer.Unmark(t.Context(), "dev"))
	s.awaitPage("No cluster is served")
}

func TestAGapInTheViewOfOmniStopsNothing(t *testing.T) {
	s := newSite(t, "dev")
	s.Down()
	s.run()
	s.awaitPage("Omni cannot be read: .*unreachable")
	assert.Equal(t, http.StatusServiceUnavailable, s.get("/readyz").Code)
	require.NoError(t, s.Up())
	before := s.awaitPage(`dev .*stale=false`)

	s.Down()
	s.awaitPage(`(?s)Omni cannot be read.*dev .*stale=true`)
	assert.Equal(t, http.StatusOK, s.get("/readyz").Code)
	require.NoError(t, s.Up())
	assert.Equal(t, before, s.awaitPage(`^CLUSTER.*\ndev .*stale=false`), "it is the same process")
}

func TestBrokenChildrenDelayNoOther(t *testing.T) {
	s := newSite(t, "crashes", "hangs")
	s.supervisor.patience.silence = time.Hour
	s.run()
	s.awaitPage(`crashes +failed +[2-9] .*exit status 2: panic: no luck`)
	s.add("dev", "true")
	s.awaitPage(`dev +serving`)
	assert.Equal(t, 1, strings.Count(s.log(), "cluster=crashes state=failed"), "the same failure is logged once")

	require.NoError(t, s.RemoveCluster(t.Context(), "hangs"))
	s.await(func(c *assert.CollectT) { assert.NotContains(c, s.get("/").Body.String(), "hangs") })
}

func TestAChildThatHangsIsStartedAgain(t *testing.T) {
	s := newSite(t, "hangs")
	s.supervisor.patience.silence = 100 * time.Millisecond
	s.run()
	s.awaitPage(`hangs +failed +[1-9] +its process hung`)
}

func TestADeletedClusterLeavesNothingBehind(t *testing.T) {
	s := newSite(t, "dev", "stays")
	require.NoError(t, s.writer.Mark(t.Context(), "dev"))
	for name, labels := range map[string]map[string]string{
		"of-dev":     {omniconn.LabelOwner: footprint.Owner, fleet.LabelClassOf: "dev"},
		"of-another": {omniconn.LabelOwner: footprint.Owner, fleet.LabelClassOf: "stays"},
		"of-a-user":  {fleet.LabelClassOf: "dev"},
	} {
		require.NoError(t, s.AddClass(omnisim.Class{Name: name, MatchLabels: []string{"any"}, Labels: labels}))
	}
	s.run()
	s.awaitPage(`dev +serving`)
	require.NoError(t, s.RemoveCluster(t.Context(), "dev"))

	exists := func(ctx context.Context, class string) bool {
		_, err := s.State().Get(ctx, omni.NewMachineClass(class).Metadata())
		return !state.IsNotFoundError(err)
	}
	s.await(func(c *assert.CollectT) {
		assert.False(c, exists(t.Context(), "of-dev"))
		assert.NotContains(c, s.get("/").Body.String(), "dev")
	})
	assert.True(t, exists(t.Context(), "of-another"))
	assert.True(t, exists(t.Context(), "of-a-user"))
	patches, err := s.State().List(t.Context(), omni.NewConfigPatch("").Metadata())
	require.NoError(t, err)
	assert.Empty(t, patches.Items)
}
