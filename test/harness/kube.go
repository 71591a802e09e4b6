package harness

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

func init() { log.SetLogger(logr.Discard()) }

// Kube is a real etcd and API server.
type Kube struct {
	kubernetes.Interface
	Client client.Client
	// Kubeconfig is the path of an administrator's.
	Kubeconfig string

	t   testing.TB
	env *envtest.Environment
}

// StartAPIServer starts Kubernetes without its controllers.
func StartAPIServer(t testing.TB) *Kube {
	t.Helper()
	server := &envtest.APIServer{Path: Need(t, "kube-apiserver")}
	// No controller here would lift the taint of a new node.
	server.Configure().Append("disable-admission-plugins", "TaintNodesByCondition")
	// Talos runs the API server with both, and they decide what a node may say of itself.
	server.Configure().Set("authorization-mode", "Node,RBAC").Append("enable-admission-plugins", "NodeRestriction")
	k := &Kube{t: t, env: &envtest.Environment{
		ControlPlane:       envtest.ControlPlane{APIServer: server, Etcd: &envtest.Etcd{Path: Need(t, "etcd")}, KubectlPath: "unused"},
		UseExistingCluster: new(false), ControlPlaneStartTimeout: Patience, ControlPlaneStopTimeout: Patience,
	}}
	config, err := k.env.Start()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, k.env.Stop()) })
	k.Interface = kubernetes.NewForConfigOrDie(config)
	k.Client, err = client.New(config, client.Options{})
	require.NoError(t, err)
	k.Kubeconfig = WriteFile(t, t.TempDir(), "kubeconfig", string(k.env.KubeConfig))
	return k
}

// startKube adds the real scheduler, and the controllers that replace an evicted pod.
func startKube(t testing.TB) *Kube {
	t.Helper()
	scheduler, controllers := Need(t, "kube-scheduler"), Need(t, "kube-controller-manager")
	k := StartAPIServer(t)
	flags := []string{"--kubeconfig", k.Kubeconfig, "--leader-elect=false", "--secure-port=0"}
	Start(t, nil, append([]string{scheduler}, flags...)...)
	Start(t, nil, append([]string{controllers, "--controllers=deployment,replicaset,disruption,podgc"}, flags...)...)
	return k
}

// CollectGarbage starts the controller that deletes objects whose owner is gone. Install the owners' CRDs first.
func (k *Kube) CollectGarbage() {
	k.t.Helper()
	Start(k.t, nil, Need(k.t, "kube-controller-manager"), "--controllers=garbagecollector",
		"--kubeconfig", k.Kubeconfig, "--leader-elect=false", "--secure-port=0")
}

// BindVolumes starts the controller that binds claims to volumes.
func (k *Kube) BindVolumes() {
	k.t.Helper()
	Start(k.t, nil, Need(k.t, "kube-controller-manager"), "--controllers=persistentvolume-binder", "--pvclaimbinder-sync-period=1s",
		"--kubeconfig", k.Kubeconfig, "--leader-elect=false", "--secure-port=0")
}

// StartAPIServerOn adds a cluster that was created on a Talos version, with an API server that its machines join.
func (s *Site) StartAPIServerOn(cluster, talosVersion string) *Kube {
	s.t.Helper()
	k := StartAPIServer(s.t)
	k.runKubelets(s, cluster)
	require.NoError(s.t, s.Omni.ServeKubernetes(cluster, k.env.Config))
	require.NoError(s.t, s.Omni.AddClusterOn(cluster, talosVersion))
	s.AddSet(omnisim.Set{ID: cluster + "-control-planes", Cluster: cluster, Class: "tiny", Count: 1, ControlPlane: true})
	return k
}

// KubeconfigOf returns the path of a kubeconfig for a user without any rights of its own.
func (k *Kube) KubeconfigOf(name string) string {
	k.t.Helper()
	user, err := k.env.AddUser(envtest.User{Name: name}, nil)
	require.NoError(k.t, err)
	config, err := user.KubeConfig()
	require.NoError(k.t, err)
	return WriteFile(k.t, k.t.TempDir(), "kubeconfig", string(config))
}

// KubeconfigOfServiceAccount is KubeconfigOf for the name that a pod's token has.
func (k *Kube) KubeconfigOfServiceAccount(namespace, name string) string {
	k.t.Helper()
	_, err := k.CoreV1().ServiceAccounts(namespace).Get(k.t.Context(), name, metav1.GetOptions{})
	require.NoError(k.t, err)
	return k.KubeconfigOf("system:serviceaccount:" + namespace + ":" + name)
}

// UserWithRules returns a kubeconfig with the rights that a chart's file of rules gives, and no others.
// Those for the release's namespace hold in "default".
func (k *Kube) UserWithRules(chart, file string) string {
	k.t.Helper()
	return k.UserWithRulesIn(filepath.Join(Root(), "deploy", "charts", chart, "rules", file+".yaml"))
}

// UserWithRulesIn is UserWithRules for a file at any path. The user is named after the file.
func (k *Kube) UserWithRulesIn(path string) string {
	k.t.Helper()
	name := strings.TrimSuffix(filepath.Base(path), ".yaml")
	text, err := os.ReadFile(path)
	require.NoError(k.t, err)
	var rules struct{ Cluster, Namespace []rbacv1.PolicyRule }
	require.NoError(k.t, yaml.UnmarshalStrict(text, &rules))
	global, local := metav1.ObjectMeta{Name: name}, metav1.ObjectMeta{Name: name, Namespace: corev1.NamespaceDefault}
	subjects := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: name}}
	for _, object := range []client.Object{
		&rbacv1.ClusterRole{ObjectMeta: global, Rules: rules.Cluster},
		&rbacv1.ClusterRoleBinding{ObjectMeta: global, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name}},
		&rbacv1.Role{ObjectMeta: local, Rules: rules.Namespace},
		&rbacv1.RoleBinding{ObjectMeta: local, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name}},
	} {
		require.NoError(k.t, k.Client.Create(k.t.Context(), object))
	}
	return k.KubeconfigOf(name)
}

// TryApply applies YAML documents, in the default namespace unless they name one.
func (k *Kube) TryApply(manifest string) error {
	for decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewBufferString(manifest), 4096); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if object.GetKind() == "" {
			continue
		}
		if namespaced, _ := k.Client.IsObjectNamespaced(object); namespaced && object.GetNamespace() == "" {
			object.SetNamespace(corev1.NamespaceDefault)
		}
		if err := k.Client.Apply(k.t.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("test"), client.ForceOwnership); err != nil {
			return err
		}
	}
}

// Apply is TryApply that waits for a CRD that is not served yet.
func (k *Kube) Apply(manifest string) {
	k.t.Helper()
	var err error
	Eventually(k.t, func(c *assert.CollectT) {
		err = k.TryApply(manifest)
		assert.False(c, meta.IsNoMatchError(err), "%v", err)
	})
	require.NoError(k.t, err)
}

// List returns the objects of a kind.
func (k *Kube) List(t require.TestingT, apiVersion, kind string) []unstructured.Unstructured {
	var list unstructured.UnstructuredList
	list.SetAPIVersion(apiVersion)
	list.SetKind(kind + "List")
	require.NoError(t, k.Client.List(k.t.Context(), &list))
	return list.Items
}

// Events returns the messages of the events with a reason, one a line.
func (k *Kube) Events(t require.TestingT, reason string) string {
	events, err := k.CoreV1().Events("").List(k.t.Context(), metav1.ListOptions{FieldSelector: "reason=" + reason})
	require.NoError(t, err)
	var text strings.Builder
	for _, event := range events.Items {
		text.WriteString(event.Message + "\n")
	}
	return text.String()
}
