package ledger

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAReadyMadeMachineFitsOnlyClustersThatCanAdoptIt(t *testing.T) {
	now := time.Now()
	gpu := func(id string, minor uint64, installed bool) ReadyMadeMachine {
		return ReadyMadeMachine{ID: id, Classes: []string{"gpu"}, Available: true, Talos: TalosVersion{1, minor}, Uninstalled: !installed}
	}
	view := OmniView{
		Bootstrapped: now, AsOf: now,
		Classes:   []Class{{Name: "gpu", ReadyMade: true}},
		ReadyMade: []ReadyMadeMachine{gpu("installed", 13, true), gpu("on an ISO", 12, false)},
		Clusters:  map[string]TalosVersion{"v11": {1, 11}, "v12": {1, 12}, "v13": {1, 13}, "v14": {1, 14}},
	}
	fit := func(cluster string) Fit {
		l := New(Config{Omni: true, MaxAge: time.Minute}, time.Time{}, nil)
		l.ObserveOmni(view, now)
		fit, err := l.Class("gpu", cluster, now)
		require.NoError(t, err)
		return fit
	}
	for cluster, want := range map[string]int{"": 2, "v11": 0, "v12": 1, "v13": 1, "v14": 1} {
		assert.Equal(t, want, fit(cluster).Fits, cluster)
	}
	assert.Contains(t, fit("v11").Reason, "2 more run a Talos version that cluster v11 (1.11) cannot adopt")

	view.Sets = []Set{{ID: "v12-gpu", Cluster: "v12", Class: "gpu", Count: 1}}
	for cluster, want := range map[string]int{"": 1, "v12": 0, "v13": 1} {
		assert.Equal(t, want, fit(cluster).Fits, "%s, beside a set that can take only the one on an ISO", cluster)
	}
}
