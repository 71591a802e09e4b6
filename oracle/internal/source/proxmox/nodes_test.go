package proxmox

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/pvesim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func TestNodesAndTheirMemory(t *testing.T) {
	s := newSite(t, pvesim.Config{
		Nodes: []pvesim.Node{
			{Name: "plain", Memory: 32 * gib, CPUs: 8, SystemUse: 2 * gib},
			{Name: "boots-from-zfs", SystemUse: 2 * gib, ARC: gib},
			{Name: "tank", SystemUse: 2 * gib, ARC: 6 * gib},
		},
		Storages: []pvesim.Storage{{Name: "tank", Type: pvesim.ZFS, Nodes: []string{"tank"}}},
	})
	s.session.hugePages = 40 * model.GiB
	view := s.read()
	require.True(t, view.Pins)
	require.Equal(t, "9.2.11", view.Version)
	require.Empty(t, view.Warnings)
	boots, plain, tank := view.Nodes[0], view.Nodes[1], view.Nodes[2]
	require.Equal(t, model.NodeView{
		Name: "plain", Memory: 32 * model.GiB, Cores: 8, HugePages: 32 * model.GiB, WithoutZFS: true,
		Live: model.LiveMemory{Available: 30 * model.GiB, NotBefore: plain.Live.NotBefore, Arrived: plain.Live.Arrived},
	}, plain)
	require.False(t, boots.WithoutZFS)
	require.Equal(t, 2*model.GiB+240*model.MiB, tank.KeptFree)
	require.Equal(t, []model.Bytes{6 * model.GiB, 56 * model.GiB}, []model.Bytes{tank.Live.ARC, tank.Live.Available})
	require.GreaterOrEqual(t, tank.Live.Arrived.Sub(tank.Live.NotBefore), 3*time.Minute, "the row may be that old")

	// An old size of the cache beside a new figure for free memory would show 20 GiB as the system's.
	require.NoError(t, s.UpdateNode("tank", func(n *pvesim.Node) { n.ARC = 26 * gib }))
	require.Equal(t, tank.Live, s.read().Nodes[2].Live)

	s.SetFault("/nodes/tank/rrddata", pvesim.Fault{Err: &pvesim.Error{Status: 500, Message: "RRD error"}})
	s.ahead += 5 * time.Minute
	tank = s.read().Nodes[2]
	require.Zero(t, tank.Live, "the sample is too old")
	require.Empty(t, tank.Problem)
}

func TestWithoutTheSizeOfTheCacheNothingIsMeasured(t *testing.T) {
	s := newSite(t, pvesim.Config{Nodes: []pvesim.Node{{Name: "eight", ARC: 20 * gib}}, Standalone: true})
	s.SetFault("/nodes/*/rrddata", pvesim.Fault{Body: `{"data":[{"time":60,"memtotal":68719476736,"memused":21474836480.5}]}`})
	view := s.read()
	require.Zero(t, view.Nodes[0].Live)
	require.Contains(t, view.Warnings[0], "(eight) do not give the size of the ZFS cache")
}

func TestANodeThatIsAwayKeepsItsGuestsAndStopsNoOther(t *testing.T) {
	for state, want := range map[pvesim.NodeState]string{
		pvesim.Offline: "is offline", pvesim.Unreachable: "is offline", pvesim.Maintenance: "is in maintenance",
	} {
		s := newSite(t, pvesim.Config{
			Storages: []pvesim.Storage{{Name: "ceph", Type: pvesim.RBD}},
			Guests: []pvesim.Guest{
				{Name: "db", Node: "b", Running: true, Memory: 8 * gib, Disks: []pvesim.Disk{{Storage: "ceph", Size: 50 * gib}}},
				{Name: "idle", Node: "b"},
			},
		})
		s.read()
		require.NoError(t, s.SetNodeState("b", state))
		before := s.Calls("/nodes/b/*")
		view := s.read()
		require.Equal(t, []string{"", want, ""}, problems(view))
		require.Equal(t, state == pvesim.Maintenance, s.Calls("/nodes/b/*") > before, "an offline node is not waited for")
		db := vmNamed(t, view, "db")
		require.True(t, db.TakesRoom())
		require.Equal(t, 8*model.GiB, db.Memory)
		require.Equal(t, model.VMStopped, vmNamed(t, view, "idle").State)
		require.Equal(t, 50*model.GiB, storageOn(t, view, "ceph", "a").Growth)

		require.NoError(t, s.SetNodeState("b", pvesim.Online))
		require.Equal(t, []string{"", "", ""}, problems(s.read()))
	}
}

func TestANodeThatHangsIsWaitedForOnceInAWhile(t *testing.T) {
	s := newSite(t, pvesim.Config{Guests: []pvesim.Guest{{Name: "db", Node: "b", Running: true, Memory: 8 * gib}}})
	s.session.greetingPatience = time.Second
	require.NoError(t, s.SetNodeState("b", pvesim.Hung))
	for range 3 {
		view := s.read()
		require.Equal(t, "does not answer in time", view.Nodes[1].Problem)
		require.Equal(t, 64*model.GiB, view.Nodes[1].Memory)
		require.Equal(t, model.VM{Name: "db", Node: "b", State: model.VMUnknown, CPUs: 1, Memory: 8 * model.GiB}, view.VMs[0])
		require.Contains(t, view.Warnings[len(view.Warnings)-1], "(db) are on nodes that have not answered yet")
	}
	require.Equal(t, 1, s.Calls("/nodes/b/*"))

	require.NoError(t, s.SetNodeState("b", pvesim.Online))
	s.session.greetingPatience, s.ahead = time.Minute, restAfterHang
	require.Equal(t, []string{"", "", ""}, problems(s.read()))
}

func TestAnOddReplyOfOneNodeIsThatNodesProblem(t *testing.T) {
	s := newSite(t, pvesim.Config{Guests: []pvesim.Guest{{Name: "db", Node: "b", Running: true, Memory: 8 * gib}}})
	s.read()
	for _, c := range []struct {
		path, want string
		fault      pvesim.Fault
	}{
		{"status", "gives no memory", pvesim.Fault{Body: `{"data":{}}`}},
		{"status", "no number", pvesim.Fault{Body: `{"data":{"memory":{"total":-1}}}`}},
		{"qemu", "has no data", pvesim.Fault{Body: `{"data":null}`}},
		{"lxc", "cannot be reached", pvesim.Fault{Drop: true}},
		{"qemu/100/config", "guest 100: memory", pvesim.Fault{Body: `{"data":{"memory":"lots"}}`}},
		{"storage", `does not answer ("595 No route to host")`, pvesim.Fault{Err: &pvesim.Error{Status: 595, Message: "No route to host"}}},
	} {
		s.SetFault("/nodes/b/"+c.path, c.fault)
		view := s.read()
		require.Contains(t, view.Nodes[1].Problem, c.want)
		require.Empty(t, view.Nodes[2].Problem)
		require.Equal(t, 8*model.GiB, view.VMs[0].Memory)
		require.True(t, view.VMs[0].TakesRoom())
		s.ClearFaults()
	}
}

func TestWhatFailsTheWholeRead(t *testing.T) {
	s := newSite(t, pvesim.Config{})
	for _, c := range []struct {
		path, want string
		fault      pvesim.Fault
	}{
		{"/cluster/resources", "lists no nodes", pvesim.Fault{Body: `{"data":[]}`}},
		{"/cluster/resources", "is no host name", pvesim.Fault{Body: `{"data":[{"node":"../x"}]}`}},
		{"/storage", "has no data", pvesim.Fault{Body: `{}`}},
		{"/access/permissions", "is not as expected", pvesim.Fault{Body: `<html>`}},
		{"/cluster/mapping/pci", "Proxmox VE 8 or later", pvesim.Fault{Err: &pvesim.Error{Status: 501, Message: "not implemented"}}},
		{"/nodes/b/status", "PVEAuditor", pvesim.Fault{Err: &pvesim.Error{Status: 403, Message: "Permission check failed"}}},
	} {
		s.SetFault(c.path, c.fault)
		require.ErrorContains(t, s.failure(), c.want)
		s.ClearFaults()
	}
	s.SetQuorate(false)
	require.ErrorContains(t, s.failure(), "has no quorum")
}
