package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/api/client"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/test/harness"
)

// app is a folder that init has written.
type app struct {
	dir, grpcAddress string
	// compose is the text of its compose.yaml.
	compose string
}

// initApp runs init as the owner would on the NAS, but into a directory with an awkward name.
func initApp(t *testing.T, site *harness.Site) app {
	if runtime.GOOS != "linux" {
		t.Skip("SKIPPED, NOT PASSED: the app's programs are for Linux")
	}
	// The apps user must be able to pass through this directory, which t.TempDir does not allow.
	pool, err := os.MkdirTemp("", "pool") //nolint:usetesting // See above.
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(pool)) })
	a := app{dir: filepath.Join(pool, `Jo's "$HOME": #1`), grpcAddress: harness.FreeAddress(t)}
	require.NoError(t, os.Mkdir(a.dir, 0o755))
	for _, dir := range []string{pool, a.dir} {
		require.NoError(t, os.Chmod(dir, 0o755))
	}

	harness.Build(t, "headroom-karpenter") // init takes it from beside itself.
	keys := t.TempDir()
	command := exec.Command(harness.Build(t, "headroom"), "init", a.dir, "--nas-dir", a.dir, "--arch", runtime.GOARCH,
		"--truenas", site.NAS.URL(), "--fingerprint", site.NAS.Fingerprint(), "--omni", site.Omni.Endpoint(),
		"--truenas-key-file", harness.WriteFile(t, keys, "truenas.key", site.NAS.APIKey()),
		"--omni-key-file", harness.WriteFile(t, keys, "reader.key", site.Omni.Key(omnisim.Reader)),
		"--omni-operator-key-file", harness.WriteFile(t, keys, "operator.key", site.Omni.Key(omnisim.Operator)),
		"--port", harness.Port(harness.FreeAddress(t)), "--grpc-port", harness.Port(a.grpcAddress), "--adapter-port", harness.Port(harness.FreeAddress(t)))
	command.Env = []string{harness.TrustOmni(t)}
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	t.Logf("init said:\n%s", output)
	a.compose = harness.ReadFile(t, filepath.Join(a.dir, "compose.yaml"))
	return a
}

// up starts a service, and waits until it is healthy.
func (a app) up(t *testing.T, service string) (*harness.Container, *harness.Process) {
	container := harness.NewContainer(t, harness.ParseCompose(t, a.compose)[service])
	_, err := container.CheckHealth()
	require.Error(t, err, "%s is not healthy before it runs", service)
	process := container.Start()
	harness.Eventually(t, func(c *assert.CollectT) {
		output, err := container.CheckHealth()
		assert.NoError(c, err, output)
	})
	return container, process
}

func TestOneBoxComposeFileMeansToDockerWhatItMeansToTheTests(t *testing.T) {
	t.Parallel()
	compose := harness.NeedCompose(t)
	app := initApp(t, harness.StartSiteWithoutOracle(t, 64))
	// TrueNAS, too, checks a copy of the file in another directory.
	command := exec.Command(compose, "-p", "ix-headroom", "-f", harness.WriteFile(t, t.TempDir(), "pasted.yaml", app.compose), "config")
	var warnings strings.Builder
	command.Stderr = &warnings
	understood, err := command.Output()
	require.NoError(t, err, warnings.String())
	assert.Empty(t, warnings.String())

	services := harness.ParseCompose(t, string(understood))
	assert.Equal(t, harness.ParseCompose(t, app.compose), services)
	for name, wanted := range map[string][]string{"oracle": {"bin", "oracle", "data"}, "adapter": {"bin", "adapter"}} {
		var mounted []string
		for _, mount := range services[name].Volumes {
			mounted = append(mounted, strings.TrimPrefix(mount.Source, app.dir+"/"))
			assert.Equal(t, mount.Source != filepath.Join(app.dir, "data"), mount.ReadOnly, mount.Source)
		}
		assert.Equal(t, wanted, mounted, name)
	}
}

func TestOneBoxScalesTwoAnnotatedClusters(t *testing.T) {
	t.Parallel()
	site := harness.StartSiteWithoutOracle(t, 64)
	dev, batch := site.StartKube("dev"), site.StartKube("batch")
	for _, cluster := range []string{"dev", "batch"} {
		require.NoError(t, site.Omni.AddSet(omnisim.Set{Cluster: cluster, Class: "worker"}))
	}
	app := initApp(t, site)
	// This is the only edit, and it only spares the test an hour's wait.
	adapterDir := filepath.Join(app.dir, "adapter")
	harness.WriteFile(t, adapterDir, "karpenter.yaml",
		harness.ReadFile(t, filepath.Join(adapterDir, "karpenter.yaml"))+"timeouts: {kubeconfig: 20s, leftover: 2s}\n")

	// Docker starts them in any order, and this is the harder one.
	_, adapter := app.up(t, "adapter")
	oracle, _ := app.up(t, "oracle")
	site.Connect(client.Config{
		Address: app.grpcAddress, CAFile: filepath.Join(app.dir, "oracle", "cert.pem"),
		Token: harness.ReadFile(t, filepath.Join(app.dir, "oracle", "admin.token")),
	})
	headroom := func(args ...string) (string, error) {
		return oracle.Exec(append([]string{"/usr/local/bin/headroom"}, args...)...)
	}

	t.Log("Each cluster grows by a VM that is cut to its pod.")
	dev.Run(harness.Workload{Name: "build", Replicas: 1, CPU: "8", Memory: "4Gi"})
	batch.Run(harness.Workload{Name: "database", Replicas: 1, CPU: "2", Memory: "16Gi"})
	assert.Empty(t, site.Omni.KubeTokens(), "no cluster is touched before it opts in")
	for _, cluster := range []string{"dev", "batch"} {
		require.NoError(t, site.Omni.AnnotateCluster(cluster, autoscale, "true"))
	}
	build, database := vmOf(t, site, dev.AwaitRunning("build", 1)[0]), vmOf(t, site, batch.AwaitRunning("database", 1)[0])
	// Talos takes a little CPU and under 1 GiB. A VM may have a fifth more memory than all that, or 1 GiB.
	assert.Equal(t, []int{9, 3}, []int{build.CPUs, database.CPUs})
	assert.LessOrEqual(t, build.MemoryMiB, 6<<10)
	assert.LessOrEqual(t, database.MemoryMiB, 17<<10*6/5)
	site.AwaitSets(2)

	t.Log("The owner's commands work in the oracle's container.")
	harness.Eventually(t, func(c *assert.CollectT) {
		output, err := headroom("doctor", "--config", "headroom.yaml")
		assert.NoError(c, err, output)
	})
	output, err := headroom("clusters")
	require.NoError(t, err, output)
	assert.Regexp(t, "(?s)batch.*dev", output)

	t.Log("All that follows happens after the first kubeconfigs have expired.")
	first := site.Omni.KubeTokens()
	require.NotEmpty(t, first)
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.False(c, slices.ContainsFunc(first, func(token omnisim.KubeToken) bool { return token.Expires.After(time.Now()) }))
	})

	t.Log("A changed class is rolled on a host that has no room for a second VM.")
	release := site.LeaveRoomFor("tiny", 0)
	site.AwaitFits("tiny", 0)
	require.NoError(t, site.Omni.AnnotateCluster("dev", "headroom.dev/replace", "outdated"))
	larger := omnisim.Hardware{CPUs: 4, MemoryMiB: 8 << 10, DiskGiB: 60}
	require.NoError(t, site.Omni.AddClass(omnisim.Class{Name: "worker", Provider: site.ProviderID, Hardware: larger}))
	harness.Eventually(t, func(c *assert.CollectT) {
		pods := dev.Pods(c, "build")
		require.Len(c, pods, 1)
		assert.NotEqual(c, build.Name, pods[0].Spec.NodeName)
	})
	assert.Equal(t, 60, vmOf(t, site, dev.AwaitRunning("build", 1)[0]).DiskGiB)
	assert.Equal(t, []string{build.Set}, site.LostSets(), "batch did not opt in, and keeps its node")
	release()

	t.Log("Both shrink.")
	dev.Run(harness.Workload{Name: "build"})
	batch.Run(harness.Workload{Name: "database"})
	site.AwaitNothingLeft(2)
	site.RequireNoOverbooking()
	assert.NotContains(t, adapter.Output(), "is forbidden")
	assert.NotContains(t, adapter.Output(), "read-only file system")

	t.Run("confined", func(t *testing.T) {
		if !oracle.Confined {
			t.Skip("SKIPPED, NOT PASSED: bubblewrap does not work here, so the programs saw more than they mount")
		}
		for _, key := range []string{"../adapter/omni-operator.key", filepath.Join(adapterDir, "omni-operator.key")} {
			output, _ := headroom("capacity", "--token-file", key)
			assert.Contains(t, output, "does not exist", "the oracle's container has no Operator key")
		}
	})
}

// vmOf returns what Omni knows of the VM that a node runs on.
func vmOf(t *testing.T, site *harness.Site, node *corev1.Node) omnisim.Node {
	nodes := site.Omni.Nodes()
	i := slices.IndexFunc(nodes, func(n omnisim.Node) bool { return n.Name == node.Name })
	require.GreaterOrEqual(t, i, 0, "Omni has no node %s", node.Name)
	return nodes[i]
}
