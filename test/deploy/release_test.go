package deploy

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headroom-oracle/headroom/test/harness"
)

const namespace = "headroom"

// release is a chart that the real helm installs into a real API server.
type release struct {
	t           *testing.T
	kube        *harness.Kube
	name, chart string
	// emptyDirs has the directory of each such volume, which a pod's containers share.
	emptyDirs map[string]string
}

func newChart(t *testing.T, kube *harness.Kube, name string) release {
	harness.Need(t, "helm")
	charts := t.TempDir()
	require.NoError(t, os.CopyFS(charts, os.DirFS(filepath.Join(harness.Root(), "deploy", "charts"))))
	return release{t, kube, name, filepath.Join(charts, name), map[string]string{}}
}

// newRelease starts an API server for this release alone.
func newRelease(t *testing.T, name string) release {
	r := newChart(t, harness.StartAPIServer(t), name)
	r.kube.Apply("---\n{apiVersion: v1, kind: Namespace, metadata: {name: " + namespace +
		", labels: {pod-security.kubernetes.io/enforce: restricted}}}")
	r.kube.Apply("---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: " + namespace + "}}")
	return r
}

func (r release) helm(values string, args ...string) (string, error) {
	home := r.t.TempDir()
	valuesFile := harness.WriteFile(r.t, home, "values.yaml", values)
	args = append(args, r.name, r.chart, "--dependency-update", "--namespace", namespace, "--values", valuesFile)
	cmd := exec.Command("helm", args...)
	var problems strings.Builder
	cmd.Env, cmd.Stderr = []string{"HOME=" + home, "KUBECONFIG=" + r.kube.Kubeconfig}, &problems
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, &problems)
	}
	return string(output), err
}

// install leaves hooks out, since no kubelet would finish one.
func (r release) install(values string) {
	_, err := r.helm(values, "upgrade", "--install", "--no-hooks")
	require.NoError(r.t, err)
}

func (r release) addSecret(name string, files map[string]string) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, StringData: files}
	_, err := r.kube.CoreV1().Secrets(namespace).Create(r.t.Context(), secret, metav1.CreateOptions{})
	require.NoError(r.t, err)
}

func (r release) get(name string, object client.Object) error {
	return r.kube.Client.Get(r.t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, object)
}

// pod returns the Deployment's pod, once the API server has admitted it as restricted.
func (r release) pod() corev1.PodSpec {
	var deployment appsv1.Deployment
	require.NoError(r.t, r.get(r.name, &deployment))
	for _, container := range deployment.Spec.Template.Spec.Containers {
		assert.NotNil(r.t, container.LivenessProbe, container.Name)
	}
	return r.admit(deployment.Spec.Template.Spec)
}

func (r release) admit(spec corev1.PodSpec) corev1.PodSpec {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "pod-"}, Spec: spec}
	_, err := r.kube.CoreV1().Pods(namespace).Create(r.t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	require.NoError(r.t, err)
	avoided := spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchExpressions
	assert.Equal(r.t, []corev1.NodeSelectorRequirement{
		{Key: "headroom.dev/group", Operator: "DoesNotExist"},
		{Key: "karpenter.sh/nodepool", Operator: "DoesNotExist"},
	}, avoided)
	return spec
}

// run does a kubelet's work for one container. Its mounts become directories, and replacements move its ports to loopback.
func (r release) run(pod corev1.PodSpec, index int, program string, replacements ...string) *harness.Process {
	container, dirs := pod.Containers[index], map[string]string{}
	for _, mount := range container.VolumeMounts {
		dirs[mount.Name] = cmp.Or(r.emptyDirs[mount.Name], r.t.TempDir())
		replacements = append(replacements, mount.MountPath+"/", dirs[mount.Name]+"/")
	}
	local := strings.NewReplacer(replacements...)
	for _, volume := range pod.Volumes {
		if dir, mounted := dirs[volume.Name]; mounted && volume.EmptyDir != nil {
			r.emptyDirs[volume.Name] = dir
		}
		for name, content := range r.files(volume) {
			if dir, mounted := dirs[volume.Name]; mounted {
				harness.WriteFile(r.t, dir, name, local.Replace(content))
			}
		}
	}
	var env []string
	if mount := pod.AutomountServiceAccountToken; mount == nil || *mount {
		env = append(env, "KUBECONFIG="+r.kube.KubeconfigOfServiceAccount(namespace, pod.ServiceAccountName))
	}
	for _, variable := range container.Env {
		if from := variable.ValueFrom; from != nil {
			variable.Value = r.secret(from.SecretKeyRef.Name)[from.SecretKeyRef.Key]
		}
		env = append(env, variable.Name+"="+local.Replace(variable.Value))
	}
	argv := []string{program}
	for _, arg := range container.Args {
		argv = append(argv, local.Replace(arg))
	}
	return harness.Start(r.t, env, argv...)
}

func (r release) files(volume corev1.Volume) map[string]string {
	files := map[string]string{}
	switch {
	case volume.Secret != nil:
		return r.secret(volume.Secret.SecretName)
	case volume.EmptyDir != nil:
	case volume.ConfigMap != nil:
		return r.configMap(volume.ConfigMap.Name)
	case volume.PersistentVolumeClaim != nil:
		require.NoError(r.t, r.get(volume.PersistentVolumeClaim.ClaimName, &corev1.PersistentVolumeClaim{}))
	default:
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				maps.Copy(files, r.secret(source.Secret.Name))
			} else {
				maps.Copy(files, r.configMap(source.ConfigMap.Name))
			}
		}
	}
	return files
}

func (r release) configMap(name string) map[string]string {
	var object corev1.ConfigMap
	require.NoError(r.t, r.get(name, &object))
	return object.Data
}

func (r release) secret(name string) map[string]string {
	var object corev1.Secret
	require.NoError(r.t, r.get(name, &object))
	files := map[string]string{}
	for key, content := range object.Data {
		files[key] = string(content)
	}
	return files
}
