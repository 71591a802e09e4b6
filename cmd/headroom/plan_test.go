package main

import (
	"strings"
	"testing"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/demo"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/sim"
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

// markAsAdapters gives a set the labels by which the oracle knows that it can be asked for.
func markAsAdapters(t *testing.T, world *sim.World, set string) {
	_, err := world.Omni.State().UpdateWithConflicts(t.Context(), omni.NewMachineSet(set).Metadata(), func(r resource.Resource) error {
		r.Metadata().Labels().Set(omniconn.LabelOwner, "test")
		r.Metadata().Labels().Set(omni.LabelManagedByMachineSetNodeController, "")
		return nil
	})
	require.NoError(t, err)
}

func TestAPlanAndADryRunSayWhatWouldBeDrained(t *testing.T) {
	t.Parallel()
	const terms = "clusters: {batch: {reclaim: true, guarantee: {etl: 1}}, dev: {guarantee: {medium: 5}}}"
	world := startWorld(t)
	file, err := world.WriteOracleConfig(t.TempDir(), sim.OracleConfig{HostExtra: demo.HostPolicy, Extra: terms})
	require.NoError(t, err)
	_, user := startOracle(t, file)
	for _, machine := range answer[restv1.MachineList](t, user, cli.ExitOK, "machines").Machines {
		if machine.Class == "etl" {
			markAsAdapters(t, world, machine.Set)
		}
	}
	require.Eventually(t, func() bool {
		return strings.Count(user.run(t, "machines", "-o", "json").stdout, `"removable": true`) == 4
	}, patience, tick)
	// drained tries a copy of the file, with each old text replaced by the new one that follows it.
	drained := func(oldAndNew ...string) int {
		tried := writeFile(t, t.TempDir(), "copy.yaml", strings.NewReplacer(oldAndNew...).Replace(readFile(t, file)))
		return len(answer[plan](t, user, cli.ExitOK, "plan", "--config", tried).Drains)
	}
	// Cluster batch has four machines of 16 GiB, and about 19 GiB is free.
	assert.Equal(t, 0, drained("reclaim: true", "reclaim: all"))
	assert.Equal(t, 0, drained("arcFloor: 24Gi", "arcFloor: 68Gi"), "true does not give way to the host")
	assert.Equal(t, 2, drained("arcFloor: 24Gi", "arcFloor: 68Gi", "reclaim: true", "reclaim: all"))
	assert.Equal(t, 1, drained("reclaim: true", "reclaim: [limit], limit: {etl: 3}"))

	dryRun := user.want(t, cli.ExitOK, "claim", "--cluster=dev", "--class=medium", "--count=7", "--ttl=1h", "--dry-run").stdout
	assert.Regexp(t, `These would be drained:\nNAME.*\n\S+ +nas +batch +etl .*\nNothing was claimed`, dryRun)
}
