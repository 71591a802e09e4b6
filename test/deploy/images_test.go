package deploy

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/test/harness"
)

const (
	leastOracleValues  = "secrets: [keys]\nconfig: {hosts: [{}], tokens: [{}]}\n"
	leastAdapterValues = "secrets: [keys]\ncluster: dev\noracle: {address: a}\nomni: {endpoint: b, serviceAccountKeyFile: c}\n"
)

// noCluster is for `helm template`, which asks none.
var noCluster = &harness.Kube{}

func TestAPackedChartRunsTheImageOfItsRelease(t *testing.T) {
	t.Parallel()
	harness.Need(t, "helm")
	dir := t.TempDir()
	pack := exec.Command("sh", ".ci/package-charts", "registry.example/owner", "v1.2.3", dir)
	pack.Dir = harness.Root()
	output, err := pack.CombinedOutput()
	require.NoError(t, err, "%s", output)

	for name, values := range map[string]string{
		"headroom": leastOracleValues, "headroom-karpenter": leastAdapterValues, "headroom-cluster-autoscaler": leastAdapterValues,
	} {
		r := release{t: t, kube: noCluster, name: name, chart: filepath.Join(dir, name+"-1.2.3.tgz")}
		for more, image := range map[string]string{"": "registry.example/owner/" + name + ":v1.2.3", "image: mine:1": "mine:1"} {
			manifests, err := r.helm(values+more, "template", "--kube-version=1.34.0")
			require.NoError(t, err)
			assert.Contains(t, manifests, `image: "`+image+`"`)
		}
	}
}

func TestTheAutoscalersImageFollowsTheClusterThatItScales(t *testing.T) {
	t.Parallel()
	const official = `image: "registry.k8s.io/autoscaling/cluster-autoscaler:`
	r := newChart(t, noCluster, "headroom-cluster-autoscaler")
	for _, c := range []struct{ installedOn, values, want string }{
		{"v1.30.2", "", official + "v1.30."},
		{"v1.36.0-rc.1", "", official + "v1.36."},
		{"v1.36.0", "accessFromOmni: true\nautoscaler: {kubernetesVersion: '1.30'}", official + "v1.30."},
		{"v1.36.0", "kubeconfigSecret: dev", "set autoscaler.kubernetesVersion"},
		{"v1.36.0", "autoscaler: {kubernetesVersion: 1.30}", "want string"},
		{"v1.99.0", "", "no Cluster Autoscaler for Kubernetes 1.99: set autoscaler.image"},
		{"v1.99.0", "kubeconfigSecret: dev\nautoscaler: {image: stock}", `image: "stock"`},
	} {
		result, err := r.helm(leastAdapterValues+c.values, "template", "--kube-version="+c.installedOn)
		if err != nil {
			result = err.Error()
		}
		assert.Contains(t, result, c.want)
	}
}
