package ledger_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func TestAReadyMadeMachineFitsOnlyClustersThatCanAdoptIt(t *testing.T) {
	now := time.Now()
	gpu := func(id string, minor uint64, installed bool) model.ReadyMadeMachine {
		return model.ReadyMadeMachine{ID: id, Classes: []string{"gpu"}, Available: true, Talos: model.TalosVersion{Major: 1, Minor: minor}, Uninstalled: !installed}
	}
	view := model.OmniView{
		Bootstrapped: now, AsOf: now,
		Classes:   []model.Class{{Name: "gpu", ReadyMade: true}},
		ReadyMade: []model.ReadyMadeMachine{gpu("installed", 13, true), gpu("on an ISO", 12, false)},
		Clusters:  map[string]model.TalosVersion{"v11": {Major: 1, Minor: 11}, "v12": {Major: 1, Minor: 12}, "v13": {Major: 1, Minor: 13}, "v14": {Major: 1, Minor: 14}},
	}
	fit := func(cluster string) model.Fit {
		l := ledger.New(model.Config{Omni: true, MaxAge: time.Minute}, hypervisors.Platform, time.Time{}, nil)
		l.ObserveOmni(view, now)
		fit, err := l.FitClass("gpu", cluster, now)
		require.NoError(t, err)
		return fit
	}
	for cluster, want := range map[string]int{"": 2, "v11": 0, "v12": 1, "v13": 1, "v14": 1} {
		assert.Equal(t, want, fit(cluster).Fits, cluster)
	}
	assert.Contains(t, fit("v11").Reason, "2 more run a Talos version that cluster v11 (1.11) cannot adopt")

	view.Sets = []model.Set{{ID: "v12-gpu", Cluster: "v12", Class: "gpu", Count: 1}}
	for cluster, want := range map[string]int{"": 1, "v12": 0, "v13": 1} {
		assert.Equal(t, want, fit(cluster).Fits, "%s, beside a set that can take only the one on an ISO", cluster)
	}
}
