package harness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/headroom-oracle/headroom/api/client"
	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/sim"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

// Site is one simulated host with Omni, and the real oracle as a process.
type Site struct {
	*sim.Host
	// Proxmox is in the place of Host, on a site that StartProxmoxSite has started.
	Proxmox *sim.Proxmox
	Omni    *omnisim.Omni
	Oracle  *Process
	Client  *client.Client
	RESTURL string
	// Dir holds the oracle's file and Omni's keys.
	Dir string

	t      testing.TB
	world  *sim.World
	config sim.OracleConfig
}

// StartSite has the classes tiny (1 vCPU, 2 GiB) and worker (4 vCPUs, 8 GiB).
// By the oracle's defaults, a host of 64 GiB has 51.5 GiB for guests.
func StartSite(t testing.TB, memoryGiB int64, env ...string) *Site {
	t.Helper()
	s := StartSiteWithoutOracle(t, memoryGiB)
	s.startOracle(env)
	return s
}

func (s *Site) startOracle(env []string) {
	t := s.t
	s.config = sim.OracleConfig{Listen: FreeAddress(t), GRPCListen: FreeAddress(t)}
	s.RESTURL = "http://" + s.config.Listen
	s.Oracle = Start(t, env, Build(t, "headroom"), "serve", "--config", s.Configure(""))
	s.Connect(client.Config{Address: s.config.GRPCListen})
}

// StartSiteWithoutOracle is for a test that starts the oracle itself, and then calls Connect.
func StartSiteWithoutOracle(t testing.TB, memoryGiB int64) *Site {
	t.Helper()
	world, err := sim.Start(t.Context(), sim.Config{Hosts: []sim.HostConfig{{NAS: nassim.Config{Memory: memoryGiB * nassim.GiB, Cores: 32}}}})
	require.NoError(t, err)
	t.Cleanup(world.Close)
	s := &Site{Host: world.Hosts[0], Omni: world.Omni, Dir: t.TempDir(), t: t, world: world}
	s.AddClass("tiny", 1, 2)
	s.AddClass("worker", 4, 8)
	return s
}

// Connect gives the site its client, and waits for the oracle's first fresh answer.
func (s *Site) Connect(config client.Config) {
	s.t.Helper()
	var err error
	s.Client, err = client.New(config)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { assert.NoError(s.t, s.Client.Close()) })
	s.awaitOracle()
}

func (s *Site) awaitOracle() {
	s.t.Helper()
	Eventually(s.t, func(c *assert.CollectT) { assert.Positive(c, s.Fits(c, "tiny")) })
}

// Context ends with the test.
func (s *Site) Context() context.Context { return s.t.Context() }

// Configure rewrites the oracle's file with more top-level YAML, and returns its path.
func (s *Site) Configure(extra string) string {
	s.t.Helper()
	s.config.Extra = extra
	path, err := s.world.WriteOracleConfig(s.Dir, s.config)
	require.NoError(s.t, err)
	return path
}

// ConfigureHost is Configure with more YAML for the host too, such as its memory section.
func (s *Site) ConfigureHost(hostExtra, extra string) {
	s.t.Helper()
	s.config.HostExtra = hostExtra
	s.Configure(extra)
}

// GRPCAddress is the oracle's.
func (s *Site) GRPCAddress() string { return s.config.GRPCListen }

// AdapterFile writes an adapter's file: the oracle and Omni, short timeouts, and rest.
func (s *Site) AdapterFile(name, rest string) string {
	text := fmt.Sprintf("oracle: {address: %q}\n", s.config.GRPCListen)
	if !strings.Contains(rest, "omni:") {
		text += fmt.Sprintf("omni: {endpoint: %q, serviceAccountKeyFile: %s}\n", cmp.Or(s.config.OmniEndpoint, s.Omni.Endpoint()), sim.OperatorKeyFile)
	}
	if !strings.Contains(rest, "timeouts:") {
		text += "timeouts: {leftover: 3s, disconnect: 2s}\n"
	}
	return WriteFile(s.t, s.Dir, name, text+rest)
}

// AddClass adds or replaces a class with a 40 GiB disk.
func (s *Site) AddClass(name string, cpus, memoryGiB int) {
	s.t.Helper()
	hardware := omnisim.Hardware{CPUs: cpus, MemoryMiB: memoryGiB << 10, DiskGiB: 40}
	require.NoError(s.t, s.Omni.AddClass(omnisim.Class{Name: name, Provider: s.ProviderID, Hardware: hardware}))
}

// AddSet adds a set of the user's, and waits for its nodes.
func (s *Site) AddSet(set omnisim.Set) {
	s.t.Helper()
	require.NoError(s.t, s.Omni.AddSet(set))
	_, err := s.Omni.AwaitNodes(s.t.Context(), set.ID, set.Count)
	require.NoError(s.t, err)
}

// AddCluster adds a cluster to Omni, with a control plane of one tiny machine.
func (s *Site) AddCluster(name string) {
	s.t.Helper()
	require.NoError(s.t, s.Omni.AddCluster(name))
	s.AddSet(omnisim.Set{ID: name + "-control-planes", Cluster: name, Class: "tiny", Count: 1, ControlPlane: true})
	if s.Client == nil {
		return
	}
	Eventually(s.t, func(c *assert.CollectT) {
		reply, err := s.Client.ListMachines(s.t.Context(), &headroomv1.ListMachinesRequest{})
		require.NoError(c, err)
		assert.True(c, slices.ContainsFunc(reply.GetMachines(), func(m *headroomv1.Machine) bool { return m.GetCluster() == name }))
		assert.False(c, slices.ContainsFunc(reply.GetMachines(), func(m *headroomv1.Machine) bool { return m.GetLine() == "pending" }))
	})
}

// StartKube is AddCluster with a Kubernetes that its machines join, and that Omni's proxy leads to.
func (s *Site) StartKube(name string) *Kube {
	s.t.Helper()
	k := startKube(s.t)
	s.AddClusterIn(name, k)
	return k
}

// AddClusterIn is AddCluster for machines that join a Kubernetes which is running already.
func (s *Site) AddClusterIn(name string, k *Kube) {
	s.t.Helper()
	k.runKubelets(s, name)
	require.NoError(s.t, s.Omni.ServeKubernetes(name, k.env.Config))
	s.AddCluster(name)
}

// Fits asks the oracle.
func (s *Site) Fits(t require.TestingT, class string) int {
	reply, err := s.Client.GetClass(s.t.Context(), &headroomv1.GetClassRequest{Class: class})
	require.NoError(t, err)
	return int(reply.GetFit().GetFits())
}

// AwaitFits waits for the oracle to give this answer.
func (s *Site) AwaitFits(class string, count int) {
	s.t.Helper()
	Eventually(s.t, func(c *assert.CollectT) {
		assert.Equal(c, count, s.Fits(c, class), "machines of class %s that fit", class)
	})
}

// LeaveRoomFor holds all room but that for count machines of a class.
func (s *Site) LeaveRoomFor(class string, count int) (release func()) {
	s.t.Helper()
	reply, err := s.Client.Reserve(s.t.Context(), &headroomv1.ReserveRequest{
		Class: class, Count: int32(s.Fits(s.t, class) - count), Ttl: durationpb.New(10 * Patience),
	})
	require.NoError(s.t, err)
	return func() {
		_, err := s.Client.Release(s.t.Context(), &headroomv1.ReleaseRequest{Id: reply.GetReservation().GetId()})
		require.NoError(s.t, err)
	}
}

// Ours lists the IDs of the resources of a type that an adapter made.
func (s *Site) Ours(t require.TestingT, kind resource.Type) (ids []string) {
	list, err := s.Omni.State().List(s.t.Context(), resource.NewMetadata("default", kind, "", resource.VersionUndefined))
	require.NoError(t, err)
	for _, r := range list.Items {
		if _, ours := r.Metadata().Labels().Get("headroom.dev/owner"); ours {
			ids = append(ids, r.Metadata().ID())
		}
	}
	return ids
}

// ConfigError returns what Omni says of the machines whose config Talos has refused.
func (s *Site) ConfigError(t require.TestingT) (words string) {
	statuses, err := safe.StateListAll[*omni.ClusterMachineStatus](s.t.Context(), s.Omni.State())
	require.NoError(t, err)
	for status := range statuses.All() {
		words += status.TypedSpec().Value.GetLastConfigError()
	}
	return words
}

// AwaitSets waits until the adapters have exactly count sets, and returns them.
func (s *Site) AwaitSets(count int) (ids []string) {
	s.t.Helper()
	Eventually(s.t, func(c *assert.CollectT) {
		ids = s.Ours(c, omni.MachineSetType)
		assert.Len(c, ids, count)
	})
	return ids
}

// AwaitNothingLeft waits until Omni has nothing of an adapter's, and the host only the given number of VMs.
func (s *Site) AwaitNothingLeft(vms int) {
	s.t.Helper()
	Eventually(s.t, func(c *assert.CollectT) {
		for _, kind := range []resource.Type{omni.MachineSetType, omni.ConfigPatchType, omni.ExtensionsConfigurationType, omni.MachineClassType} {
			assert.Empty(c, s.Ours(c, kind))
		}
		assert.Len(c, s.NAS.VMs(), vms)
	})
}

// LostSets lists the sets of which a machine was wiped or deleted.
func (s *Site) LostSets() (sets []string) {
	for _, loss := range s.Omni.Losses() {
		sets = append(sets, loss.Set)
	}
	slices.Sort(sets)
	return slices.Compact(sets)
}

// RequireNoOverbooking lets the simulated host judge all that was built on it.
func (s *Site) RequireNoOverbooking() {
	s.t.Helper()
	s.NAS.TouchAll()
	require.Empty(s.t, s.Provider.Failures())
	require.Empty(s.t, s.NAS.Refusals())
	require.GreaterOrEqual(s.t, s.NAS.LowestARC(), s.NAS.Config().Memory/8, "ARC keeps its floor")
}
