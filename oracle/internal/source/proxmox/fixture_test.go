package proxmox

import (
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/pvesim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source/remote"
	"github.com/headroom-oracle/headroom/oracle/internal/source/sourcetest"
)

const gib = pvesim.GiB

// site is a simulated cluster, and one session that reads it again and again.
type site struct {
	*pvesim.Cluster
	t       *testing.T
	host    remote.Host
	session *session
	// ahead is how far the session's clock has been put forward.
	ahead time.Duration
}

// keeper is the API, and keeps the session that it makes.
type keeper struct {
	api
	made **session
}

func (k keeper) Connect(conn *remote.Conn, login remote.Login, log *slog.Logger) remote.Session {
	*k.made = newSession(newClient(conn, login.Secret), k.HugePages)
	return k.api.Connect(conn, remote.Login{}, log)
}

func threeNodes() []pvesim.Node { return []pvesim.Node{{Name: "a"}, {Name: "b"}, {Name: "c"}} }

// newSite has three nodes unless the config names some. The cluster's reports stay as they were at the start.
func newSite(t *testing.T, cfg pvesim.Config) *site {
	t.Helper()
	if cfg.Nodes == nil {
		cfg.Nodes = threeNodes()
	}
	cfg.Lag = time.Hour
	cluster, err := pvesim.Start(cfg)
	require.NoError(t, err)
	t.Cleanup(cluster.Close)

	file := sourcetest.File{Content: map[string]string{"token": cluster.Token(), "ca": string(cluster.CAPEM())}}
	section := Section{Settings: remote.Settings{URL: cluster.URL(), CAFile: "ca"}, TokenFile: "token"}
	s := &site{Cluster: cluster, t: t, host: section.Host(file.Entry()).(remote.Host)}
	require.Empty(t, file.Mistakes)

	// Only remote can make a connection. The session that it reads with has no token, so ours starts afresh.
	opener := s.host
	opener.API = keeper{made: &s.session}
	_, err = opener.Examine(t.Context())
	require.ErrorIs(t, err, errRefused)
	s.session.now = func() time.Time { return time.Now().Add(s.ahead) }
	return s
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
	require.NotContains(s.t, err.Error(), s.Token()[len(s.Token())-12:])
	return err
}

func vmNamed(t *testing.T, view model.HostView, name string) model.VM {
	t.Helper()
	i := slices.IndexFunc(view.VMs, func(vm model.VM) bool { return vm.Name == name })
	require.GreaterOrEqual(t, i, 0, "no VM %s among %v", name, view.VMs)
	return view.VMs[i]
}

func storageOn(t *testing.T, view model.HostView, name, node string) model.Storage {
	t.Helper()
	i := slices.IndexFunc(view.Storages, func(s model.Storage) bool { return s.Name == name && slices.Contains(s.Nodes, node) })
	require.GreaterOrEqual(t, i, 0, "no storage %s on %s", name, node)
	return view.Storages[i]
}

func problems(view model.HostView) (all []string) {
	for _, node := range view.Nodes {
		all = append(all, node.Problem)
	}
	return all
}
