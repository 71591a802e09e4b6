package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/api/restv1"
)

func TestAPlanDrainsOnlyWhatAdaptersWouldRemove(t *testing.T) {
	drains := drainsOf([]restv1.Cluster{{Debts: []restv1.Debt{
		{Enforced: true, Machines: []restv1.Machine{{Name: "worker", Removable: true}, {Name: "hold"}}},
		{Machines: []restv1.Machine{{Name: "not opted in", Removable: true}}},
	}}})
	assert.Equal(t, "worker", machineNames(drains))
}

func TestTheWeekShowsAFloorOnlyWhereItMoves(t *testing.T) {
	var p page
	drawWeek(&p, restv1.Forecast{Timezone: "UTC", Periods: []restv1.Period{
		{Hosts: []restv1.HostPeriod{{Host: "nas", ARCFloor: 32 << 30, Claimed: 16 << 30}, {Host: "attic", ARCFloor: 4 << 30}}},
		{Hosts: []restv1.HostPeriod{{Host: "nas", ARCFloor: 64 << 30}, {Host: "attic", ARCFloor: 4 << 30}}},
	}})
	assert.Regexp(t, `ARC FLOOR +CLAIMED\n.* nas: 32 GiB +nas: 16 GiB\n.* nas: 64 GiB +-\n`, p.text.String())
}
