package clustered_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/explain"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func TestAGuaranteeIsKeptInOnePiece(t *testing.T) {
	s := newSite(t, 32, 32, 32)
	s.setTerms("batch", guaranteed("m32", 1))
	require.Equal(t, 8, s.fit("m8", "dev").Fits)
	for range 8 {
		assert.NotEqual(t, "a", s.grow("m8", "dev"))
	}
	assert.Contains(t, s.fit("m8", "dev").Reason, "is kept for cluster batch")
	assert.Empty(t, s.owed())
	assert.Equal(t, "a", s.grow("m32", "batch"))
}

func TestADebtEmptiesOneNodeThoughTheSumHasTheRoom(t *testing.T) {
	s := newSite(t, 32, 32, 32, 32)
	s.run("m8", "dev", "a", "a", "a", "b", "b", "c", "c", "c", "d")
	s.startByHand("d", 4)
	s.setTerms("dev", guaranteed("m8", 1))
	s.setTerms("batch", guaranteed("m32", 1))

	e, err := explain.Class(s.State, "m32", "batch", 1, s.now)
	require.NoError(t, err)
	assert.Contains(t, e.Summary, "is short of 12 GiB of memory on node d")
	assert.Equal(t, 12*gib, e.Shortfall.Memory)
	assert.Equal(t, 1, e.MoreFits)

	require.Equal(t, []string{"b", "b"}, nodesOf(s.owed()), "no drain would empty d")
	s.remove(s.owed()[0].Set)
	assert.Zero(t, s.fit("m8", "dev").Fits, "what is freed is not lent again")
	require.Equal(t, []string{"b"}, nodesOf(s.owed()))
	s.remove(s.owed()[0].Set)
	assert.Empty(t, s.owed())
	assert.Equal(t, "b", s.grow("m32", "batch"))
}

func TestNothingIsDrainedWhereItWouldNotHelp(t *testing.T) {
	s := newSite(t, 32, 32)
	s.run("m8", "dev", "a", "a", "b", "b")
	s.setTerms("dev", guaranteed("m8", 3))
	s.setTerms("batch", guaranteed("m32", 1))
	assert.Empty(t, s.owed(), "either node would cost dev a guaranteed machine")
	assert.Empty(t, s.Debts(s.now), "and nothing is asked of a person")

	s.setTerms("dev", guaranteed("m8", 2))
	s.view.Nodes[0].Problem = "is offline"
	assert.Equal(t, []string{"b", "b"}, nodesOf(s.read().owed()))
}

func TestOnlyTheNodeThatIsShortIsOwed(t *testing.T) {
	s := newSite(t, 64, 64, 640)
	s.cfg.Hosts[0].ARCFloor = model.Portion{Size: 8 * gib}
	s.setTerms("dev", model.ClusterPolicy{Reclaim: givesWay})
	s.run("m16", "dev", "b", "b", "b", "a", "a", "a")
	s.startByHand("b", 12)
	assert.Empty(t, s.owed(), "it has not lasted")
	s.after(40 * time.Second).after(40 * time.Second)
	assert.Equal(t, []string{"b"}, nodesOf(s.owed()))
	assert.Equal(t, "the ARC floor of 8 GiB on node b of host pve", s.Debts(s.now)[0].Purpose)

	everyDay := [7]bool{true, true, true, true, true, true, true}
	s.remove(s.owed()[0].Set)
	s.cfg.Hosts[0].FloorShifts = []model.FloorShift{{
		Window: model.Window{Days: everyDay, From: 12*time.Hour + 20*time.Minute, To: 14 * time.Hour}, ARCFloor: model.Portion{Size: 18 * gib},
	}}
	assert.Equal(t, []string{"a"}, nodesOf(s.read().owed()), "a has 16 GiB left for the shift's floor, and b has 20")
	assert.NotContains(t, s.hold("m4", "", s.fit("m4", "").Fits).Nodes, "b")
}

func TestADeviceTakesTurns(t *testing.T) {
	s := newSite(t, 64, 64)
	s.view.Nodes[0].Devices = map[string]int{"gpu": 1}
	s.addClass("gpu", 8, "pci_devices: [{mapping: gpu}]")
	s.read().run("gpu", "dev", "a")
	s.run("m8", "dev", "a", "b")
	s.setTerms("dev", guaranteed("m8", 2))
	s.setTerms("batch", guaranteed("gpu", 1))
	require.Len(t, s.owed(), 1)
	require.Equal(t, "gpu", s.owed()[0].Class)
	s.remove(s.owed()[0].Set)
	assert.Zero(t, s.fit("gpu", "dev").Fits)

	s.run("m16", "batch", "b")
	assert.Zero(t, s.fit("gpu", "dev").Fits, "the device stays kept when batch has used its guaranteed memory otherwise")
	assert.Equal(t, "a", s.grow("gpu", "batch"))
}

func TestAHigherPriorityGetsOneNodeEmptied(t *testing.T) {
	s := newSite(t, 32, 32, 32)
	s.run("m8", "dev", "a", "a", "b", "c", "c")
	s.setTerms("dev", model.ClusterPolicy{Reclaim: givesWay})
	s.setTerms("batch", model.ClusterPolicy{Priority: 1})
	_, err := s.SetDemand("batch", model.Demand{Machines: map[string]int{"m32": 1}}, s.now)
	require.NoError(t, err)
	require.Equal(t, []string{"b"}, nodesOf(s.owed()))
	s.remove(s.owed()[0].Set)
	assert.NotContains(t, s.hold("m8", "dev", s.fit("m8", "dev").Fits).Nodes, "b")
	assert.Equal(t, "b", s.grow("m32", "batch"))
}

func TestAClaimFreesItsMemoryOnOneNode(t *testing.T) {
	s := newSite(t, 32, 32)
	s.setTerms("dev", model.ClusterPolicy{Reclaim: givesWay})
	s.run("m8", "dev", "a", "a", "a", "b", "b")
	claim := model.Claim{ID: "c", Memory: 24 * gib, From: s.now, Until: s.now.Add(time.Hour)}
	status, err := s.QuoteClaim(claim, s.now)
	require.NoError(t, err)
	assert.Equal(t, "b", status.Node)
	assert.Equal(t, []string{"b"}, nodesOf(status.Drains))
	for node, refusal := range map[string]string{"x": `has no node "x"`, "": "short of 8 GiB of memory on node b"} {
		_, err = s.QuoteClaim(model.Claim{Memory: 40 * gib, Node: node, From: claim.From, Until: claim.Until}, s.now)
		assert.ErrorContains(t, err, refusal)
	}

	s.SetClaims([]model.Claim{status.Claim}, s.now)
	assert.Empty(t, s.NewlyMet(s.now), "24 GiB are free in all, but not on b")
	s.remove(s.owed()[0].Set)
	met := s.NewlyMet(s.now)
	require.Len(t, met, 1)
	s.SetClaims(met, s.now)
	assert.Equal(t, 1, s.fit("m8", "dev").Fits)
	s.startByHand("b", 24)
	assert.Equal(t, 1, s.fit("m8", "dev").Fits, "the VM takes the claim's place")
}

func TestTheForecastKnowsThatGuaranteesMustFitInWholeMachines(t *testing.T) {
	s := newSite(t, 48, 48)
	s.setTerms("batch", guaranteed("m32", 2))
	assert.Empty(t, explain.Forecast(s.State, s.now).Warnings)
	s.setTerms("batch", guaranteed("m32", 3))
	assert.Contains(t, fmt.Sprint(explain.Forecast(s.State, s.now).Warnings), "have no room for 1 of the machines that cluster batch is guaranteed")
}

func TestALendersClaimNamesWhatGoesOnceItsPodsWait(t *testing.T) {
	s := newSite(t, 32)
	s.setTerms("batch", model.ClusterPolicy{Lend: true, Terms: model.Terms{Guarantee: map[string]int{"m16": 1}}})
	s.setTerms("dev", model.ClusterPolicy{Reclaim: givesWay})
	s.run("m16", "batch", "a")
	s.run("m8", "dev", "a", "a")
	status, err := s.QuoteClaim(model.Claim{Cluster: "batch", Class: "m8", Count: 2, From: s.now, Until: s.now.Add(time.Hour)}, s.now)
	require.NoError(t, err)
	assert.Len(t, status.Drains, 2)
	assert.Contains(t, status.Warnings[0], "go only once its pods wait")
}
