package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/api/restv1"
)

func TestTermsStandOnTheRowOfTheirHost(t *testing.T) {
	dev := restv1.Cluster{
		Name: "dev",
		Terms: restv1.Terms{
			Guarantee: map[string]int{"etl": 8, "small": 2, "typo": 1}, Limit: map[string]int{"small": 4}, Warm: map[string]int{"gpu": 1},
		},
		Hosts: []restv1.HostShare{{Host: "nas", Use: restv1.Amount{Memory: 16 << 30}}, {Host: "nas2"}},
	}
	assert.Equal(t, [][]string{
		{"dev", "", "0 B", "0 B", "1 typo", "", "", "none", "", ""},
		{"dev", "nas", "16 GiB", "0 B", "8 etl", "", "", "none", "", ""},
		{"dev", "nas2", "0 B", "0 B", "2 small", "4 small", "", "none", "", ""},
		{"dev", "nas3", "0 B", "0 B", "", "", "1 gpu", "none", "", ""},
	}, clusterRows(dev, map[string]string{"etl": "nas", "small": "nas2", "gpu": "nas3"}))
}

func TestClustersShowWhyTheyOweAndWhatTheyWaitFor(t *testing.T) {
	var p page
	drawClusters(&p, restv1.ClusterList{Clusters: []restv1.Cluster{{
		Name: "dev", Reclaim: true, ReclaimFor: []string{"limit", "host"}, Priority: 2, Lend: true,
		Terms:     restv1.Terms{Guarantee: map[string]int{"gpu": 1}, Warm: map[string]int{"gpu": 3}},
		Hosts:     []restv1.HostShare{{Host: "nas", Lent: restv1.Amount{Memory: 8 << 30}}},
		ReadyMade: []restv1.ReadyMadeShare{{Class: "gpu", Use: 2, Guarantee: 1, Borrowed: 1}},
		Demand:    &restv1.Demand{Machines: map[string]int{"etl": 3}, Shapes: []restv1.ShapeDemand{{Count: 1, Shape: restv1.Shape{CPUs: 2, Memory: 4 << 30}}}},
		Debts: []restv1.Debt{
			{
				Host: "nas", Reason: "host", Purpose: "the host's memory", Enforced: true, Amount: restv1.Amount{Memory: 4 << 30},
				Machines: []restv1.Machine{{Name: "w2", Handover: "cordoned"}}, Staying: []restv1.Machine{{Name: "w1", Stays: "a budget"}},
			},
			{Reason: "guarantee", Purpose: "the guarantee of cluster batch", Overdue: true, Machines: []restv1.Machine{{Name: "g1"}}},
		},
	}}}, nil)
	for _, pattern := range []string{
		`dev +nas +0 B +0 B +limit,host +2 +8 GiB`,
		`dev +gpu +2 +1 +1 +3 +0`,
		`dev has pods waiting for 3 etl \+ 1 of 2 vCPUs and 4 GiB`,
		`dev owes 4 GiB for the host's memory, by .*\n.*HANDOVER\nw2 .* cordoned\nw1 stays: a budget\n\n`,
		`dev owes ready-made machines for the guarantee of cluster batch, due since .*\n.*\ng1 .*\nNothing is drained for this`,
	} {
		assert.Regexp(t, pattern, p.text.String())
	}
	assert.NotContains(t, p.text.String(), "1 gpu", "ready-made terms are shown once")
}

func TestReclaimOfAnOlderOracle(t *testing.T) {
	assert.Equal(t, "guarantee", formatReclaim(restv1.Cluster{Reclaim: true}))
}
