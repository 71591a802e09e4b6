package kubeaccess_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/headroom-oracle/headroom/internal/kubeaccess"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

const (
	patience = time.Minute
	tick     = 20 * time.Millisecond
)

// site is an Omni with the cluster "home", whose API server answers with who called and what was sent.
type site struct {
	*omnisim.Omni
	t      *testing.T
	config omniconn.Config
	// away keeps Omni's API from the caller, and leaves the proxy alone.
	away  atomic.Bool
	dials atomic.Int32

	mu     sync.Mutex
	logged strings.Builder
}

func startSite(t *testing.T) *site {
	t.Helper()
	omni, err := omnisim.Start(omnisim.Config{})
	require.NoError(t, err)
	t.Cleanup(omni.Close)
	kubernetes := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		if string(body) == "forbidden" {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprintf(w, "%s %v %s%s", r.Header.Get("Impersonate-User"), r.Header["Impersonate-Group"], body, r.Header.Get("Authorization"))
	}))
	t.Cleanup(kubernetes.Close)
	require.NoError(t, omni.AddCluster("home"))
	require.NoError(t, omni.ServeKubernetes("home", &rest.Config{Host: kubernetes.URL}))
	config := omniconn.Config{Endpoint: omni.Endpoint(), ServiceAccountKey: omni.Key(omnisim.Operator), InsecureSkipVerify: true}
	return &site{Omni: omni, t: t, config: config}
}

func (s *site) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.logged.Write(line)
}

func (s *site) log() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.logged.String()
}

func (s *site) dial() (*omniconn.Conn, error) {
	s.dials.Add(1)
	if s.away.Load() {
		return nil, errors.New("no route to Omni")
	}
	return omniconn.Dial(s.config, omniconn.Operator)
}

func (s *site) access(cluster string, lifetime time.Duration) *kubeaccess.Access {
	return kubeaccess.New(s.dial, cluster, kubeaccess.Identity{User: "ann"}, lifetime, slog.New(slog.NewTextHandler(s, nil)))
}

// caller posts a body, and returns the status and the answer, or the error's text.
type caller func(body string) string

func (s *site) caller(access *kubeaccess.Access) caller {
	config, err := access.Config(s.t.Context())
	require.NoError(s.t, err)
	return callerFor(s.t, config)
}

func callerFor(t *testing.T, config *rest.Config) caller {
	t.Helper()
	client, err := rest.HTTPClientFor(config)
	require.NoError(t, err)
	return func(body string) string {
		response, err := client.Post(config.Host, "text/plain", strings.NewReader(body))
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		return fmt.Sprint(response.StatusCode, " ", string(answer))
	}
}

const served = "200 ann [system:authenticated] hello"

func TestAClientOutlivesItsToken(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	call := s.caller(s.access("home", 6*time.Second))
	first := s.KubeTokens()[0]
	for time.Now().Before(first.Expires) {
		require.Equal(t, served, call("hello"))
		time.Sleep(tick)
	}
	assert.Equal(t, served, call("hello"))

	expired, err := s.access("home", time.Hour).Config(t.Context())
	require.NoError(t, err)
	expired.WrapTransport, expired.BearerToken = nil, first.Text
	assert.Contains(t, callerFor(t, expired)("hello"), "401")
}

func TestATokenThatIsStillGoodServesWhileOmniIsAway(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	access := s.access("home", time.Hour)
	call := s.caller(access)
	s.away.Store(true)
	access.Age(31 * time.Minute)
	const calls = 200
	for range calls {
		require.Equal(t, served, call("hello"))
	}
	require.Eventually(t, func() bool { return s.log() != "" }, patience, tick)
	assert.Less(t, s.dials.Load(), int32(calls/4), "it pauses between tries")

	access.Age(30 * time.Minute)
	assert.Contains(t, call("hello"), "no route to Omni")
	assert.Equal(t, 1, strings.Count(s.log(), "no route to Omni"))

	s.away.Store(false)
	require.Eventually(t, func() bool { return call("hello") == served }, patience, tick)
	for _, token := range s.KubeTokens() {
		assert.NotContains(t, s.log(), token.Text)
	}
}

func TestAnOmniThatHangsHoldsUpNoRequest(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	dial := func() (*omniconn.Conn, error) {
		if s.dials.Load() > 0 {
			<-t.Context().Done()
		}
		return s.dial()
	}
	access := kubeaccess.New(dial, "home", kubeaccess.Identity{User: "ann"}, time.Hour, slog.New(slog.DiscardHandler))
	call := s.caller(access)
	access.Age(31 * time.Minute)
	assert.Equal(t, served, call("hello"))

	access.Age(30 * time.Minute)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := access.Config(ended)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestARefusedTokenIsReplacedAndTheRequestSentAgain(t *testing.T) {
	t.Parallel()
	for name, void := range map[string]func(*site){
		"Omni lost its keys": (*site).RevokeKubeTokens,
		"the cluster was made again": func(s *site) {
			require.NoError(s.t, s.RemoveCluster(s.t.Context(), "home"))
			require.NoError(s.t, s.AddCluster("home"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := startSite(t)
			call := s.caller(s.access("home", time.Hour))
			assert.Equal(t, "403 ann [system:authenticated] forbidden", call("forbidden"))
			require.Len(t, s.KubeTokens(), 1, "a refusal by Kubernetes is not the token's fault")
			void(s)
			assert.Equal(t, served, call("hello"))
			assert.Len(t, s.KubeTokens(), 2)
		})
	}
}

func TestCallersShareOneCallToOmni(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	access := kubeaccess.New(s.dial, "home", kubeaccess.Installer(), 0, slog.New(slog.DiscardHandler))
	var callers sync.WaitGroup
	for range 10 {
		callers.Go(func() {
			_, err := access.Config(t.Context())
			assert.NoError(t, err)
		})
	}
	callers.Wait()
	assert.Equal(t, "200 headroom-installer [system:masters] hello", s.caller(access)("hello"))
	assert.Len(t, s.KubeTokens(), 1)
}

func TestErrorsNameCauseAndFix(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	_, err := s.access("hom", time.Hour).Config(t.Context())
	require.ErrorContains(t, err, "has no such cluster")

	s.config.InsecureSkipVerify = false
	assert.Contains(t, s.caller(s.access("home", time.Hour))("hello"), "point SSL_CERT_FILE at its CA")

	s.config.ServiceAccountKey = s.Key(omnisim.Reader)
	_, err = s.access("home", time.Hour).Config(t.Context())
	require.ErrorContains(t, err, "--role Operator")
}
