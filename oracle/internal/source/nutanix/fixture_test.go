package nutanix

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nutanixsim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source/remote"
)

const gib = nutanixsim.GiB

// lab has two nodes with 96 GiB for VMs on each, and a pool of 4,000 GiB.
func lab() nutanixsim.Cluster {
	return nutanixsim.Cluster{
		Name: "lab", Pool: 4000 * gib,
		Hosts: []nutanixsim.Host{
			{Name: "ahv-2", Memory: 128 * gib, System: 32 * gib, Threads: 32},
			{Name: "ahv-1", Memory: 128 * gib, System: 32 * gib, Threads: 48},
		},
		Containers: []nutanixsim.Container{{Name: "vms", ReplicationFactor: 2}},
	}
}

// site is a Prism Central, and a session whose clock the test moves.
type site struct {
	*nutanixsim.Prism
	t       *testing.T
	session *session
	skew    time.Duration
}

func start(t *testing.T, clusters ...nutanixsim.Cluster) *site {
	return startWith(t, nutanixsim.Config{Clusters: clusters, HasV43: true})
}

func startWith(t *testing.T, config nutanixsim.Config) *site {
	t.Helper()
	t.Parallel()
	prism, err := nutanixsim.Start(config)
	require.NoError(t, err)
	t.Cleanup(prism.Close)
	s := &site{Prism: prism, t: t}
	s.logIn(remote.Login{Secret: nutanixsim.APIKey})
	return s
}

// logIn starts a new session, which remembers nothing.
func (s *site) logIn(login remote.Login) {
	conn := &remote.Conn{Origin: s.URL(), Client: s.Client()}
	s.session = api{systemReserve: 32 * model.GiB}.Connect(conn, login, slog.New(slog.DiscardHandler)).(*session)
	s.session.now = func() time.Time { return time.Now().Add(s.skew) }
}

func (s *site) read() model.HostView {
	s.t.Helper()
	view, err := s.session.Read(s.t.Context())
	require.NoError(s.t, err)
	return view
}

func (s *site) failure() error {
	s.t.Helper()
	_, err := s.session.Read(s.t.Context())
	require.Error(s.t, err)
	return err
}

// answer replaces the replies to the paths that contain a text.
func (s *site) answer(pathPart string, code int, body string) {
	s.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, pathPart) {
			return false
		}
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(code)
		fmt.Fprint(w, body)
		return true
	})
}

// callsTo counts the calls to a path since they were last counted.
func (s *site) callsTo(path string) int {
	return len(filter(s.TakeCalls(), func(call string) bool { return call == "GET "+path }))
}

func namesOfVMs(view model.HostView) (names []string) {
	for _, vm := range view.VMs {
		names = append(names, vm.Name)
	}
	return names
}
