package oracle

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/testcert"
	"github.com/headroom-oracle/headroom/internal/testpg"
)

const oneDay = 24 * time.Hour

// awaitCredential waits until check finds nothing wrong with what the oracle lists under a name.
func (s *site) awaitCredential(name string, check func(*assert.CollectT, restv1.Credential)) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		var list restv1.CredentialList
		require.NoError(c, json.Unmarshal([]byte(s.read(c, "/v1/credentials")), &list))
		for _, credential := range list.Credentials {
			if credential.Name == name {
				check(c, credential)
				return
			}
		}
		assert.Fail(c, "no "+name)
	}, patience, 10*tick)
}

func isDue(c *assert.CollectT, credential restv1.Credential) { assert.True(c, credential.Due) }

func isRefused(c *assert.CollectT, credential restv1.Credential) {
	assert.NotEmpty(c, credential.Refused)
}

func isRenewed(c *assert.CollectT, credential restv1.Credential) {
	assert.False(c, credential.Due)
	assert.Empty(c, credential.Refused)
}

// awaitReadsAfter waits for views that are newer than a moment. So the connections behind them work.
func (s *site) awaitReadsAfter(moment time.Time) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		var capacity restv1.Capacity
		require.NoError(c, json.Unmarshal([]byte(s.read(c, "/v1/capacity")), &capacity))
		require.NotEmpty(c, capacity.Hosts)
		views := []restv1.Freshness{{AsOf: capacity.Hosts[0].AsOf, Stale: capacity.Hosts[0].Stale}}
		if capacity.Omni != nil {
			views = append(views, *capacity.Omni)
		}
		for _, view := range views {
			assert.True(c, !view.Stale && view.AsOf != nil && view.AsOf.After(moment), "%+v", view)
		}
	}, patience, 10*tick)
}

func (s *site) edit(old, replacement string) {
	text, err := os.ReadFile(s.path("headroom.yaml"))
	require.NoError(s.t, err)
	require.Contains(s.t, string(text), old)
	s.write("headroom.yaml", strings.Replace(string(text), old, replacement, 1))
}

func TestTheTrueNASKeyIsRenewedInPlace(t *testing.T) {
	t.Parallel()
	s := newSite(t, withTokens)
	first, second := s.nas.APIKey(), s.nas.AddAPIKey(time.Now().Add(300*oneDay))
	s.nas.SetAPIKeyExpiry(first, time.Now().Add(29*oneDay))
	s.start()
	s.awaitCredential("TrueNAS key", isDue)

	s.write("nas.key", "99-"+strings.Repeat("x", 64))
	s.awaitCredential("TrueNAS key", isRefused)
	s.write("nas.key", second)
	s.awaitCredential("TrueNAS key", isRenewed)
	s.nas.DeleteAPIKey(first)
	s.nas.DropConnections()
	s.awaitReadsAfter(time.Now())
	assert.NotContains(t, s.log.String(), second)
}

func TestTheHostsCAFileAndPinAreRenewedInPlace(t *testing.T) {
	t.Parallel()
	s := newSite(t, withTokens)
	stranger, err := testcert.NewCA()
	require.NoError(t, err)
	s.write("nas.pem", string(s.nas.CAPEM()))
	s.edit(fmt.Sprintf("fingerprint: %q", s.nas.Fingerprint()), "caFile: nas.pem")
	s.start()

	s.write("nas.pem", string(stranger.PEM()))
	s.awaitCredential("TrueNAS certificate", isRefused)
	s.write("nas.pem", string(stranger.PEM())+string(s.nas.CAPEM()))
	s.awaitCredential("TrueNAS certificate", isRenewed)

	require.NoError(t, s.nas.UseDefaultCertificate(0))
	s.nas.DropConnections()
	replacedAt := time.Now()
	s.edit("caFile: nas.pem", fmt.Sprintf("fingerprint: %q", s.nas.Fingerprint()))
	s.awaitReadsAfter(replacedAt)
}

func TestTheOmniKeyIsRenewedInPlace(t *testing.T) {
	t.Parallel()
	omni, err := omnisim.Start(omnisim.Config{})
	require.NoError(t, err)
	t.Cleanup(omni.Close)
	first, err := omni.RenewKey(omnisim.Reader, 29*oneDay)
	require.NoError(t, err)
	s := newSite(t, withTokens+fmt.Sprintf("omni: {endpoint: %q, serviceAccountKeyFile: omni.key, settle: 0s}\n", omni.Endpoint()))
	s.write("omni.key", first)
	s.start()
	s.awaitCredential("Omni key", isDue)

	s.write("omni.key", omni.Key(omnisim.None))
	s.awaitCredential("Omni key", isRefused)
	s.write("omni.key", omni.Key(omnisim.Reader))
	s.awaitCredential("Omni key", isRenewed)
	omni.RemoveKey(first)
	omni.Down()
	require.NoError(t, omni.AddClass(omnisim.Class{Name: "added-later", Provider: "truenas"}))
	require.NoError(t, omni.Up())
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Contains(c, s.read(c, "/v1/capacity"), "added-later") }, patience, 10*tick)
}

func TestTheOraclesCertificateIsRenewedInPlace(t *testing.T) {
	t.Parallel()
	s := startSite(t, withTLS)
	expired, err := testcert.SelfSigned("test", time.Now().Add(-2*oneDay), time.Now().Add(-oneDay))
	require.NoError(t, err)
	s.write("tls.pem", string(expired.CertPEM)+string(expired.KeyPEM))
	s.awaitLog("tls.certFile: it expired")

	ca, err := testcert.NewCA()
	require.NoError(t, err)
	next, err := ca.Server()
	require.NoError(t, err)
	s.write("tls.pem", string(next.CertPEM)+string(next.KeyPEM))
	s.awaitLog(reloadedLine)
	for _, address := range []string{s.RESTAddr(), s.GRPCAddr()} {
		conn, err := tls.Dial("tcp", address, &tls.Config{RootCAs: ca.Pool(), NextProtos: []string{"h2", "http/1.1"}})
		require.NoError(t, err)
		assert.NoError(t, conn.Close())
	}
}

func TestTheStoresPasswordIsRenewedInPlace(t *testing.T) {
	t.Parallel()
	postgres := testpg.Start(t)
	require.Empty(t, postgres.Load("CREATE ROLE keeper LOGIN SUPERUSER PASSWORD 'first-secret'"))
	postgres.RequirePasswordOf("keeper")
	withPassword := func(password string) string {
		return strings.Replace(postgres.URL, "headroom@", "keeper:"+password+"@", 1)
	}
	s := newSite(t, withTokens)
	s.write("store.url", withPassword("first-secret"))
	// The chart sets both.
	s.variables = map[string]string{"HEADROOM_STORE_FILE": s.path("store.url"), "HEADROOM_STORE": withPassword("first-secret")}
	s.start()

	// The file may come before the server.
	s.write("store.url", withPassword("second-secret"))
	s.awaitCredential("store password", isRefused)
	require.Empty(t, postgres.Load("ALTER ROLE keeper PASSWORD 'second-secret'"))
	s.awaitCredential("store password", isRenewed)

	postgres.Restart()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Contains(c, s.read(c, "/v1/events"), "config-reloaded", "the store is read on a new connection")
		reply, err := http.Get("http://" + s.RESTAddr() + "/readyz")
		require.NoError(c, err)
		defer reply.Body.Close()
		assert.Equal(c, http.StatusOK, reply.StatusCode)
	}, patience, 10*tick)
	assert.NotContains(t, s.log.String(), "-secret")
}
