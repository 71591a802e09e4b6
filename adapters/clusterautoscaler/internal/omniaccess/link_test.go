package omniaccess

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

func TestTheRulesAreTheCharts(t *testing.T) {
	for name, embedded := range map[string][]byte{"adapter.yaml": adapterRules, "autoscaler.yaml": autoscalerRules} {
		chart, err := os.ReadFile(filepath.Join("../../../../deploy/charts/headroom-cluster-autoscaler/rules", name))
		require.NoError(t, err)
		assert.Equal(t, string(chart), string(embedded), "run `make generate`")
	}
}

func TestAnObserverWaitsForItsClusterAndOnlyReads(t *testing.T) {
	omni, err := omnisim.Start(omnisim.Config{})
	require.NoError(t, err)
	t.Cleanup(omni.Close)
	kubernetes := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "GET /api/v1/nodes/a", r.Method+" "+r.URL.Path)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}}`)
	}))
	t.Cleanup(kubernetes.Close)
	require.NoError(t, omni.ServeKubernetes("home", &rest.Config{Host: kubernetes.URL}))
	link, err := New(Options{
		Dial:    adapter.AsOperator(omniconn.Config{Endpoint: omni.Endpoint(), ServiceAccountKey: omni.Key(omnisim.Operator), InsecureSkipVerify: true}),
		Cluster: "home", Lifetime: time.Hour, AutoscalerKubeconfig: filepath.Join(t.TempDir(), "kubeconfig"), Observe: true,
		Log: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { link.Run(t.Context()) })

	nodes := link.Client.CoreV1().Nodes()
	_, err = nodes.Get(t.Context(), "a", metav1.GetOptions{})
	require.ErrorContains(t, err, "has no such cluster")

	require.NoError(t, omni.AddCluster("home"))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		node, err := nodes.Get(t.Context(), "a", metav1.GetOptions{})
		require.NoError(c, err)
		assert.Equal(c, "a", node.Name)
	}, time.Minute, 50*time.Millisecond)
	assert.ErrorContains(t, nodes.Delete(t.Context(), "a", metav1.DeleteOptions{}), "nothing is written while observing")
}
