package e2e

import (
	"bytes"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headroom-oracle/headroom/internal/sim"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/testcert"
	"github.com/headroom-oracle/headroom/test/harness"
)

const (
	autoscalerProgram = "headroom-cluster-autoscaler"
	karpenterProgram  = "headroom-karpenter"
)

// checked is the outcome of an adapter's --check.
type checked struct {
	t              *testing.T
	code           int
	stdout, stderr string
}

// runCheck has no default kubeconfig.
func runCheck(t *testing.T, program, file string, flags ...string) checked {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(harness.Build(t, program), append([]string{"--config", file, "--check"}, flags...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"HOME=" + t.TempDir(), harness.TrustOmni(t)}, &stdout, &stderr
	require.NoError(t, cmd.Start())
	_ = cmd.Wait()
	return checked{t, cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (c checked) require(code int, findings ...string) {
	c.t.Helper()
	require.Equal(c.t, code, c.code, c.stderr)
	for _, finding := range findings {
		assert.Regexp(c.t, finding, c.stderr)
	}
}

// assertNoTrace checks that nothing was written to Omni, and that the oracle took no check for an adapter.
func assertNoTrace(t *testing.T, site *harness.Site) {
	assert.False(t, slices.ContainsFunc(site.Omni.Writes(), func(w omnisim.Write) bool { return w.Role == omnisim.Operator }))
	assert.NotContains(t, harness.Get(t, site.RESTURL+"/v1/clusters"), `"heard"`)
	assert.NotRegexp(t, "granted|growth-refused", harness.Get(t, site.RESTURL+"/v1/events"))
}

func TestAdapterCheckFindsWrongNames(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 64)
	site.AddCluster("batch")
	site.AddSet(omnisim.Set{ID: "batch-workers", Cluster: "batch", Class: "worker"})
	site.AddClass("huge", 4, 512)
	harness.Eventually(t, func(c *assert.CollectT) { assert.Zero(c, site.Fits(c, "huge")) })
	check := func(cluster, groups string) checked {
		return runCheck(t, autoscalerProgram, site.AdapterFile("check.yaml", fmt.Sprintf("clusters: [{name: %s, groups: [%s]}]", cluster, groups)), "--strict")
	}

	good := check("batch", "{name: a, extends: batch-workers, max: 2}")
	good.require(0, "ok +group batch/a +class worker: 6 more fit", "warning +cluster batch +there is no access to its Kubernetes")
	assert.Equal(t, "cluster batch on 127.0.0.1:8086\n"+`  group a: 0 to 2, class "", extends "batch-workers", labels map[], 0 taints`+"\n", good.stdout)

	check("btach", workers).require(1, `problem +cluster btach +Omni has no such cluster.*the nearest name is "batch"`)
	check("batch", "{name: a, extends: batch-wrokers, max: 1}, {name: b, class: wroker, max: 1}, "+
		"{name: c, class: huge, max: 1}, {name: d, extends: batch-control-planes, max: 1}").require(1,
		`problem +group batch/a +extends: "batch-wrokers" is no MachineSet.*the nearest name is "batch-workers"`,
		`problem +group batch/b +there is no class "wroker".*the nearest name is "worker"`,
		`problem +group batch/c +class huge would not fit`,
		`problem +group batch/d .*is a control plane`)
	assertNoTrace(t, site)
}

func TestAdapterCheckFindsWrongKeysAndTokens(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 64)
	site.AddCluster("batch")
	for _, name := range []string{"batch", "dev", "page", "unknown"} {
		harness.WriteFile(t, site.Dir, name+".token", name+"-0123456789abcdef")
	}
	site.Configure(`tokens: [{name: batch, tokenFile: batch.token, role: scaler, clusters: [batch]},
  {name: dev, tokenFile: dev.token, role: scaler, clusters: [dev]}, {name: page, tokenFile: page.token, role: reader}]`)
	site.Oracle.AwaitOutput("the configuration was reloaded")
	check := func(token, key string, flags ...string) checked {
		harness.WriteFile(t, site.Dir, sim.OperatorKeyFile, key)
		result := runCheck(t, autoscalerProgram, site.AdapterFile("check.yaml",
			fmt.Sprintf("clusters: [{name: batch, oracleTokenFile: %s.token, groups: [%s]}]", token, workers)), flags...)
		assert.NotContains(t, result.stderr, "0123456789abcdef")
		assert.NotContains(t, result.stderr, key[:40])
		return result
	}
	operator, reader := site.Omni.Key(omnisim.Operator), site.Omni.Key(omnisim.Reader)
	ending, err := site.Omni.RenewKey(omnisim.Operator, 20*24*time.Hour)
	require.NoError(t, err)

	check("batch", ending, "--strict").require(0, "ok +cluster batch +the token may scale it", "warning +omni +the Omni key expires on")
	check("dev", operator).require(1, `problem +cluster batch +the token may not scale it.*\(dev\)`)
	check("page", operator).require(1, "problem +cluster batch +the token may not scale it.*only reads")
	check("unknown", operator).require(1, "problem +cluster batch +the oracle does not know the token")
	check("batch", reader).require(1, "problem +omni +the key has the Reader role")
	check("page", reader, "--observe", "--strict").require(0, "ok +omni .*Reader")
	check("batch", site.Omni.Key(omnisim.None)).require(1, "problem +omni .*--role Operator")
	site.Omni.RemoveKey(ending)
	check("batch", ending).require(1, "problem +omni .*rejects the key")
}

func TestAdapterCheckFindsAWrongCAFile(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 64)
	site.AddCluster("dev")
	s := secure(t, site)
	harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, "ready\n", s.get(c, "/readyz")) })
	file := s.adapterFile(fmt.Sprintf("clusters: [{name: dev, groups: [%s]}]", workers))
	runCheck(t, autoscalerProgram, file).require(0, "ok +cluster dev +the token may scale it")

	stranger, err := testcert.NewCA()
	require.NoError(t, err)
	s.write("oracle-ca.pem", string(stranger.PEM()))
	runCheck(t, autoscalerProgram, file).require(1, "problem +cluster dev +the oracle's certificate is not trusted")
}

func TestAdapterCheckSaysWhatItCouldNotAsk(t *testing.T) {
	t.Parallel()
	omni, err := omnisim.Start(omnisim.Config{})
	require.NoError(t, err)
	t.Cleanup(omni.Close)
	// It takes connections, and never says a word.
	mute, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer mute.Close()
	dir := t.TempDir()
	harness.WriteFile(t, dir, "omni.key", omni.Key(omnisim.Operator))
	fileFor := func(address string) string {
		return harness.WriteFile(t, dir, "check.yaml", fmt.Sprintf(
			"oracle: {address: %q}\nomni: {endpoint: 'http://%[1]s', serviceAccountKeyFile: omni.key}\nclusters: [{name: batch, groups: [%s]}]", address, workers))
	}
	runCheck(t, autoscalerProgram, fileFor(mute.Addr().String())).require(0,
		"NOT CHECKED +omni .*did not answer in 10s", "NOT CHECKED +cluster batch +the token", "INCOMPLETE")

	file := fileFor(harness.FreeAddress(t))
	runCheck(t, autoscalerProgram, file, "--strict").require(4, "NOT CHECKED +omni .*is unreachable")
	runCheck(t, autoscalerProgram, file, "--offline").require(0, "well formed.*NOT CHECKED")
	runCheck(t, autoscalerProgram, file, "--offline", "--check=false").require(2, "go only with --check")
}

// startTwoClusters has batch and dev, each with a Kubernetes and a set of workers.
func startTwoClusters(t *testing.T) (site *harness.Site, batch, dev *harness.Kube) {
	site, batch, dev = harness.StartSite(t, 64), harness.StartAPIServer(t), harness.StartAPIServer(t)
	for name, kube := range map[string]*harness.Kube{"batch": batch, "dev": dev} {
		site.AddClusterIn(name, kube)
		site.AddSet(omnisim.Set{ID: name + "-workers", Cluster: name, Class: "worker"})
		harness.Eventually(t, func(c *assert.CollectT) {
			assert.Contains(c, fmt.Sprint(kube.List(c, "v1", "Node")), "status:True type:Ready")
		})
	}
	return site, batch, dev
}

func assertNoRightsGranted(t *testing.T, kube *harness.Kube) {
	granted, err := kube.RbacV1().ClusterRoleBindings().List(t.Context(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/managed-by=headroom"})
	require.NoError(t, err)
	assert.Empty(t, granted.Items)
}

func TestAdapterCheckFindsAWrongKubeconfig(t *testing.T) {
	t.Parallel()
	site, batch, dev := startTwoClusters(t)
	check := func(access string) checked {
		return runCheck(t, autoscalerProgram, site.AdapterFile("check.yaml", fmt.Sprintf("clusters: [{name: batch, groups: [%s], %s}]", workers, access)), "--strict")
	}
	const confirmed = "ok +cluster batch +its Kubernetes answers"
	check(withKubeconfig(batch)).require(0, confirmed)
	check(withKubeconfig(dev)).require(1, "problem +cluster batch .*is no machine of Omni's cluster batch")
	check("kubeconfig: "+batch.KubeconfigOf("nobody")).require(1, "problem +cluster batch +the kubeconfig's user lacks rights")
	check("accessFromOmni: true, autoscalerKubeconfig: for-the-autoscaler").require(0, confirmed)
	assert.NoFileExists(t, site.Dir+"/for-the-autoscaler")
	assertNoRightsGranted(t, batch)
	assertNoTrace(t, site)
}

func TestKarpenterCheckFindsEachMistake(t *testing.T) {
	t.Parallel()
	site, batch, dev := startTwoClusters(t)
	asKarpenter := dev.UserWithRules(karpenterProgram, "karpenter")
	checkOne := func(cluster string, flags ...string) checked {
		return runCheck(t, karpenterProgram, site.AdapterFile("one.yaml", "cluster: "+cluster), flags...)
	}
	checkAll := func() checked {
		return runCheck(t, karpenterProgram, site.AdapterFile("all.yaml", "clusters: annotated"), "--strict")
	}

	checkOne("dve").require(1, `problem +cluster dve +Omni has no such cluster.*the nearest name is "dev"`)
	checkOne("dev").require(0, "NOT CHECKED +cluster dev +its Kubernetes.*--kubeconfig")
	checkOne("dev", "--kubeconfig", batch.Kubeconfig).require(1, "problem +cluster dev .*is no machine of Omni's cluster dev")
	checkOne("dev", "--kubeconfig", asKarpenter).require(0, "NOT CHECKED +cluster dev .*lacks the CRDs")
	checkAll().require(0, "ok +oracle", "warning +clusters +none would be served")

	require.NoError(t, site.Omni.AnnotateCluster("batch", autoscale, "true"))
	checkAll().require(0, "would install the CRDs", `ok +cluster batch .*default NodePool that extends "batch-workers"`)
	assert.Empty(t, batch.List(t, "apiextensions.k8s.io/v1", "CustomResourceDefinition"))
	assertNoRightsGranted(t, batch)

	installKarpenter(t, dev, "extends: dev-workers, sized: [{base: worker}], classes: [{name: tiny}]")
	checkOne("dev", "--kubeconfig", asKarpenter, "--strict").require(0, "ok +OmniNodeClass dev/default +class worker", "ok +OmniNodeClass dev/default +class tiny")

	dev.Apply("---\n" + nodeClass("second", "extends: dev-wrokers, sized: [{base: wroker}], classes: [{name: tniy}, {matchLabels: {a: b}}]"))
	dev.Apply(strings.ReplaceAll(nodePool(""), "name: default", "name: secnod"))
	mistakes := []string{
		`problem +OmniNodeClass dev/second +extends: "dev-wrokers".*the nearest name is "dev-workers"`,
		`problem +OmniNodeClass dev/second +there is no class "wroker".*the nearest name is "worker"`,
		`problem +OmniNodeClass dev/second +there is no class "tniy".*the nearest name is "tiny"`,
		`problem +OmniNodeClass dev/second +no class in Omni has the labels a=b`,
		`problem +NodePool dev/secnod .*the nearest name is "second"`,
	}
	checkOne("dev", "--kubeconfig", asKarpenter).require(1, mistakes...)
	for cluster, value := range map[string]string{"down": "yes", "typo": "ture"} {
		require.NoError(t, site.Omni.AddCluster(cluster))
		require.NoError(t, site.Omni.AnnotateCluster(cluster, autoscale, value))
	}
	require.NoError(t, site.Omni.AnnotateCluster("dev", autoscale, "true"))
	checkAll().require(1, append(mistakes, `problem +cluster typo .*"ture"`, "NOT CHECKED +cluster down +its Kubernetes")...)
	assertNoTrace(t, site)
}
