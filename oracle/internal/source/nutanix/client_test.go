package nutanix

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nutanixsim"
	"github.com/headroom-oracle/headroom/oracle/internal/source/remote"
)

func TestWrongKey(t *testing.T) {
	s := start(t, lab())
	s.logIn(remote.Login{Secret: "not-the-key"})
	err := s.failure()
	assert.ErrorContains(t, err, "put a valid one in apiKeyFile")
	assert.NotContains(t, err.Error(), "not-the-key")
}

func TestWrongPasswordIsNotTriedAgainAtOnce(t *testing.T) {
	s := start(t, lab())
	s.logIn(remote.Login{User: nutanixsim.Username, Secret: "wrong"})
	for range 3 {
		assert.ErrorContains(t, s.failure(), "check username and passwordFile")
	}
	assert.Len(t, s.TakeCalls(), 1)
	s.skew = passwordPause
	assert.ErrorContains(t, s.failure(), "401")
	assert.Len(t, s.TakeCalls(), 1)

	s.logIn(remote.Login{User: nutanixsim.Username, Secret: nutanixsim.Password})
	assert.Len(t, s.read().Nodes, 2)
}

func TestCertificate(t *testing.T) {
	s := start(t, lab())
	host := remote.Host{API: api{}, Origin: s.URL(), Access: remote.Access{Login: remote.Login{Secret: nutanixsim.APIKey}}}
	_, err := host.Examine(t.Context())
	assert.ErrorContains(t, err, "its certificate is not trusted")
	assert.Empty(t, s.TakeCalls())

	host.Fingerprint = s.Fingerprint()
	found, err := host.Examine(t.Context())
	require.NoError(t, err)
	assert.Len(t, found.View.Nodes, 2)
}

func TestRateLimit(t *testing.T) {
	s := start(t, lab())
	s.Throttle(2, "0")
	assert.Len(t, s.read().Nodes, 2)
	assert.Equal(t, 3, s.callsTo(clustersPath))

	s.Throttle(1, "120")
	assert.ErrorContains(t, s.failure(), "raise pollInterval")
	assert.ErrorContains(t, s.failure(), "raise pollInterval")
	assert.Len(t, s.TakeCalls(), 1, "the second read keeps to the pause")
	s.skew = 2 * time.Minute
	assert.Len(t, s.read().Nodes, 2)
}

func TestPauses(t *testing.T) {
	for retryAfter, want := range map[string]time.Duration{
		"": 2 * time.Second, "soon": 2 * time.Second, "-1": 2 * time.Second, "7": 7 * time.Second, "86400": 5 * time.Minute,
	} {
		assert.Equal(t, want, pauseAfter(remote.StatusError{Header: http.Header{"Retry-After": {retryAfter}}}, 2), retryAfter)
	}
}

func TestBusyPrismIsAskedThreeTimes(t *testing.T) {
	s := start(t, lab())
	s.answer(vmsPath, http.StatusServiceUnavailable, "")
	assert.ErrorContains(t, s.failure(), "Prism Central is busy or failing")
	assert.Equal(t, 3, s.callsTo(vmsPath))
}

func TestOddReplies(t *testing.T) {
	s := start(t, lab())
	one := func(row string) string {
		return `{"data": [` + strings.ReplaceAll(row, "LAB", s.ClusterID(0)) + `], "metadata": {"totalAvailableResults": 1}}`
	}
	for _, c := range []struct {
		path       string
		code       int
		body, want string
	}{
		{clustersPath, http.StatusNotFound, "", "not of a cluster's Prism Element"},
		{clustersPath, http.StatusOK, "<html>", "is not as expected"},
		{"/hosts", http.StatusInternalServerError, "", "busy or failing"},
		{"/stats/clusters/", http.StatusForbidden, "", "the login may not read that"},
		{vmsPath, http.StatusForbidden, "", "the login may not read that"},
		{vmsPath, http.StatusOK, "{}", "it has no totalAvailableResults"},
		{vmsPath, http.StatusOK, `{"metadata": {"totalAvailableResults": 10001}}`, "has over 10000 entries"},
		{vmsPath, http.StatusOK, one(`{"name": "a"}`), "an entry has no ID"},
		{vmsPath, http.StatusOK, one(`{"extId": "1", "memorySizeBytes": "8G"}`), "is not as expected"},
		{vmsPath, http.StatusOK, one(`{"extId": "1", "name": "a", "powerState": "ON", "cluster": {"extId": "LAB"}}`), `VM "a" has no memory`},
		{vmsPath, http.StatusOK, one(`{"extId": "1", "name": "a", "powerState": "ON"}`), `VM "a" is in no cluster`},
		{containersPath, http.StatusOK, one(`{"extId": "1", "name": "a", "clusterExtId": "LAB"}`), "has no replication factor"},
	} {
		s.answer(c.path, c.code, c.body)
		assert.ErrorContains(t, s.failure(), c.want, fmt.Sprint(c))
	}
}

func TestHang(t *testing.T) {
	s := start(t, lab())
	s.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		<-r.Context().Done()
		return true
	})
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := s.session.Read(ctx)
	assert.ErrorContains(t, err, "did not answer in time")
}
