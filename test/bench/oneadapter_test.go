package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/test/harness"
)

// BenchmarkOneAdapterAtRest measures the adapter for all clusters, after each has grown with its defaults.
// It keeps the highest of the samples, since the heap grows and shrinks between two collections.
func BenchmarkOneAdapterAtRest(b *testing.B) {
	const (
		clusters, pods = 2, 100
		samples        = 60
		budgetMiB      = 100
	)
	site := harness.StartSite(b, 256)
	var kubes []*harness.Kube
	for i := range clusters {
		name := fmt.Sprint("cluster", i)
		kubes = append(kubes, site.StartKube(name))
		site.AddSet(omnisim.Set{ID: name + "-workers", Cluster: name, Class: "worker"})
		require.NoError(b, site.Omni.AnnotateCluster(name, "headroom.dev/autoscale", "true"))
	}
	listen := harness.FreeAddress(b)
	file := site.AdapterFile("karpenter.yaml", fmt.Sprintf("clusters: annotated\nlisten: %q\ntimeouts: {}", listen))
	adapter := harness.Start(b, nil, harness.Build(b, "headroom-karpenter"), "--config", file)
	for _, kube := range kubes {
		kube.Run(harness.Workload{Name: "web", Replicas: pods, CPU: "100m", Memory: "256Mi"})
	}
	for _, kube := range kubes {
		kube.AwaitRunning("web", pods)
	}

	supervisor, children := harness.PID(adapter.PID()), adapter.Children()
	require.Len(b, children, clusters)
	var ofChild, ofSupervisor, inAll float64
	for range samples {
		time.Sleep(time.Second)
		ofSupervisor = max(ofSupervisor, supervisor.MiB(b, "Anonymous"))
		// Pss counts the pages of the program's file once, though every process maps them.
		sum := supervisor.MiB(b, "Pss")
		for _, child := range children {
			ofChild = max(ofChild, child.MiB(b, "Anonymous"))
			sum += child.MiB(b, "Pss")
		}
		inAll = max(inAll, sum)
	}
	require.Equal(b, clusters, strings.Count(harness.Get(b, "http://"+listen+"/healthz"), " serving "))

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ofChild, "cluster-anon-MiB")
	b.ReportMetric(ofSupervisor, "supervisor-anon-MiB")
	b.ReportMetric(inAll/clusters, "all-MiB/cluster")
	require.LessOrEqual(b, inAll/clusters, float64(budgetMiB))
}
