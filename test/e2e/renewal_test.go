package e2e

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/testcert"
	"github.com/headroom-oracle/headroom/test/harness"
)

const (
	pageToken = "page-0123456789abcdef"
	// securedOracle is the part of the oracle's file that goes with securedSite.adapterFile.
	securedOracle = "tls: {certFile: oracle-pair.pem, keyFile: oracle-pair.pem}\n" +
		"tokens: [{name: page, tokenFile: page.token, role: reader}, {name: adapter, tokenFile: oracle-side.token, role: scaler, clusters: [dev]}]\n"
)

// securedSite has an oracle with TLS and tokens, and an Operator key that is due for renewal.
type securedSite struct {
	*harness.Site
	t        *testing.T
	oracleCA *testcert.CA
	omniKey  string
}

// secure must follow whatever needs the site's own client, which has no token.
func secure(t *testing.T, site *harness.Site) *securedSite {
	s := &securedSite{Site: site, t: t}
	var err error
	s.omniKey, err = site.Omni.RenewKey(omnisim.Operator, 29*24*time.Hour)
	require.NoError(t, err)
	s.write("adapter.key", s.omniKey)
	s.write("page.token", pageToken)
	s.replaceTokenAndCertificate("first-0123456789abcdef")
	site.Configure(securedOracle)
	site.Oracle.Restart()
	return s
}

func (s *securedSite) write(name, content string) { harness.WriteFile(s.t, s.Dir, name, content) }

// replaceTokenAndCertificate changes both ends at once. The certificate has a new authority.
func (s *securedSite) replaceTokenAndCertificate(token string) {
	var err error
	s.oracleCA, err = testcert.NewCA()
	require.NoError(s.t, err)
	pair, err := s.oracleCA.Server()
	require.NoError(s.t, err)
	s.write("oracle-pair.pem", string(pair.CertPEM)+string(pair.KeyPEM))
	s.write("oracle-ca.pem", string(s.oracleCA.PEM()))
	s.write("oracle-side.token", token)
	s.write("adapter-side.token", token)
}

func (s *securedSite) adapterFile(rest string) string {
	return harness.WriteFile(s.t, s.Dir, "adapter.yaml", fmt.Sprintf("oracle: {address: %q, tokenFile: adapter-side.token, caFile: oracle-ca.pem}\n"+
		"omni: {endpoint: %q, serviceAccountKeyFile: adapter.key}\ntimeouts: {kubeconfig: 10s}\n%s", s.GRPCAddress(), s.Omni.Endpoint(), rest))
}

func (s *securedSite) get(t require.TestingT, path string) string {
	request, err := http.NewRequest(http.MethodGet, strings.Replace(s.RESTURL, "http:", "https:", 1)+path, nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+pageToken)
	reply, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: s.oracleCA.Pool()}, DisableKeepAlives: true}).RoundTrip(request)
	require.NoError(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	return string(body)
}

// awaitReported waits until check finds nothing wrong with the adapter's credentials, by name, as the oracle lists them.
func (s *securedSite) awaitReported(check func(*assert.CollectT, map[string]restv1.Credential)) {
	s.t.Helper()
	harness.Eventually(s.t, func(c *assert.CollectT) {
		var list restv1.CredentialList
		require.NoError(c, json.Unmarshal([]byte(s.get(c, "/v1/credentials")), &list))
		reported := map[string]restv1.Credential{}
		for _, credential := range list.Credentials {
			if credential.Holder != "oracle" {
				reported[credential.Name] = credential
			}
		}
		require.NotEmpty(c, reported)
		check(c, reported)
	})
}

// awaitTakenUp waits until as many processes have logged that they use a new credential.
func awaitTakenUp(t *testing.T, adapter *harness.Process, processes int, names ...string) {
	t.Helper()
	harness.Eventually(t, func(c *assert.CollectT) {
		for _, name := range names {
			count := 0
			for line := range strings.Lines(adapter.Output()) {
				if strings.Contains(line, "a new credential is in use") && strings.Contains(line, name) {
					count++
				}
			}
			assert.Equal(c, processes, count, name)
		}
	})
}

// renewAll replaces the Omni key, the token and the oracle's authority. Then it ends the old ones, and every connection made with them.
func (s *securedSite) renewAll(adapter *harness.Process, processes int) {
	harness.Eventually(s.t, func(c *assert.CollectT) {
		metrics := s.get(c, "/metrics")
		assert.Regexp(c, `headroom_credential_expiring\{cluster="dev",credential="Omni key"[^}]*\} 1`, metrics)
		assert.Regexp(c, `headroom_credential_expiry_timestamp_seconds\{cluster="dev",credential="oracle CA file"`, metrics)
		assert.Contains(c, s.get(c, "/v1/events"), "credential-expiring")
	})

	s.write("adapter.key", s.Omni.Key(omnisim.Reader))
	s.awaitReported(func(c *assert.CollectT, reported map[string]restv1.Credential) {
		assert.Contains(c, reported["Omni key"].Refused, "Reader role")
	})

	s.write("adapter.key", s.Omni.Key(omnisim.Operator))
	s.replaceTokenAndCertificate("second-0123456789abcdef")
	awaitTakenUp(s.t, adapter, processes, "Omni key", "oracle token", "oracle CA file")
	s.Omni.RemoveKey(s.omniKey)
	s.Omni.Down()
	require.NoError(s.t, s.Omni.Up())
	s.Oracle.Restart()
	s.awaitReported(func(c *assert.CollectT, reported map[string]restv1.Credential) {
		for name, credential := range reported {
			assert.False(c, credential.Due, name)
			assert.Empty(c, credential.Refused, name)
		}
	})
	assert.NotContains(s.t, adapter.Output(), "0123456789abcdef")
}

// renewKubeconfig gives the file another user with the same rights, and takes them from the first.
func renewKubeconfig(t *testing.T, adapter *harness.Process, kube *harness.Kube, path, role string) {
	next := harness.ReadFile(t, kube.KubeconfigOf("successor"))
	bindings := kube.RbacV1().ClusterRoleBindings()
	_, err := bindings.Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "successor"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "successor"}},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	harness.WriteFile(t, filepath.Dir(path), filepath.Base(path), next)
	awaitTakenUp(t, adapter, 1, "kubeconfig")
	require.NoError(t, bindings.Delete(t.Context(), role, metav1.DeleteOptions{}))
}

func TestAdapterRenewsEveryCredentialInPlace(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 64)
	site.AddCluster("dev")
	s, address := secure(t, site), harness.FreeAddress(t)
	// newAutoscaler replaces the listener's files, and returns a caller that knows only the new authority.
	newAutoscaler := func() *adapter {
		ca, err := testcert.NewCA()
		require.NoError(t, err)
		server, serverErr := ca.Server()
		caller, callerErr := ca.Client("cluster-autoscaler")
		require.NoError(t, errors.Join(serverErr, callerErr))
		s.write("cert.pem", string(server.CertPEM))
		s.write("key.pem", string(server.KeyPEM))
		s.write("clients.pem", string(ca.PEM()))
		transport := credentials.NewTLS(&tls.Config{RootCAs: ca.Pool(), Certificates: []tls.Certificate{caller.TLS}})
		return &adapter{t: t, CloudProviderClient: dialAdapter(t, address, grpc.WithTransportCredentials(transport))}
	}
	first := newAutoscaler()
	process := harness.Start(t, nil, harness.Build(t, autoscalerProgram), "--config", s.adapterFile(fmt.Sprintf(
		"metricsListen: %s\nclusters: [{name: dev, listen: %q, groups: [%s], tls: {certFile: cert.pem, keyFile: key.pem, clientCAFile: clients.pem}}]",
		harness.FreeAddress(t), address, workers)))
	first.awaitMax("workers", 6)

	s.renewAll(process, 1)
	second := newAutoscaler()
	harness.Eventually(t, func(c *assert.CollectT) { assert.EqualValues(c, 6, second.group(c, "workers").GetMaxSize()) })
	harness.Eventually(t, func(c *assert.CollectT) { assert.NoError(c, second.grow("workers", 1)) })
	site.AwaitSets(1)
}

func TestAdapterRenewsItsKubeconfigInPlace(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 64)
	kube := site.StartKube("batch")
	kubeconfig := kube.UserWithRules(autoscalerProgram, "adapter")
	a := startAdapter(t, site, "batch", workers, adapterOptions{cluster: "kubeconfig: " + kubeconfig})
	a.awaitMax("workers", 6)

	harness.WriteFile(t, filepath.Dir(kubeconfig), filepath.Base(kubeconfig), "users: [half written")
	a.AwaitOutput("not a whole kubeconfig")
	renewKubeconfig(t, a.Process, kube, kubeconfig, "adapter")

	// An Event is a write, which no watch that was open before can stand in for.
	site.LeaveRoomFor("tiny", 0)
	kube.Run(wholes("job", 1))
	harness.Eventually(t, func(c *assert.CollectT) { assert.NotEmpty(c, kube.Events(c, "NoHeadroom")) })
}

func TestKarpenterRenewsEveryCredentialInPlace(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 64)
	kube := site.StartKube("dev")
	installKarpenter(t, kube, "classes: [{name: worker}]")
	s, kubeconfig := secure(t, site), kube.UserWithRules(karpenterProgram, "karpenter")
	process := harness.Start(t,
		[]string{"METRICS_PORT=" + harness.Port(harness.FreeAddress(t)), "HEALTH_PROBE_PORT=" + harness.Port(harness.FreeAddress(t))},
		harness.Build(t, karpenterProgram), "--config", s.adapterFile("cluster: dev"), "--kubeconfig", kubeconfig, "--", "--disable-leader-election")

	s.renewAll(process, 1)
	renewKubeconfig(t, process, kube, kubeconfig, "karpenter")
	kube.Run(wholes("web", 1))
	kube.AwaitRunning("web", 1)
	assert.Len(t, site.Ours(t, omni.MachineSetType), 1)
}

func TestOneKarpenterAdapterRenewsEveryCredentialInPlace(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 64)
	kube := site.StartKube("dev")
	site.AddSet(omnisim.Set{ID: "dev-workers", Cluster: "dev", Class: "worker"})
	require.NoError(t, site.Omni.AnnotateCluster("dev", autoscale, "true"))
	s, listen := secure(t, site), harness.FreeAddress(t)
	a := oneAdapter{t: t, url: "http://" + listen, file: s.adapterFile("clusters: annotated\nlisten: " + listen)}
	a.Process = harness.Start(t, nil, harness.Build(t, karpenterProgram), "--config", a.file)
	a.awaitState("dev", "serving", "")

	// The supervisor and the cluster's process each follow the files.
	s.renewAll(a.Process, 2)
	site.Omni.RevokeKubeTokens()
	kube.Run(wholes("web", 1))
	kube.AwaitRunning("web", 1)
	assert.Regexp(t, `(?m)^dev +\w+ +0 `, harness.Get(t, a.url+"/healthz"), "the cluster's process was not started again")
}
