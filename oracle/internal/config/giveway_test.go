package config_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func TestReclaimAsPeopleWriteIt(t *testing.T) {
	f := newFolder(t)
	only := func(reasons ...model.Reason) model.Reclaim { return model.Reclaim{Reasons: reasons} }
	for text, want := range map[string]model.Reclaim{
		"true": model.ReclaimTrue(), "yes": model.ReclaimTrue(), `"True"`: model.ReclaimTrue(),
		"false": {}, "off": {}, "null": {}, "[]": {},
		"all": model.ReclaimAll(), "ALL": model.ReclaimAll(), "[all, host]": model.ReclaimAll(),
		"host":                only(model.ReasonHost),
		"[guarantee]":         only(model.ReasonGuarantee),
		"[Host, limit, host]": only(model.ReasonLimit, model.ReasonHost),
	} {
		cfg, err := f.load(oneHost+"clusters: {dev: {reclaim: "+text+"}}", nil)
		require.NoError(t, err, text)
		assert.Equal(t, want, cfg.Ledger.Clusters["dev"].Reclaim, text)
	}
}

func TestAFileCanSpeakOfClustersThatItDoesNotList(t *testing.T) {
	f := newFolder(t)
	cfg, err := f.load(oneHost+"clusters: {dev: {}}\notherClusters: {reclaim: all}\n"+
		`tokens: [{name: adapter, tokenFile: batch.token, role: scaler, clusters: ["*"]}]`, nil)
	require.NoError(t, err)
	assert.Equal(t, model.ReclaimAll(), cfg.Ledger.Of("new").Reclaim)
	assert.Empty(t, cfg.Ledger.Of("dev").Reclaim)
	assert.Equal(t, []string{"*"}, cfg.Tokens[0].Clusters)

	_, err = f.load(oneHost+"otherClusters: {guarantee: {etl: 1}}", nil)
	assert.ErrorContains(t, err, "guarantee")
}

func TestPriorityAndLend(t *testing.T) {
	cfg, err := newFolder(t).load(oneHost+"clusters: {dev: {priority: 2, lend: true}, batch: {priority: -1}}", nil)
	require.NoError(t, err)
	assert.Equal(t, model.ClusterPolicy{Priority: 2, Lend: true}, cfg.Ledger.Clusters["dev"])
	assert.Equal(t, model.ClusterPolicy{Priority: -1}, cfg.Ledger.Clusters["batch"])
}

func TestPatienceAndFloorShiftsNeedNoRestart(t *testing.T) {
	f := newFolder(t)
	before, err := f.load(oneHost, nil)
	require.NoError(t, err)
	after, err := f.load(oneHost+`    memory: {patience: 30s, shifts: [{days: [sun], from: "00:00", to: "06:00", arcFloor: 64Gi}]}
timezone: UTC`, nil)
	require.NoError(t, err)

	assert.Equal(t, 30*time.Second, after.Ledger.Hosts[0].Patience)
	assert.Equal(t, []model.FloorShift{{
		Window: model.Window{Days: [7]bool{time.Sunday: true}, To: 6 * time.Hour}, ARCFloor: model.Portion{Size: 64 * model.GiB},
	}}, after.Ledger.Hosts[0].FloorShifts)
	assert.NoError(t, before.CheckReload(after))
}

func TestMistakesInGivingWayAreNamed(t *testing.T) {
	f := newFolder(t)
	floorShifts := func(list string) string {
		return "    memory: {arcFloor: 32Gi, shifts: [" + list + "]}\ntimezone: UTC"
	}
	for _, c := range []struct{ text, want string }{
		{"clusters: {dev: {reclaim: [hots]}}", `clusters.dev.reclaim: "hots" is no reason`},
		{"clusters: {dev: {reclaim: [true, host]}}", `"true" is no reason`},
		{"clusters: {dev: {reclaim: 'host, limit'}}", "list some of [guarantee, limit, host, priority]"},
		{"clusters: {dev: {reclaim: {host: true}}}", "clusters.dev.reclaim"},
		{"clusters: {dev: {priority: 2000000}}", "clusters.dev.priority: 2000000 is out of range"},
		{"clusters: {dev: {priority: high}}", "clusters.dev.priority"},
		{"clusters: {dev: {lend: some}}", "clusters.dev.lend"},
		{"    memory: {patience: 25h}", "hosts[0].memory.patience: 25h0m0s is too long"},
		{"    memory: {patience: -1m}", "hosts[0].memory.patience"},
		{"    memory: {patience: 120}", "hosts[0].memory.patience"},
		{"    memory: {shifts: [{from: 1:00, to: 2:00, arcFloor: 64Gi}]}", "hosts[0].memory.shifts: shifts need a timezone"},
		{floorShifts("{from: 1:00, to: 2:00}"), "changes nothing: give arcFloor"},
		{floorShifts("{from: 1:00, arcFloor: 64Gi}"), "needs from and to"},
		{floorShifts("{from: 1:00, to: 2:00, arcFloor: 16Gi}"), "a shift can only raise it"},
		{floorShifts("{from: 1:00, to: 3:00, arcFloor: 64Gi}, {from: 2:00, to: 4:00, arcFloor: 48Gi}"), "overlaps shifts[0] of the same host"},
	} {
		_, err := f.load(oneHost+c.text, nil)
		assert.ErrorContains(t, err, c.want, c.text)
	}
}
