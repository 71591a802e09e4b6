package bench

import (
	"fmt"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

const (
	vmsPerCluster    = 20
	shiftsPerCluster = 50
	// granted is the cluster that asks for grants. Its guarantee is always free.
	granted = "granted"
)

var (
	small = model.Class{Name: "small", ProviderID: "truenas", Shape: model.Shape{CPUs: 2, Memory: 4 * model.GiB, Disks: []model.Disk{{Size: 40 * model.GiB}}}}
	// noon is the time of week at which every run starts, so that each sees the same shifts.
	noon = time.Date(2027, time.February, 3, 12, 0, 0, 0, time.UTC)
)

// site is one host that is nearly full. Half of its clusters have borrowed, and the others want their guarantees back.
type site struct {
	config model.Config
	omni   model.OmniView
	host   model.HostView
}

func clusterName(i int) string { return fmt.Sprint("cluster-", i) }

func guaranteeOf(count int) model.Terms {
	return model.Terms{Guarantee: map[string]int{small.Name: count}}
}

func newSite(clusters int, now time.Time) site {
	room := int64(clusters*vmsPerCluster + 10)
	s := site{
		config: model.Config{
			Hosts:  []model.HostConfig{{Name: "nas", ProviderID: "truenas", DefaultPool: "tank", CPURatio: 1}},
			MaxAge: time.Hour, Omni: true,
			Policy: model.Policy{
				Lead: 30 * time.Minute, Calendar: model.Calendar{At: now, Shows: noon, Speed: 1},
				Clusters: map[string]model.ClusterPolicy{granted: {Terms: guaranteeOf(5)}},
			},
		},
		omni: model.OmniView{Bootstrapped: now, AsOf: now, Classes: []model.Class{small}},
		host: model.HostView{
			Began: now, Memory: small.Shape.Memory.Times(2 * room), Cores: small.Shape.CPUs * room,
			Pools: []model.Pool{{Name: "tank"}}, Datasets: []model.Dataset{{Name: "tank", Available: 100 * model.TiB}},
		},
	}
	for i := range clusters {
		s.config.Clusters[clusterName(i)] = policyOf(i)
		for vm := range vmsPerCluster {
			s.addVM(clusterName(i), vm, now)
		}
	}
	return s
}

// policyOf spreads a cluster's shifts over the week, at times that few other clusters share.
func policyOf(cluster int) model.ClusterPolicy {
	usual := vmsPerCluster - 7 + 10*(cluster%2)
	policy := model.ClusterPolicy{Reclaim: model.ReclaimTrue(), Terms: guaranteeOf(usual)}
	for i := range shiftsPerCluster {
		from := time.Duration(i/7)*2*time.Hour + time.Duration(cluster)*3*time.Minute
		shift := model.Shift{Window: model.Window{From: from, To: from + time.Hour}, Terms: guaranteeOf(usual + i%3 - 1)}
		shift.Days[i%7] = true
		policy.Shifts = append(policy.Shifts, shift)
	}
	return policy
}

// addVM adds a machine as an adapter would have, in a set of its own.
func (s *site) addVM(cluster string, number int, now time.Time) {
	set := fmt.Sprint(cluster, "-small-", number)
	request, created := set+"-abcdef", now.Add(-time.Duration(number)*time.Hour)
	zvol := model.Zvol{Name: "tank/omni-vms/" + request, Size: 40 * model.GiB, Reserved: 41 * model.GiB}
	s.omni.Sets = append(s.omni.Sets, model.Set{ID: set, Cluster: cluster, Class: small.Name, Count: 1, Nodes: 1, Removable: true, Created: created})
	s.omni.Requests = append(s.omni.Requests, model.MachineRequest{ID: request, Set: set, ProviderID: "truenas", Shape: small.Shape, Created: created})
	s.host.Zvols = append(s.host.Zvols, zvol)
	s.host.VMs = append(s.host.VMs, model.VM{
		Name: request, RequestID: request, State: model.VMRunning, CPUs: small.Shape.CPUs, Memory: small.Shape.Memory, Zvols: []string{zvol.Name},
	})
}
