package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

var sizes = map[string]model.Shape{
	"small":  {CPUs: 2, Memory: 4 * model.GiB, Disks: []model.Disk{{Size: 40 * model.GiB}}},
	"medium": {CPUs: 4, Memory: 12 * model.GiB, Disks: []model.Disk{{Size: 80 * model.GiB}}},
	"odd":    {CPUs: 2, Memory: 14 * model.GiB, Disks: []model.Disk{{Size: 40 * model.GiB}}},
	"etl":    {CPUs: 4, Memory: 16 * model.GiB, Disks: []model.Disk{{Size: 100 * model.GiB}}},
}

// lopsided are classes for scenarios alone. Each is large in one resource and small in the others.
var lopsided = map[string]model.Shape{
	"highmem": {CPUs: 2, Memory: 64 * model.GiB, Disks: []model.Disk{{Size: 40 * model.GiB}}},
	"compute": {CPUs: 30, Memory: 4 * model.GiB, Disks: []model.Disk{{Size: 40 * model.GiB}}},
}

// site is a ledger whose sources show every change at once.
type site struct {
	*ledger.Ledger
	now     time.Time
	zone    *time.Location
	nas     model.HostView
	classes map[string]model.Shape
	// simulated says that nas is a read of a simulated host, which shows the VMs of sets by itself.
	simulated bool
	sets      []model.Set
	made      int
	reads     int

	clusters        []string
	failed          []string
	deletedClass    string
	providerOffline bool

	// apps is what the system and its apps use. While it is 0, the host gives no samples.
	apps model.Bytes
	// sampleAge is how long before a read its sample may have been taken.
	sampleAge time.Duration
	// readyMade are the machines of the ready-made classes, and wiping those of them that a set has just let go.
	readyMade []model.ReadyMadeMachine
	wiping    []string
	demands   map[string]model.Demand
}

func loadPolicy(t *testing.T, text string) model.Config {
	path := filepath.Join(t.TempDir(), "headroom.yaml")
	require.NoError(t, os.WriteFile(path, []byte("omni: {}\n"+text), 0o600))
	cfg, err := config.LoadWithoutSecrets(path)
	require.NoError(t, err)
	return cfg.Ledger
}

func newSite(cfg model.Config, memory model.Bytes) *site {
	return &site{Ledger: ledger.New(cfg, hypervisors.Platform, time.Time{}, nil), classes: maps.Clone(sizes), demands: map[string]model.Demand{}, zone: cfg.Timezone.Location, clusters: slices.Collect(maps.Keys(cfg.Clusters)), nas: model.HostView{
		Memory: memory, Cores: 32, Pools: []model.Pool{{Name: "default"}}, Datasets: []model.Dataset{{Name: "default", Available: 8 * model.TiB}},
	}}
}

func (s *site) at(now time.Time) {
	s.now = now
	s.Expire(now)
	omni := model.OmniView{Bootstrapped: now, AsOf: now, Sets: slices.Clone(s.sets), Providers: map[string]bool{"truenas": !s.providerOffline}}
	for name, shape := range s.classes {
		if name != s.deletedClass {
			omni.Classes = append(omni.Classes, model.Class{Name: name, ProviderID: "truenas", Shape: shape})
		}
	}
	for _, cluster := range s.clusters {
		omni.Sets = append(omni.Sets, model.Set{ID: cluster + "-control-planes", Cluster: cluster, ControlPlane: true})
	}
	nas := s.nas
	// Reads of the same minute are each a little later than the one before.
	s.reads++
	nas.Began, nas.VMs = now.Add(time.Duration(s.reads)), slices.Clone(nas.VMs)
	s.showReadyMade(&omni)
	for _, set := range s.sets {
		shape, isBuilt := s.classes[set.Class]
		if !isBuilt {
			continue
		}
		omni.Requests = append(omni.Requests, model.MachineRequest{
			ID: set.ID, Set: set.ID, ProviderID: "truenas", Shape: shape, Created: set.Created, Failed: slices.Contains(s.failed, set.ID),
		})
		if !s.simulated {
			nas.VMs = append(nas.VMs, model.VM{Name: set.ID, RequestID: set.ID, State: model.VMRunning, CPUs: shape.CPUs, Memory: shape.Memory})
		}
	}
	if s.apps > 0 {
		nas.Live = s.sample(nas)
	}
	s.ObserveOmni(omni, now)
	s.ObserveHost("nas", nas)
}

// sample is of a host whose guests use all their memory, and whose cache takes the rest.
func (s *site) sample(nas model.HostView) model.LiveMemory {
	live := model.LiveMemory{Available: model.MiB, ARC: nas.Memory - s.apps - model.MiB, NotBefore: nas.Began.Add(-s.sampleAge), Arrived: nas.Began}
	for _, vm := range nas.VMs {
		live.ARC -= vm.Memory
	}
	return live
}

// showReadyMade does as Omni does: it gives each set the first free machine of its class, and wipes one that a set lets go.
func (s *site) showReadyMade(omni *model.OmniView) {
	for i := range s.readyMade {
		machine := &s.readyMade[i]
		if machine.Set != "" && !slices.ContainsFunc(s.sets, func(set model.Set) bool { return set.ID == machine.Set }) {
			machine.Set, s.wiping = "", append(s.wiping, machine.ID)
		}
		for j := range s.sets {
			set := &s.sets[j]
			if set.Nodes == 0 && machine.Set == "" && !slices.Contains(s.wiping, machine.ID) && slices.Contains(machine.Classes, set.Class) {
				machine.Set, set.Nodes, omni.Sets[j].Nodes = set.ID, 1, 1
			}
		}
		machine.Available = machine.Set == "" && !slices.Contains(s.wiping, machine.ID)
		for _, class := range machine.Classes {
			omni.Classes = append(omni.Classes, model.Class{Name: class, ReadyMade: true})
		}
	}
	omni.ReadyMade = slices.Clone(s.readyMade)
}

// grow returns the sets that it was granted, which are numbered in the order of their making.
func (s *site) grow(cluster, class string, count int) (names []string) {
	for range count {
		name := fmt.Sprintf("%s-%d", cluster, s.made+1)
		request, _ := model.Request{Class: class, Cluster: cluster, Names: []string{name}}.Normalized()
		if _, err := s.Reserve(name, model.Origin{}, request, s.now); err != nil {
			break
		}
		s.made++
		s.sets = append(s.sets, model.Set{ID: name, Cluster: cluster, Class: class, Count: 1, Removable: true, Created: s.now.Add(time.Duration(s.made))})
		names = append(names, name)
		s.at(s.now)
	}
	return names
}

func (s *site) set(name string) *model.Set {
	return &s.sets[slices.IndexFunc(s.sets, func(set model.Set) bool { return set.ID == name })]
}

func (s *site) remove(names ...string) {
	s.sets = slices.DeleteFunc(s.sets, func(set model.Set) bool { return slices.Contains(names, set.ID) })
	s.at(s.now)
}

func (s *site) owed(cluster string) (names []string, by time.Time) {
	for _, debt := range s.Standings(s.now).Of(cluster).Debts {
		for _, machine := range debt.Machines {
			names, by = append(names, cmp.Or(machine.Set, machine.Reservation)), debt.By
		}
	}
	return names, by
}
