package clustered_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/providerdata"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
	"github.com/headroom-oracle/headroom/oracle/internal/platform/clustered"
)

const gib = model.GiB

var rules = clustered.Speaking(providerdata.Proxmox, "storage_selector")

// site is a ledger with one host, on which VMs have no overhead and the system no reserve. So the sums are round.
// Each node has 64 cores and a storage named local of 1,000 GiB.
type site struct {
	*ledger.Ledger
	t    require.TestingT
	now  time.Time
	cfg  model.Config
	view model.HostView
	omni model.OmniView
	ids  int
}

func platforms(string) platform.Platform { return rules }

// newSite names its nodes a, b and so on.
func newSite(t require.TestingT, memoryGiB ...int64) *site {
	s := &site{t: t, now: time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC), view: model.HostView{Pins: true}}
	s.cfg = model.Config{
		Hosts:  []model.HostConfig{{Name: "pve", ProviderID: "proxmox", Platform: "declared", CPURatio: 1, Patience: time.Minute}},
		MaxAge: 5 * time.Minute, Omni: true, Policy: model.Policy{Lead: 30 * time.Minute, Clusters: map[string]model.ClusterPolicy{}},
	}
	for i, memory := range memoryGiB {
		name := string(rune('a' + i))
		s.view.Nodes = append(s.view.Nodes, model.NodeView{Name: name, Memory: gib.Times(memory), Cores: 64})
		s.view.Storages = append(s.view.Storages, model.Storage{Name: "local", Type: "lvmthin", Nodes: []string{name}, Available: 1000 * gib})
	}
	s.omni = model.OmniView{Bootstrapped: s.now}
	for _, cluster := range []string{"batch", "dev"} {
		s.omni.Sets = append(s.omni.Sets, model.Set{ID: cluster + "-control-planes", Cluster: cluster, ControlPlane: true})
	}
	for _, memory := range []int{4, 8, 16, 32} {
		s.addClass(fmt.Sprint("m", memory), memory, "")
	}
	s.Ledger = ledger.New(s.cfg, platforms, time.Time{}, nil)
	return s.read()
}

// addClass adds one with 1 vCPU and a disk of 10 GiB. extra is more provider data, which may choose another storage.
func (s *site) addClass(name string, memoryGiB int, extra string) {
	data := fmt.Sprintf("<<: {cores: 1, sockets: 1, memory: %d, disk_size: 10, storage_selector: 'name == \"local\"'}\n%s", memoryGiB<<10, extra)
	class := rules.ReadClass(data)
	class.Name, class.ProviderID = name, "proxmox"
	s.omni.Classes = append(slices.Clip(s.omni.Classes), class)
}

// read shows the ledger the settings, Omni and the host as they are now.
func (s *site) read() *site { return s.after(time.Second) }

func (s *site) after(pause time.Duration) *site {
	s.now = s.now.Add(pause)
	s.Expire(s.now)
	cfg, view, omni := s.cfg, s.view, s.omni
	cfg.Hosts = slices.Clone(cfg.Hosts)
	view.Nodes, view.Storages, view.VMs = slices.Clone(view.Nodes), slices.Clone(view.Storages), slices.Clone(view.VMs)
	omni.Sets, omni.Requests = slices.Clone(omni.Sets), slices.Clone(omni.Requests)
	view.Began, omni.AsOf = s.now, s.now
	s.Reconfigure(cfg, s.now)
	s.ObserveOmni(omni, s.now)
	s.ObserveHost("pve", view)
	return s
}

func (s *site) fit(class, cluster string) model.Fit {
	fit, err := s.FitClass(class, cluster, s.now)
	require.NoError(s.t, err)
	return fit
}

func (s *site) reserve(request model.Request) (model.Reservation, error) {
	request, err := request.Normalized()
	require.NoError(s.t, err)
	s.ids++
	return s.Reserve(fmt.Sprint("r", s.ids), model.Origin{}, request, s.now)
}

func (s *site) hold(class, cluster string, count int) model.Reservation {
	r, err := s.reserve(model.Request{Class: class, Cluster: cluster, Count: count})
	require.NoError(s.t, err)
	return r
}

// grow does what an adapter and the provider do for one machine, and returns its node.
func (s *site) grow(class, cluster string) string {
	set := fmt.Sprintf("%s-%03d", cluster, s.ids+1)
	r, err := s.reserve(model.Request{Class: class, Cluster: cluster, Names: []string{set}})
	require.NoError(s.t, err)
	s.build(set, class, cluster, r.Nodes[0])
	return r.Nodes[0]
}

// run puts machines on some nodes without asking.
func (s *site) run(class, cluster string, nodes ...string) {
	for _, node := range nodes {
		s.ids++
		s.build(fmt.Sprintf("%s-%03d", cluster, s.ids), class, cluster, node)
	}
}

func (s *site) build(set, class, cluster, node string) {
	shape := s.fit(class, "").Shape
	shape.Node = node
	s.omni.Sets = append(s.omni.Sets, model.Set{ID: set, Cluster: cluster, Class: class, Count: 1, Removable: true, Created: s.now})
	s.omni.Requests = append(s.omni.Requests, model.MachineRequest{ID: set, Set: set, ProviderID: "proxmox", Shape: shape, Created: s.now})
	s.view.VMs = append(s.view.VMs, model.VM{Name: set, Node: node, State: model.VMRunning, CPUs: shape.CPUs, Memory: shape.Memory, Devices: shape.Devices})
	s.read()
}

func (s *site) remove(set string) {
	s.omni.Sets = slices.DeleteFunc(s.omni.Sets, func(other model.Set) bool { return other.ID == set })
	s.omni.Requests = slices.DeleteFunc(s.omni.Requests, func(other model.MachineRequest) bool { return other.ID == set })
	s.view.VMs = slices.DeleteFunc(s.view.VMs, func(vm model.VM) bool { return vm.Name == set })
	s.read()
}

func (s *site) startByHand(node string, memoryGiB int64) {
	s.view.VMs = append(s.view.VMs, model.VM{Name: "by-hand", Node: node, State: model.VMRunning, CPUs: 1, Memory: gib.Times(memoryGiB)})
	s.read()
}

func (s *site) setTerms(cluster string, policy model.ClusterPolicy) {
	clusters := map[string]model.ClusterPolicy{cluster: policy}
	for name, other := range s.cfg.Clusters {
		if name != cluster {
			clusters[name] = other
		}
	}
	s.cfg.Clusters = clusters
	s.read()
}

var givesWay = model.Reclaim{Reasons: model.Reasons()}

func guaranteed(class string, count int) model.ClusterPolicy {
	return model.ClusterPolicy{Reclaim: givesWay, Terms: model.Terms{Guarantee: map[string]int{class: count}}}
}

// owed lists the machines that adapters are to remove.
func (s *site) owed() (machines []model.Machine) {
	for _, debt := range s.Debts(s.now) {
		for _, machine := range debt.Machines {
			if debt.Enforced && machine.Removable {
				machines = append(machines, machine)
			}
		}
	}
	return machines
}

func nodesOf(machines []model.Machine) (nodes []string) {
	for _, machine := range machines {
		nodes = append(nodes, machine.Node)
	}
	slices.Sort(nodes)
	return nodes
}

func requireFits(t *testing.T, s *site, class string, count int, limit model.Limit, reason string) {
	t.Helper()
	fit := s.fit(class, "")
	require.Equal(t, fmt.Sprint(count, " ", limit), fmt.Sprint(fit.Fits, " ", fit.LimitedBy), fit.Reason)
	require.Contains(t, fit.Reason, reason)
}
