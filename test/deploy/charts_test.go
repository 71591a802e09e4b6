package deploy

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/headroom-oracle/headroom/internal/sim"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/testpg"
	"github.com/headroom-oracle/headroom/test/harness"
)

func read(t *testing.T, path ...string) string {
	return harness.ReadFile(t, filepath.Join(path...))
}

func awaitProbe(t *testing.T, address, path string) {
	harness.Eventually(t, func(c *assert.CollectT) { harness.Get(c, "http://"+address+path) })
}

func TestTheOracleChartRunsOnEitherStore(t *testing.T) {
	t.Parallel()
	r, nas := newRelease(t, "headroom"), harness.StartNAS(t, nassim.Config{})
	r.addSecret("keys", map[string]string{"truenas.key": nas.APIKey(), "admin.token": "0123456789abcdef"})
	values := fmt.Sprintf("image: headroom\nsecrets: [keys]\nconfig:\n  hosts: [{truenas: {url: %q, apiKeyFile: truenas.key, fingerprint: %q}}]\n"+
		"  rateLimit: 2000000\n  tokens: [{name: admin, tokenFile: admin.token, role: admin}]\n", nas.URL(), nas.Fingerprint())
	for _, store := range []string{"sqlite: {size: 2Gi}", "postgres: {secret: database}"} {
		if strings.HasPrefix(store, "postgres") {
			r.addSecret("database", map[string]string{"uri": testpg.Start(t).URL})
		}
		r.install(values + store)
		pod, address := r.pod(), harness.FreeAddress(t)
		oracle := r.run(pod, 0, harness.Build(t, "headroom"), ":7480", address, ":7481", harness.FreeAddress(t))
		awaitProbe(t, address, pod.Containers[0].LivenessProbe.HTTPGet.Path)
		awaitProbe(t, address, "/readyz")
		if strings.HasPrefix(store, "postgres") {
			assert.Contains(t, pod.Containers[0].Env, corev1.EnvVar{Name: "HEADROOM_STORE_FILE", Value: "/etc/store/uri"}, "only a file follows its Secret")
		}
		assert.Zero(t, oracle.Terminate())
	}

	for mistake, named := range map[string]string{"": "hosts", values + "replica: 2": "replica", values + "  listen: ':1'": "listen"} {
		_, err := r.helm(mistake, "template")
		assert.ErrorContains(t, err, named)
	}
}

// adapterValues returns the values that both adapters' charts need, and makes the Secret that they name.
func adapterValues(r release, site *harness.Site) string {
	r.addSecret("keys", map[string]string{"operator.key": read(r.t, site.Dir, sim.OperatorKeyFile)})
	return fmt.Sprintf("image: adapter\nsecrets: [keys]\ncluster: dev\noracle: {address: %q}\nomni: {endpoint: %q, serviceAccountKeyFile: operator.key}\n",
		site.GRPCAddress(), site.Omni.Endpoint())
}

// addManagedCluster returns another cluster, in which the user "scaler" has the chart's rights, and gives r a kubeconfig for it.
func (r release) addManagedCluster() release {
	managed := newRelease(r.t, r.name)
	managed.install("rbacOnlyFor: scaler")
	assert.Error(r.t, managed.get(r.name, &appsv1.Deployment{}))
	r.addSecret("dev", map[string]string{"kubeconfig": read(r.t, managed.kube.KubeconfigOf("scaler"))})
	return managed
}

func (r release) may(user, verb, resource string) bool {
	review, err := r.kube.AuthorizationV1().SubjectAccessReviews().Create(r.t.Context(), &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Resource: resource}},
	}, metav1.CreateOptions{})
	require.NoError(r.t, err)
	return review.Status.Allowed
}

func TestTheAutoscalerChartRunsInEitherCluster(t *testing.T) {
	t.Parallel()
	const name, account = "headroom-cluster-autoscaler", "system:serviceaccount:headroom:headroom-cluster-autoscaler"
	r, site := newRelease(t, name), harness.StartSite(t, 64)
	values := adapterValues(r, site) + "groups: [{name: workers, class: worker, min: 1, max: 3}]\nautoscaler: {image: stock, flags: {expendable-pods-priority-cutoff: -5}}\n"
	_, err := r.helm(strings.Replace(values, "max: 3", "maximum: 3", 1), "template")
	assert.ErrorContains(t, err, "maximum")

	r.install(values)
	r.pod()
	assert.Contains(t, r.configMap(name)["adapter.yaml"], "inCluster: true")
	assert.Contains(t, r.configMap(name)["adapter.yaml"], "priorityCutoff: -5")
	assert.True(t, r.may(account, "patch", "nodes"))
	assert.False(t, r.may(account, "delete", "pods"))
	assert.False(t, r.may(account, "get", "secrets"))

	managed := r.addManagedCluster()
	site.AddClusterIn("dev", managed.kube)
	r.install(values + "kubeconfigSecret: dev")
	assert.False(t, r.may(account, "patch", "nodes"))
	pod, metrics := r.pod(), harness.FreeAddress(t)
	ports := []string{"127.0.0.1:8086", harness.FreeAddress(t), ":8087", metrics}
	adapter := r.run(pod, 0, harness.Build(t, name), ports...)
	awaitProbe(t, metrics, pod.Containers[0].LivenessProbe.HTTPGet.Path)
	awaitProbe(t, metrics, pod.Containers[0].ReadinessProbe.HTTPGet.Path)
	assert.NotContains(t, adapter.Output(), "forbidden")

	t.Run("real", func(t *testing.T) {
		binary, health := harness.RealAutoscaler(t), harness.FreeAddress(t)
		pod.Containers[1].Args = append(pod.Containers[1].Args, "--address="+health)
		autoscaler := r.run(pod, 1, binary, ports...)
		awaitProbe(t, health, pod.Containers[1].LivenessProbe.HTTPGet.Path)
		harness.Eventually(t, func(c *assert.CollectT) {
			var status corev1.ConfigMap
			require.NoError(c, managed.get("cluster-autoscaler-status", &status))
			assert.Contains(c, status.Data["status"], "workers")
		})
		assert.NotContains(t, autoscaler.Output(), "is forbidden")
	})
}

func TestTheAutoscalerChartGetsItsAccessFromOmni(t *testing.T) {
	t.Parallel()
	const name = "headroom-cluster-autoscaler"
	r, site, scaled := newRelease(t, name), harness.StartSite(t, 64), harness.StartAPIServer(t)
	site.AddClusterIn("dev", scaled)
	values := adapterValues(r, site) + "accessFromOmni: true\nautoscaler: {kubernetesVersion: '1.34'}\n"
	_, err := r.helm(values+"kubeconfigSecret: dev", "template")
	require.ErrorContains(t, err, "keep one")

	r.install(values)
	assert.False(t, r.may("system:serviceaccount:headroom:"+name, "list", "nodes"))
	pod := r.pod()
	assert.False(t, *pod.AutomountServiceAccountToken)
	r.run(pod, 0, harness.Build(t, name), "127.0.0.1:8086", harness.FreeAddress(t), ":8087", harness.FreeAddress(t))

	// The autoscaler's container finds a kubeconfig, with rights in the namespace that it is given.
	assert.Subset(t, pod.Containers[1].Args, []string{"--kubeconfig=/etc/kube/kubeconfig", "--namespace=kube-system"})
	assert.Contains(t, pod.Containers[1].VolumeMounts, corev1.VolumeMount{Name: "from-omni", MountPath: "/etc/kube", ReadOnly: true})
	harness.Eventually(t, func(c *assert.CollectT) {
		config, err := clientcmd.BuildConfigFromFlags("", filepath.Join(r.emptyDirs["from-omni"], "kubeconfig"))
		require.NoError(c, err)
		_, err = kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps("kube-system").List(t.Context(), metav1.ListOptions{})
		assert.NoError(c, err)
	})
}

func TestTheKarpenterChartRunsInEitherCluster(t *testing.T) {
	t.Parallel()
	const name = "headroom-karpenter"
	for _, more := range []string{"", "kubeconfigSecret: dev"} {
		r, site := newRelease(t, name), harness.StartSite(t, 64)
		health, scaled := harness.FreeAddress(t), r
		values := adapterValues(r, site) +
			fmt.Sprintf("flags: {health-probe-port: %s, metrics-port: %s}\n", harness.Port(health), harness.Port(harness.FreeAddress(t))) + more
		if more != "" {
			scaled = r.addManagedCluster()
		}
		site.AddClusterIn("dev", scaled.kube)
		hook, err := r.helm(values, "template", "--show-only", "templates/crds.yaml")
		require.NoError(t, err)
		_, manifests, _ := strings.Cut(hook, "---")
		r.kube.Apply(manifests)
		var job batchv1.Job
		require.NoError(t, r.get(name+"-crds", &job))
		r.run(r.admit(job.Spec.Template.Spec), 0, harness.Build(t, name)).AwaitOutput("applied nodeclaims")
		scaled.kube.Apply("---\n{apiVersion: karpenter.headroom.dev/v1alpha1, kind: OmniNodeClass, metadata: {name: default}, spec: {classes: [{name: worker}]}}")

		r.install(values)
		pod := r.pod()
		karpenter := r.run(pod, 0, harness.Build(t, name))
		awaitProbe(t, health, pod.Containers[0].LivenessProbe.HTTPGet.Path)
		awaitProbe(t, health, pod.Containers[0].ReadinessProbe.HTTPGet.Path)
		harness.Eventually(t, func(c *assert.CollectT) {
			assert.Contains(c, fmt.Sprint(scaled.kube.List(c, "karpenter.headroom.dev/v1alpha1", "OmniNodeClass")[0].Object["status"]), "class:worker")
		})
		assert.NotContains(t, karpenter.Output(), "is forbidden")
		karpenter.Kill()
	}
}
