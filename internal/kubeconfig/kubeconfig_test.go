package kubeconfig_test

import (
	"encoding/base64"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/headroom-oracle/headroom/internal/kubeconfig"
)

// tokenFor is a JWT that was issued a year ago. Its last part names its cluster.
func tokenFor(cluster string, end time.Time) string {
	claims := fmt.Sprintf(`{"iat": %d, "exp": %d}`, time.Now().AddDate(-1, 0, 0).Unix(), end.Unix())
	return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + "." + cluster
}

func TestOnlyAKubeconfigOfTheSameClusterIsTakenUp(t *testing.T) {
	// As with Omni's proxy, the token says which cluster answers.
	var revoked atomic.Value
	proxy := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		if token == revoked.Load() {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"kind": "NodeList", "apiVersion": "v1", "items": [{"metadata": {"uid": %q}}]}`, token[strings.LastIndex(token, ".")+1:])
	}))
	t.Cleanup(proxy.Close)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	write := func(server, token string) {
		require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, "{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}], "+
			"clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}], users: [{name: u, user: {token: %q}}]}", server, token), 0o600))
	}
	soon, later := time.Now().AddDate(0, 0, 20).Truncate(time.Second), time.Now().AddDate(1, 0, 0).Truncate(time.Second)
	first := tokenFor("dev", soon)
	write(proxy.URL, first)
	file, err := kubeconfig.Follow(func() (*rest.Config, error) { return clientcmd.BuildConfigFromFlags("", path) }, path)
	require.NoError(t, err)
	go file.Run(t.Context(), slog.New(slog.DiscardHandler))
	client := corev1.NewForConfigOrDie(file.Config())
	requireDev := func() {
		nodes, err := client.Nodes().List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		require.EqualValues(t, "dev", nodes.Items[0].UID)
	}
	await := func(condition func() bool) {
		t.Helper()
		require.Eventually(t, condition, time.Minute, 50*time.Millisecond)
	}
	assert.True(t, file.Status().IsDue(time.Now()))

	for why, change := range map[string]func(){
		"another cluster": func() { write(proxy.URL, tokenFor("batch", later)) },
		"another server":  func() { write(proxy.URL+"/other", tokenFor("dev", later)) },
		"expired":         func() { write(proxy.URL, tokenFor("dev", time.Now().Add(-time.Hour))) },
	} {
		change()
		await(func() bool { return strings.Contains(file.Status().Refused, why) })
		requireDev()
	}

	// The successor may come too late.
	revoked.Store(first)
	write(proxy.URL, tokenFor("dev", later))
	await(func() bool { return file.Status().Ends.Equal(later) })
	requireDev()
	assert.Empty(t, file.Status().Refused)
}
