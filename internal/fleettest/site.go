// Package fleettest runs a real fleet in the test's own process, so that an adapter's decisions can be tested quickly.
// Omni and its provider are the simulators. The oracle and Kubernetes are fakes.
package fleettest

import (
	"context"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/sim"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/userfile"
)

const (
	// patience bounds every wait. It is no measure of speed.
	patience = time.Minute
	tick     = 20 * time.Millisecond
	diskGiB  = 40
	cluster  = "dev"
)

// Site is the cluster dev, with one control plane, on the host nas.
// It has the classes small (2 vCPUs, 4 GiB) and large (4 vCPUs, 8 GiB), and ten of each are said to fit.
type Site struct {
	*sim.Host
	Omni    *omnisim.Omni
	Oracle  *Oracle
	Kube    *fake.Clientset
	Cluster *adapter.Cluster
	// Log is the fleet's. Logged returns what it has taken.
	Log *slog.Logger
	// Timeouts may be changed before a Restart.
	Timeouts adapter.Timeouts

	t       testing.TB
	observe bool
	stop    func()
	adapter *adapter.Adapter
	output  output
}

// New returns a site whose fleet does not run yet, so that a test can prepare its Kubernetes first.
func New(t testing.TB, observe bool) *Site {
	t.Helper()
	world, err := sim.Start(t.Context(), sim.Config{})
	require.NoError(t, err)
	t.Cleanup(world.Close)
	s := &Site{Host: world.Hosts[0], Omni: world.Omni, Oracle: newOracle(), Kube: fake.NewSimpleClientset(), t: t, observe: observe, stop: func() {}}
	s.Log = slog.New(slog.NewTextHandler(&s.output, nil))
	t.Cleanup(s.Omni.OnNode(s.registerNode))

	s.AddClass("small", 2, 4)
	s.AddClass("large", 4, 8)
	require.NoError(t, s.Omni.AddCluster(cluster))
	require.NoError(t, s.Omni.AddSet(omnisim.Set{Cluster: cluster, Class: "small", Count: 1, ControlPlane: true}))
	s.Await(func(c *assert.CollectT) { assert.NotEmpty(c, s.nodes(c)) })

	const moment = userfile.Duration(time.Millisecond)
	s.Timeouts = adapter.Timeouts{
		Orphan: moment, Debt: moment, DebtCheck: moment, BudgetWait: moment, CallOff: moment, DrainPatience: moment,
		NodeCheck: userfile.Duration(time.Second),
	}
	s.Kube.PrependReactor("list", "pods", s.listPodsByNode)
	s.newAdapter()
	return s
}

func (s *Site) newAdapter() {
	var err error
	s.adapter, err = adapter.New(adapter.Options{
		Owner:    "test",
		Observe:  s.observe,
		Log:      s.Log,
		Dial:     adapter.AsOperator(omniconn.Config{Endpoint: s.Omni.Endpoint(), ServiceAccountKey: s.Omni.Key(omnisim.Operator)}),
		Timeouts: s.Timeouts,
	})
	require.NoError(s.t, err)
	s.Cluster = s.adapter.AddCluster(adapter.Access{Name: cluster, Oracle: s.Oracle, Kube: s.Kube})
}

// Run starts the fleet, and returns once machines can be added. The fleet ends with the test.
func (s *Site) Run() {
	s.t.Helper()
	s.start()
	s.Await(func(c *assert.CollectT) { assert.Positive(c, s.Cluster.Room("small").Fits) })
}

// Restart puts a new Cluster in place of the old one, as a new process would. It returns once that has read Omni and heard the oracle.
func (s *Site) Restart() {
	s.t.Helper()
	s.stop()
	s.newAdapter()
	s.start()
	s.Await(func(c *assert.CollectT) {
		assert.NoError(c, s.Cluster.Blocked())
		assert.True(c, s.Cluster.HasHeardOracle())
	})
}

func (s *Site) start() {
	ctx, cancel := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	current := s.adapter
	running.Go(func() { current.Run(ctx) })
	s.stop = func() {
		cancel()
		running.Wait()
	}
	s.t.Cleanup(s.stop)
}

// Await waits until check finds nothing wrong.
func (s *Site) Await(check func(c *assert.CollectT)) {
	s.t.Helper()
	require.EventuallyWithT(s.t, check, patience, tick)
}

// AddClass adds or replaces a class, of which ten are said to fit.
func (s *Site) AddClass(name string, cpus, memoryGiB int) {
	s.t.Helper()
	hardware := omnisim.Hardware{CPUs: cpus, MemoryMiB: memoryGiB << 10, DiskGiB: diskGiB}
	require.NoError(s.t, s.Omni.AddClass(omnisim.Class{Name: name, Provider: s.ProviderID, Hardware: hardware}))
	shape := &headroomv1.Shape{Cpus: int64(cpus), Memory: int64(memoryGiB) << 30, Disks: []*headroomv1.Disk{{Size: diskGiB << 30}}}
	s.Oracle.mu.Lock()
	defer s.Oracle.mu.Unlock()
	s.Oracle.fits[name] = &headroomv1.Fit{Class: name, Host: s.Name, Fits: 10, Shape: shape}
}

// SetFits changes how many machines of a class are said to fit, and waits until the fleet has heard.
func (s *Site) SetFits(class string, count int, reason string) {
	s.t.Helper()
	s.Oracle.mu.Lock()
	shape := s.Oracle.fits[class].GetShape()
	s.Oracle.fits[class] = &headroomv1.Fit{Class: class, Host: s.Name, Fits: int32(count), Reason: reason, Shape: shape}
	s.Oracle.mu.Unlock()
	s.Await(func(c *assert.CollectT) { assert.Equal(c, count, s.Cluster.Room(class).Fits) })
}

// SetWarm asks for warm machines of one class, and waits until the fleet has heard.
func (s *Site) SetWarm(class string, count int) {
	s.t.Helper()
	s.Oracle.mu.Lock()
	s.Oracle.warm = map[string]int32{class: int32(count)}
	s.Oracle.mu.Unlock()
	s.Await(func(c *assert.CollectT) { assert.Equal(c, count, s.Cluster.Warm()[class]) })
}

// SetOwed makes the oracle ask for these machines at once, and for no others. It waits until the fleet has heard.
func (s *Site) SetOwed(sets ...string) {
	s.t.Helper()
	s.SetOwedIn(0, sets...)
}

// SetOwedIn is SetOwed for a debt that is always so far from due. Its purpose is "the night shift of batch".
func (s *Site) SetOwedIn(remaining time.Duration, sets ...string) {
	s.t.Helper()
	debt := &headroomv1.Debt{Host: s.Name, Remaining: durationpb.New(remaining), Purpose: "the night shift of batch"}
	for _, set := range sets {
		debt.Machines = append(debt.Machines, &headroomv1.Machine{Set: set})
	}
	s.Oracle.mu.Lock()
	s.Oracle.debts = []*headroomv1.Debt{debt}
	sentBefore := s.Oracle.sent
	s.Oracle.mu.Unlock()
	// The fleet takes in one message before it asks for the next.
	s.Await(func(c *assert.CollectT) {
		s.Oracle.mu.Lock()
		defer s.Oracle.mu.Unlock()
		assert.GreaterOrEqual(c, s.Oracle.sent, sentBefore+2)
	})
}

// LoseOmni takes Omni away, and waits until the fleet has noticed.
func (s *Site) LoseOmni() {
	s.t.Helper()
	s.Omni.Down()
	s.Await(func(c *assert.CollectT) { assert.Error(c, s.Cluster.Fleet().Current()) })
}

// AwaitNode waits until the fleet knows that a machine has joined, and returns its Node.
func (s *Site) AwaitNode(set string) (node *corev1.Node) {
	s.t.Helper()
	s.Await(func(c *assert.CollectT) {
		machine, _ := s.Cluster.Machines.Get(set)
		require.True(c, machine.Joined)
		var err error
		node, err = s.Kube.CoreV1().Nodes().Get(s.t.Context(), machine.NodeName, metav1.GetOptions{})
		require.NoError(c, err)
	})
	return node
}

// Staying lists the machines whose removal has not begun, oldest first.
func (s *Site) Staying() (sets []string) {
	for _, machine := range s.Cluster.Machines.List() {
		if !machine.Removing {
			sets = append(sets, machine.Name)
		}
	}
	return sets
}

func (s *Site) nodes(t require.TestingT) []corev1.Node {
	list, err := s.Kube.CoreV1().Nodes().List(s.t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	return list.Items
}

// registerNode does a kubelet's part, for machines that join.
func (s *Site) registerNode(event omnisim.NodeEvent) {
	if event.Change != omnisim.Joined {
		return
	}
	machine := event.Node
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: machine.Name, Labels: maps.Clone(machine.Kubelet.Registered.Labels), CreationTimestamp: metav1.Now()},
		Spec:       corev1.NodeSpec{ProviderID: machine.Kubelet.ProviderID},
		Status: corev1.NodeStatus{
			NodeInfo:   corev1.NodeSystemInfo{SystemUUID: machine.UUID},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	_, err := s.Kube.CoreV1().Nodes().Create(context.Background(), node, metav1.CreateOptions{})
	assert.NoError(s.t, err)
}

// Logged returns all that Log has taken.
func (s *Site) Logged() string {
	s.output.mu.Lock()
	defer s.output.mu.Unlock()
	return s.output.text.String()
}

type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}
