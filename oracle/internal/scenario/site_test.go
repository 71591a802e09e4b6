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
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

var sizes = map[string]ledger.Shape{
	"small":  {CPUs: 2, Memory: 4 * ledger.GiB, Disks: []ledger.Disk{{Size: 40 * ledger.GiB}}},
	"medium": {CPUs: 4, Memory: 12 * ledger.GiB, Disks: []ledger.Disk{{Size: 80 * ledger.GiB}}},
	"odd":    {CPUs: 2, Memory: 14 * ledger.GiB, Disks: []ledger.Disk{{Size: 40 * ledger.GiB}}},
	"etl":    {CPUs: 4, Memory: 16 * ledger.GiB, Disks: []ledger.Disk{{Size: 100 * ledger.GiB}}},
}

// lopsided are classes for scenarios alone. Each is large in one resource and small in the others.
var lopsided = map[string]ledger.Shape{
	"highmem": {CPUs: 2, Memory: 64 * ledger.GiB, Disks: []ledger.Disk{{Size: 40 * ledger.GiB}}},
	"compute": {CPUs: 30, Memory: 4 * ledger.GiB, Disks: []ledger.Disk{{Size: 40 * ledger.GiB}}},
}

// site is a ledger whose sources show every change at once.
type site struct {
	*ledger.Ledger
	now     time.Time
	zone    *time.Location
	nas     ledger.HostView
	classes map[string]ledger.Shape
	// simulated says that nas is a read of a simulated host, which shows the VMs of sets by itself.
	simulated bool
	sets      []ledger.Set
	made      int
	reads     int

	clusters        []string
	failed          []string
	deletedClass    string
	providerOffline bool
}

func loadPolicy(t *testing.T, text string) ledger.Config {
	path := filepath.Join(t.TempDir(), "headroom.yaml")
	require.NoError(t, os.WriteFile(path, []byte("omni: {}\n"+text), 0o600))
	cfg, err := config.LoadWithoutSecrets(path)
	require.NoError(t, err)
	return cfg.Ledger
}

func newSite(cfg ledger.Config, memory ledger.Bytes) *site {
	return &site{Ledger: ledger.New(cfg, time.Time{}, nil), classes: maps.Clone(sizes), zone: cfg.Timezone.Location, clusters: slices.Collect(maps.Keys(cfg.Clusters)), nas: ledger.HostView{
		Memory: memory, Cores: 32, Pools: []ledger.Pool{{Name: "default"}}, Datasets: []ledger.Dataset{{Name: "default", Available: 8 * ledger.TiB}},
	}}
}

func (s *site) at(now time.Time) {
	s.now = now
	s.Expire(now)
	omni := ledger.OmniView{Bootstrapped: now, AsOf: now, Sets: slices.Clone(s.sets), Providers: map[string]bool{"truenas": !s.providerOffline}}
	for name, shape := range s.classes {
		if name != s.deletedClass {
			omni.Classes = append(omni.Classes, ledger.Class{Name: name, ProviderID: "truenas", Shape: shape})
		}
	}
	for _, cluster := range s.clusters {
		omni.Sets = append(omni.Sets, ledger.Set{ID: cluster + "-control-planes", Cluster: cluster, ControlPlane: true})
	}
	nas := s.nas
	// Reads of the same minute are each a little later than the one before.
	s.reads++
	nas.Began, nas.VMs = now.Add(time.Duration(s.reads)), slices.Clone(nas.VMs)
	for _, set := range s.sets {
		shape := s.classes[set.Class]
		omni.Requests = append(omni.Requests, ledger.MachineRequest{
			ID: set.ID, Set: set.ID, ProviderID: "truenas", Shape: shape, Created: set.Created, Failed: slices.Contains(s.failed, set.ID),
		})
		if !s.simulated {
			nas.VMs = append(nas.VMs, ledger.VM{Name: set.ID, RequestID: set.ID, State: ledger.VMRunning, CPUs: shape.CPUs, Memory: shape.Memory})
		}
	}
	s.ObserveOmni(omni, now)
	s.ObserveHost("nas", nas)
}

// grow returns the sets that it was granted, which are numbered in the order of their making.
func (s *site) grow(cluster, class string, count int) (names []string) {
	for range count {
		name := fmt.Sprintf("%s-%d", cluster, s.made+1)
		request, _ := ledger.Request{Class: class, Cluster: cluster, Names: []string{name}}.Normalized()
		if _, err := s.Reserve(name, ledger.Origin{}, request, s.now); err != nil {
			break
		}
		s.made++
		s.sets = append(s.sets, ledger.Set{ID: name, Cluster: cluster, Class: class, Count: 1, Removable: true, Created: s.now.Add(time.Duration(s.made))})
		names = append(names, name)
		s.at(s.now)
	}
	return names
}

func (s *site) set(name string) *ledger.Set {
	return &s.sets[slices.IndexFunc(s.sets, func(set ledger.Set) bool { return set.ID == name })]
}

func (s *site) remove(names ...string) {
	s.sets = slices.DeleteFunc(s.sets, func(set ledger.Set) bool { return slices.Contains(names, set.ID) })
	s.at(s.now)
}

func (s *site) owed(cluster string) (names []string, by time.Time) {
	for _, debt := range s.Share(cluster, s.now).Debts {
		for _, machine := range debt.Machines {
			names, by = append(names, cmp.Or(machine.Set, machine.Reservation)), debt.By
		}
	}
	return names, by
}
