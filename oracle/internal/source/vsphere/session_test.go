package vsphere

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/vcentersim"
	"github.com/headroom-oracle/headroom/oracle/internal/source/remote"
)

func TestCallsOfASession(t *testing.T) {
	config := lab()
	for i := range pageSize {
		config.VMs = append(config.VMs, vcentersim.VM{Name: fmt.Sprint("vm-", i), Host: "esx-a", Datastore: "san"})
	}
	vCenter := start(t, config)
	s := connect(t, vCenter, rightLogin)
	for range 2 {
		view, err := s.Read(t.Context())
		require.NoError(t, err)
		assert.Len(t, view.VMs, pageSize+1)
	}
	require.Len(t, vCenter.Sessions(), 1)
	s.Close()
	assert.Empty(t, vCenter.Sessions())
	assert.Equal(t, []string{
		"RetrieveServiceContent", "Login", "CreateContainerView",
		"RetrievePropertiesEx", "ContinueRetrievePropertiesEx", "HasPrivilegeOnEntities",
		"RetrievePropertiesEx", "ContinueRetrievePropertiesEx", "HasPrivilegeOnEntities",
		"Logout",
	}, calls(vCenter))
}

func TestJoinTokenIsNeverAskedFor(t *testing.T) {
	vCenter := start(t, lab())
	read(t, vCenter)
	var paths []string
	for _, exchange := range vCenter.Exchanges() {
		assert.NotContains(t, exchange.Reply, vcentersim.JoinToken)
		assert.NotContains(t, exchange.Request, "<all>")
		for _, match := range regexp.MustCompile("<pathSet>(.*?)</pathSet>").FindAllStringSubmatch(exchange.Request, -1) {
			paths = append(paths, match[1])
		}
	}
	require.Contains(t, paths, "config.hardware.device")
	for _, path := range paths {
		assert.NotRegexp(t, `^config$|extraConfig`, path)
	}
}

func TestLogsInAgainWhenTheSessionHasEnded(t *testing.T) {
	vCenter := start(t, lab())
	s := connect(t, vCenter, rightLogin)
	before, err := s.Read(t.Context())
	require.NoError(t, err)
	require.NoError(t, vCenter.EndSessions())
	require.Empty(t, vCenter.Sessions())
	after, err := s.Read(t.Context())
	require.NoError(t, err)
	assert.Equal(t, before, after)
}

func TestWrongPasswordIsNotTriedAgainAtOnce(t *testing.T) {
	vCenter := start(t, lab())
	s := connect(t, vCenter, remote.Login{User: vcentersim.User, Secret: "hunter2"})
	for range 6 {
		_, err := s.Read(t.Context())
		require.ErrorContains(t, err, "refused the login of headroom@vsphere.local: check username and passwordFile")
		assert.NotContains(t, err.Error(), "hunter2")
	}
	assert.Equal(t, []string{"RetrieveServiceContent", "Login"}, calls(vCenter))
}

func TestRightsAreCheckedOnEveryRead(t *testing.T) {
	for want, weaken := range map[string]func(*vcentersim.VCenter){
		"may not read the top of the inventory": (*vcentersim.VCenter).DenyRoot,
		"may not read Folder":                   func(v *vcentersim.VCenter) { v.Hide("vm") },
		"may not read HostSystem":               func(v *vcentersim.VCenter) { v.Hide("esx-a") },
		"may not read VirtualMachine":           func(v *vcentersim.VCenter) { v.Hide("db") },
		"no ESXi host":                          func(v *vcentersim.VCenter) { v.Hide("lab") },
	} {
		vCenter := start(t, lab())
		s := connect(t, vCenter, rightLogin)
		_, err := s.Read(t.Context())
		require.NoError(t, err)
		weaken(vCenter)
		_, err = s.Read(t.Context())
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "give it the role Read-only")
	}
}

func examine(ctx context.Context, url string, trust remote.Trust) error {
	_, err := remote.Host{API: api{}, Origin: url, Access: remote.Access{Login: rightLogin, Trust: trust}}.Examine(ctx)
	return err
}

func TestUntrustedCertificateGetsNoPassword(t *testing.T) {
	vCenter := start(t, lab())
	assert.ErrorContains(t, examine(t.Context(), vCenter.URL, remote.Trust{}), "its certificate is not trusted")
	assert.Empty(t, vCenter.Exchanges())
}

func TestOddReplies(t *testing.T) {
	const envelope = `<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/"><Body>%s</Body></Envelope>`
	const content = `<RetrieveServiceContentResponse xmlns="urn:vim25"><returnval>%s</returnval></RetrieveServiceContentResponse>`
	for name, c := range map[string]struct {
		status     int
		body, want string
	}{
		"a web page":       {200, "<html><body>Welcome</body></html>", "is not that of vSphere's API"},
		"nothing":          {200, "", "is not that of vSphere's API"},
		"no result":        {200, fmt.Sprintf(envelope, ""), "is not that of vSphere's API"},
		"an empty result":  {200, fmt.Sprintf(envelope, fmt.Sprintf(content, "")), "is not that of vSphere's API"},
		"an ESXi host":     {200, fmt.Sprintf(envelope, fmt.Sprintf(content, "<about><apiType>HostAgent</apiType></about>")), "give the url of its vCenter"},
		"a fault":          {500, fmt.Sprintf(envelope, "<Fault><faultstring>out of memory</faultstring></Fault>"), `vCenter refused a call ("out of memory")`},
		"still starting":   {503, "no healthy upstream", `"503 Service Unavailable": check that the url is vCenter's`},
		"a redirect":       {307, "", `"307 Temporary Redirect"`},
		"an endless reply": {200, strings.Repeat(" ", remote.MaxReply+1), "has over 32"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}))
		assert.ErrorContains(t, examine(t.Context(), server.URL, remote.Trust{}), c.want, name)
		server.Close()
	}
}

// lapsing is a context whose deadline passes when it is cancelled, so that the test need not wait.
type lapsing struct{ context.Context }

func (l lapsing) Err() error {
	if l.Context.Err() != nil {
		return context.DeadlineExceeded
	}
	return nil
}

func (lapsing) Value(any) any { return nil }

func TestHang(t *testing.T) {
	ctx, lapse := context.WithCancel(t.Context())
	defer lapse()
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		lapse()
		<-r.Context().Done()
	}))
	defer server.Close()
	assert.ErrorContains(t, examine(lapsing{ctx}, server.URL, remote.Trust{}), "did not answer in time")
}
