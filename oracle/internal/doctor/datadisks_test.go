package doctor

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func TestADataDiskIsFlaggedOnlyWhereMachinesComeAndGo(t *testing.T) {
	var s survey
	s.omni.View.Classes = []model.Class{
		{Name: "scaled", DataDisk: true}, {Name: "nightly", DataDisk: true}, {Name: "storage", DataDisk: true}, {Name: "plain"},
	}
	s.omni.View.Sets = []model.Set{
		{Cluster: "dev", Class: "scaled", ByAdapter: true}, {Cluster: "dev", Class: "plain", ByAdapter: true}, {Cluster: "dev", Class: "storage"},
	}
	night := model.Shift{Terms: model.Terms{Warm: map[string]int{"nightly": 2}}}
	s.cfg.Ledger.Clusters = map[string]model.ClusterPolicy{"batch": {Shifts: []model.Shift{night}}}

	var f findings
	f.checkDataDisks(s)
	require.Len(t, f.Findings, 2)
	assert.Equal(t, "class scaled", f.Findings[0].Subject)
	assert.Contains(t, f.Findings[0].Message, "an adapter of cluster dev uses it")
	assert.Equal(t, "class nightly", f.Findings[1].Subject)
	assert.Contains(t, f.Findings[1].Message, "the terms of cluster batch name it")
}
