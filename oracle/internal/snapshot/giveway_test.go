package snapshot_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/snapshot"
)

// givingWay has every field that debts, demand and claims need. Each name in it has the word "secret".
func givingWay() model.Snapshot {
	at := func(minute int) time.Time { return time.Date(2026, 3, 2, 9, minute, 0, 0, time.UTC) }
	const host, dev, class, set = "secretnas", "secretdev", "secretetl", "secretset"
	return model.Snapshot{
		Config: model.Config{
			Hosts: []model.HostConfig{{Name: host, Platform: "truenas", Patience: time.Minute, FloorShifts: []model.FloorShift{{
				Window: model.Window{Days: [7]bool{time.Sunday: true}, From: time.Hour, To: 6 * time.Hour}, ARCFloor: model.Portion{Size: model.GiB, Percent: 50},
			}}}},
			Policy: model.Policy{Timezone: model.Zone{Location: time.UTC}, Clusters: map[string]model.ClusterPolicy{
				dev:           {Reclaim: model.ReclaimAll(), Priority: 3, Lend: true, Terms: model.Terms{Limit: map[string]int{class: 4}}},
				"secretbatch": {Reclaim: model.ReclaimTrue()},
				"secretci":    {Reclaim: model.Reclaim{Reasons: []model.Reason{model.ReasonGuarantee}}},
			}, OtherClusters: model.ClusterPolicy{Reclaim: model.ReclaimAll()}},
		},
		Lasting: map[string]model.LastingUse{host: {Total: 9 * model.GiB, Foreign: 5 * model.GiB}},
		Omni: &model.OmniView{
			Sets:      []model.Set{{ID: set, Cluster: dev, Stays: "pod secret/db has a budget", Outdated: "patch secret has changed", Handover: model.HandoverCordoned}},
			ReadyMade: []model.ReadyMadeMachine{{ID: "secretgpu", Set: set}},
		},
		Claims: []model.Claim{
			{ID: "secret1", Host: host, Memory: model.GiB, From: at(1), Until: at(9), Note: "secret", Owner: "secret", CreatedAt: at(0), MetAt: at(2), Baseline: model.MiB},
			{ID: "secret2", Cluster: dev, Class: class, Count: 8},
		},
		Demands: map[string]model.DemandReport{dev: {
			Demand: model.Demand{
				Machines: map[string]int{class: 3}, Pods: map[string]int{set: 2},
				Shapes:      []model.ShapeDemand{{Host: host, Shape: model.Shape{CPUs: 2, Memory: model.GiB}, Count: 1}},
				Replacement: &model.Replacement{Set: set, Class: class},
			},
			ReplacementObstacle: "secret", ReplacementFitAt: at(2),
			Since: at(3), Ends: at(5),
			Use: map[string]model.Room{host: {{Resource: model.ResourceMemory, Amount: 7}, {Resource: model.ResourcePool("secrettank"), Amount: 8}}},
		}},
		OverLimit: []model.OverLimit{{Host: host, Cluster: dev, Since: at(4)}},
	}
}

func writtenAndRead(t *testing.T, file snapshot.File) (read snapshot.File, text string) {
	t.Helper()
	written, err := json.Marshal(file)
	require.NoError(t, err)
	read, err = snapshot.Decode(written)
	require.NoError(t, err)
	return read, string(written)
}

func TestAllThatDebtsDependOnSurvivesAFile(t *testing.T) {
	file, _ := writtenAndRead(t, snapshot.Of(givingWay()))
	assert.Equal(t, givingWay(), file.Snapshot())
}

func TestAnAnonymousFileKeepsItsWordsAndLosesItsNames(t *testing.T) {
	file, _ := writtenAndRead(t, snapshot.Of(givingWay()))
	rename := file.Anonymize()
	file, text := writtenAndRead(t, file)
	assert.NotContains(t, text, "secret")

	seen, dev := file.Snapshot(), rename("secretdev")
	assert.Equal(t, model.ReclaimAll(), seen.Config.Clusters[dev].Reclaim)
	assert.Equal(t, map[string]int{rename("secretetl"): 4}, seen.Config.Clusters[dev].Limit)
	assert.Equal(t, model.HandoverCordoned, seen.Omni.Sets[0].Handover)
	assert.Equal(t, "(text left out)", seen.Omni.Sets[0].Stays)
	assert.Equal(t, map[string]int{seen.Omni.Sets[0].ID: 2}, seen.Demands[dev].Pods)
	assert.Equal(t,
		model.Room{{Resource: model.ResourceMemory, Amount: 7}, {Resource: model.ResourcePool(rename("secrettank")), Amount: 8}},
		seen.Demands[dev].Use[rename("secretnas")])
}
