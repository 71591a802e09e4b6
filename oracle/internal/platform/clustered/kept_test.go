package clustered_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/headroom-oracle/headroom/internal/seeded"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func guaranteedAll(counts map[string]int) model.ClusterPolicy {
	return model.ClusterPolicy{Terms: model.Terms{Guarantee: counts}}
}

func (s *site) balanced() *site {
	s.view.Pins = false
	for i := range s.view.Nodes {
		s.view.Nodes[i].Balanced = true
	}
	return s.read()
}

// emptiest is where a hypervisor or a provider would start a VM.
func (s *site) emptiest() (best string) {
	most := model.Bytes(-1)
	for _, node := range s.view.Nodes {
		free := node.Memory
		for _, vm := range s.view.VMs {
			if vm.Node == node.Name {
				free -= vm.Memory
			}
		}
		if free > most {
			best, most = node.Name, free
		}
	}
	return best
}

// Otherwise the borrower would be drained, granted again, and drained again.
func TestABorrowersGrantNeverAddsToTheDebtsWhoeverChoosesTheNode(t *testing.T) {
	granted := map[string]int{}
	seeded.Check(t, func(t *rapid.T) {
		s := newSite(t, rapid.SliceOfN(rapid.Int64Range(12, 70), 2, 4).Draw(t, "nodes")...)
		chooser := rapid.SampledFrom([]string{"Headroom", "the hypervisor", "the provider"}).Draw(t, "chooser")
		if chooser == "the hypervisor" {
			s.balanced()
		}
		classes := rapid.SampledFrom([]string{"m4", "m8", "m16", "m32"})
		borrow := func() bool {
			class, set := classes.Draw(t, "borrowed"), fmt.Sprint("dev-", s.ids)
			r, err := s.reserve(model.Request{Class: class, Cluster: "dev", Names: []string{set}, CannotPin: chooser == "the provider"})
			if err == nil {
				s.build(set, class, "dev", append(r.Nodes, s.emptiest())[0])
			}
			return err == nil
		}
		s.setTerms("dev", model.ClusterPolicy{Reclaim: givesWay})
		for range rapid.IntRange(0, 5).Draw(t, "before the terms") {
			borrow()
		}
		s.setTerms("batch", guaranteedAll(rapid.MapOfN(classes, rapid.IntRange(1, 2), 1, 2).Draw(t, "guarantee")))
		for range 15 {
			before := s.owed()
			if borrow() {
				require.LessOrEqual(t, len(s.owed()), len(before))
				granted[chooser]++
			} else if len(before) > 0 {
				s.remove(before[0].Set)
			}
		}
	})
	assert.Len(t, granted, 3)
}

func TestAHoldThatTheHypervisorPlacesLeavesAGuaranteeWhole(t *testing.T) {
	s := newSite(t, 32, 32).balanced()
	s.setTerms("batch", guaranteed("m32", 1))
	s.hold("m8", "dev", 1)
	assert.Zero(t, s.fit("m8", "dev").Fits)
	assert.Contains(t, s.fit("m8", "dev").Reason, "is kept for cluster batch; beside that, the hypervisor chooses")
	assert.Equal(t, 1, s.fit("m32", "batch").Fits)
}

func TestAnOrderThatHasNotLandedDrainsNothing(t *testing.T) {
	s := newSite(t, 64, 64, 64)
	s.setTerms("dev", model.ClusterPolicy{Reclaim: givesWay})
	s.run("m8", "dev", "a", "a", "a", "b", "b", "b", "c", "c", "c")
	s.setTerms("batch", guaranteed("m32", 1))
	s.omni.Sets = append(s.omni.Sets, model.Set{ID: "new-control-planes", Cluster: "new", ControlPlane: true, Class: "m8", Count: 3, Created: s.now})
	assert.Empty(t, s.read().owed(), "however the three land, one node keeps 32 GiB")
	assert.Zero(t, s.fit("m32", "batch").Fits, "but it is not known which")

	s.omni.Sets[len(s.omni.Sets)-1].Count = 12
	assert.Len(t, s.read().owed(), 1, "twelve leave only 24 GiB in all")
}

func TestRoomIsKeptForTheClassThatAClusterLacks(t *testing.T) {
	s := newSite(t, 32, 32, 32)
	s.setTerms("dev", model.ClusterPolicy{Reclaim: givesWay})
	s.run("m32", "batch", "a")
	s.run("m8", "dev", "b", "b", "c", "c")
	s.setTerms("batch", guaranteedAll(map[string]int{"m32": 1, "m8": 4}))
	assert.Empty(t, s.owed(), "the four small ones fit")

	s = newSite(t, 32, 48, 16)
	s.setTerms("dev", model.ClusterPolicy{Reclaim: givesWay})
	s.run("m16", "batch", "a", "a")
	s.run("m8", "dev", "b", "b", "b", "b")
	s.setTerms("batch", guaranteedAll(map[string]int{"m16": 2, "m32": 1}))
	assert.Equal(t, []string{"b", "b"}, nodesOf(s.owed()), "the large one does not")
}

func TestAClustersSmallMachinesLeaveRoomForItsLargeOne(t *testing.T) {
	s := newSite(t, 32, 32, 32)
	s.setTerms("dev", model.ClusterPolicy{Reclaim: givesWay})
	s.setTerms("batch", guaranteedAll(map[string]int{"m32": 1, "m8": 2}))
	for s.fit("m8", "dev").Fits > 0 {
		s.grow("m8", "dev")
	}
	s.grow("m8", "batch")
	s.grow("m8", "batch")
	assert.Empty(t, s.owed())
	assert.Equal(t, 1, s.fit("m32", "batch").Fits)
}

func TestAGuaranteeThatNoNodeCouldHoldIsKeptOnlyOfTheSum(t *testing.T) {
	s := newSite(t, 64, 64, 64, 64)
	for _, node := range s.view.Nodes {
		s.startByHand(node.Name, 40)
	}
	s.setTerms("batch", guaranteed("m32", 1))
	assert.Equal(t, 12-4, s.fit("m8", "dev").Fits)

	s = newSite(t, 48, 48, 24)
	s.run("m32", "batch", "a", "b")
	s.setTerms("batch", guaranteed("m32", 3))
	assert.Equal(t, 7-4, s.fit("m8", "dev").Fits, "its own machines do not make way")
}

func TestKeptRoomMovesOffTheOnlyNodeThatAnotherClassCanUse(t *testing.T) {
	s := newSite(t, 32, 32, 16)
	s.view.Nodes[0].Devices = map[string]int{"gpu": 2}
	s.addClass("gpu", 8, "pci_devices: [{mapping: gpu}]")
	s.read().setTerms("batch", guaranteed("m32", 1))
	require.Equal(t, 2, s.fit("gpu", "dev").Fits)
	s.hold("gpu", "dev", 2)
	assert.NotContains(t, s.hold("m8", "dev", 4).Nodes, "b")
	assert.Equal(t, "b", s.grow("m32", "batch"))
}

func TestAHoldIsRenewedOnlyIfItsOwnNodesAreNotKept(t *testing.T) {
	s := newSite(t, 32, 32)
	r := s.hold("m8", "dev", 2)
	require.Equal(t, []string{"a", "b"}, r.Nodes)
	s.setTerms("batch", guaranteed("m16", 2))
	r, err := s.Renew(r, time.Hour, s.now)
	require.NoError(t, err)

	s.setTerms("batch", guaranteed("m32", 1))
	_, err = s.Renew(r, 2*time.Hour, s.now)
	assert.ErrorContains(t, err, "is kept for cluster batch")
}

func TestANodeThatRestartsDrainsNothingOnTheOthers(t *testing.T) {
	s := newSite(t, 32, 32)
	s.setTerms("dev", model.ClusterPolicy{Reclaim: givesWay})
	s.setTerms("batch", guaranteed("m32", 1))
	s.run("m8", "dev", "b", "b")
	s.view.Nodes[0].Problem = "is offline"
	assert.Empty(t, s.read().after(14*time.Minute).owed())
	assert.Equal(t, []string{"b", "b"}, nodesOf(s.after(2*time.Minute).owed()))
}

func TestMachinesOnANodeThatIsOutCostTheirClusterNoOthers(t *testing.T) {
	s := newSite(t, 32, 32)
	s.run("m8", "dev", "b", "b", "a", "a")
	s.view.Nodes[0].Problem = "is offline"
	two := map[string]int{"m8": 2}
	s.setTerms("dev", model.ClusterPolicy{Reclaim: givesWay, Terms: model.Terms{Guarantee: two, Limit: two}})
	s.setTerms("batch", guaranteed("m32", 1))
	assert.Empty(t, s.after(time.Hour).after(time.Hour).owed())

	s.view.Nodes[0].Problem = ""
	assert.Len(t, s.read().after(time.Hour).owed(), 2)
}
