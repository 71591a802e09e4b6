package pvesim

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestErrorsAreInTheStatusLine(t *testing.T) {
	s := serve(t, lab())
	require.Equal(t, "500 Configuration file 'nodes/a/qemu-server/100.conf' does not exist", s.status("/nodes/a/qemu/100/config"))
	require.Equal(t, "501 Method 'GET /nope' not implemented", s.status("/nope"))
	for _, path := range []string{"/nodes/a/rrddata", "/nodes?limit=5", "/nodes/b/qemu/100/config?current=true"} {
		require.Equal(t, "400 Parameter verification failed.", s.status(path), path)
	}
	s.SetTokenRevoked(true)
	require.Equal(t, "401 Authentication failed!", s.status("/version"))
}

func TestWeakTokensSeeLessWithoutAnError(t *testing.T) {
	s := serve(t, lab())
	s.SetRights()
	require.Len(t, s.list("/cluster/resources"), 3)
	require.NotContains(t, s.resource("node/a"), "maxmem")
	for _, path := range []string{"/nodes/b/qemu", "/nodes/b/lxc", "/nodes/b/storage", "/storage", "/cluster/mapping/pci"} {
		require.Empty(t, s.list(path), path)
	}
	require.Empty(t, s.object("/access/permissions"))
	require.Equal(t, "403 Permission check failed (/nodes/a, Sys.Audit)", s.status("/nodes/a/status"))

	s.SetRights(Auditor("/pool/infra"))
	require.Len(t, s.list("/cluster/resources?type=vm"), 1)

	s.SetRights(Auditor("/"), NoAccess("/vms/100"))
	require.Empty(t, s.list("/nodes/b/qemu"))
	require.NotContains(t, s.object("/access/permissions"), "/vms/100")
	require.Equal(t, object{"/vms/100": object{}}, s.object("/access/permissions?path=/vms/100"))

	s.SetUserRights(Grant{Path: "/", Privileges: []string{"VM.Audit"}, NoPropagate: true})
	require.Equal(t, object{"/": object{"VM.Audit": 0.0}}, s.object("/access/permissions"))
}

func TestResourcesLagBehindTheNodes(t *testing.T) {
	s := serve(t, lab())
	s.SetLag(time.Hour)
	id, err := s.CreateGuest(Guest{Name: "new", Memory: 4 * GiB, Lock: LockCreate})
	require.NoError(t, err)
	require.Equal(t, object{"id": "qemu/102", "type": "qemu", "vmid": 102.0, "node": "a", "status": "unknown", "lock": "create"}, s.resource("qemu/102"))
	require.Subset(t, s.list("/nodes/a/qemu")[0], object{"name": "VM 102", "maxmem": float64(512 * MiB)})
	require.Len(t, s.object("/nodes/a/qemu/102/config"), 2)

	require.NoError(t, s.UpdateGuest(id, func(g *Guest) { g.Lock = "" }))
	require.Equal(t, "new", s.list("/nodes/a/qemu")[0]["name"])
	require.NotContains(t, s.resource("qemu/102"), "name")
	s.Report()
	require.Equal(t, "new", s.resource("qemu/102")["name"])
}

func TestSilentNodes(t *testing.T) {
	cfg := lab()
	cfg.Lag, cfg.ProxyTimeout = time.Hour, 10*time.Millisecond
	s := serve(t, cfg)
	require.NoError(t, s.SetNodeState("b", Offline))
	require.Equal(t, "595 No route to host", s.status("/nodes/b/qemu"))
	require.Equal(t, "offline", s.resource("node/b")["status"])
	require.Equal(t, "running", s.resource("qemu/100")["status"], "the last report lingers")
	s.SetLag(NoLag)
	require.Equal(t, "unknown", s.resource("qemu/100")["status"])

	require.NoError(t, s.SetNodeState("c", Unreachable))
	require.Equal(t, "595 Connection timed out", s.status("/nodes/c/status"))
	require.Equal(t, 0.0, s.find("/cluster/status", "type", "cluster")["quorate"])
	_, err := s.CreateGuest(Guest{})
	require.ErrorContains(t, err, "no quorum")

	require.NoError(t, s.SetNodeState("c", Hung))
	require.Equal(t, "596 Connection timed out", s.status("/nodes/c/status"))
	require.Equal(t, "unknown", s.resource("node/c")["status"])

	require.NoError(t, s.SetNodeState("b", Maintenance))
	require.Subset(t, s.resource("node/b"), object{"status": "online", "hastate": "maintenance"})
	require.Equal(t, "running", s.resource("qemu/100")["status"], "it starts on boot")
}

func TestConfigsShowPendingValuesUnlessAsked(t *testing.T) {
	s := serve(t, lab())
	before := s.object("/nodes/b/qemu/100/config")
	require.NoError(t, s.UpdateGuest(100, func(g *Guest) {
		g.Pending = &Pending{Memory: 2 * GiB}
		g.Disks = append(g.Disks, Disk{Storage: "thin", Size: GiB, Unused: true})
	}))
	require.Equal(t, "2048", s.object("/nodes/b/qemu/100/config")["memory"])
	current := s.object("/nodes/b/qemu/100/config?current=1")
	require.Subset(t, current, object{"memory": "8192", "scsi0": "thin:vm-100-disk-0,iothread=1,size=32G", "unused0": "thin:vm-100-disk-1"})
	require.NotEqual(t, before["digest"], current["digest"])
	require.Subset(t, s.object("/nodes/b/lxc/101/config"), object{"memory": 1024.0, "rootfs": "tank:subvol-101-disk-0,size=8G"})
}

func TestStoragesComeInAnyOrder(t *testing.T) {
	s := serve(t, lab())
	first := map[any]bool{}
	for range 30 {
		first[s.list("/nodes/a/storage")[0]["storage"]] = true
	}
	require.Greater(t, len(first), 1)
	require.Subset(t, s.find("/nodes/b/storage", "storage", "thick"), object{"enabled": 0.0, "active": 0.0, "total": 0.0})
}

func TestFaults(t *testing.T) {
	s := serve(t, lab())
	s.SetFault("/nodes/a/qemu", Fault{Times: 1, After: func() { _ = s.MigrateGuest(100, "a") }})
	require.Empty(t, s.list("/nodes/a/qemu"))
	require.Empty(t, s.list("/nodes/b/qemu"), "the guest has slipped between the two reads")
	require.Len(t, s.list("/nodes/a/qemu"), 1)
	require.Equal(t, 3, s.Calls("/nodes/*/qemu"))

	s.SetFault(AnyPath, Fault{Err: &Error{Status: 500, Message: "got timeout"}})
	s.SetFault("/nodes/*/lxc", Fault{Body: `{"data":[{}]}`})
	require.Equal(t, "500 got timeout", s.status("/version"))
	require.Len(t, s.list("/nodes/c/lxc"), 1)

	s.SetFault("/version", Fault{Hang: true})
	s.client.Timeout = 50 * time.Millisecond
	_, _, err := s.send(http.MethodGet, "/version", "")
	require.Error(t, err)
	s.client.Timeout = 0
	s.ClearFaults()
	require.Equal(t, "200 OK", s.status("/version"))
}

func TestLargeCluster(t *testing.T) {
	var cfg Config
	for i := range 32 {
		cfg.Nodes = append(cfg.Nodes, Node{Name: fmt.Sprint("n", i), Memory: TiB})
	}
	for i := range 2000 {
		disks := []Disk{{Storage: "local-lvm", Size: 10 * GiB}}
		cfg.Guests = append(cfg.Guests, Guest{Node: fmt.Sprint("n", i%32), Running: true, Memory: 4 * GiB, Disks: disks})
	}
	s := serve(t, cfg)
	guests := s.list("/cluster/resources?type=vm")
	require.Len(t, guests, 2000)
	for _, g := range guests {
		s.object(fmt.Sprintf("/nodes/%s/%s/config", g["node"], g["id"]))
	}
	require.Empty(t, s.Overbooked())
}
