package ledger_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/explain"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func (b *bench) summary(count int) string {
	e, err := explain.Class(b.State, "small", "", count, b.now)
	require.NoError(b.t, err)
	return e.Summary
}

func TestAnExplanationSaysWhenAGateRefusesAndTheBudgetDoesNot(t *testing.T) {
	b := newBench(t, withoutReserves, func(b *bench) { b.nas.VMs = []model.VM{running("a", 4*model.GiB)} })
	assert.Contains(t, b.summary(15), "The host's budget has the room, so no machine is named")
	assert.Contains(t, b.summary(16), "The budget would have the room without a, but even then the provider starts a VM only within 90%")

	b = newBench(t, func(b *bench) { b.nas.VMs = []model.VM{running("a", 4*model.GiB)} })
	assert.Contains(t, b.summary(10), "It would fit without a.")
}

func TestAnExplanationCountsOnTheDebtsThatFollowAFreeze(t *testing.T) {
	w := wander{bench: newBench(t, func(b *bench) {
		b.cfg.Clusters = map[string]model.ClusterPolicy{
			"batch": {Terms: model.Terms{Guarantee: map[string]int{"small": 3}}},
			"dev":   {Reclaim: model.ReclaimTrue()},
		}
	})}
	w.build("batch", small)
	for range 9 {
		w.build("dev", small)
	}
	thaw := w.now.Add(10 * time.Minute)
	w.SetFreezes([]model.Freeze{{ID: "freeze", Host: "nas", Until: thaw}})

	e, err := explain.Class(w.State, "small", "batch", 1, w.now)
	require.NoError(t, err)
	assert.Equal(t, thaw, e.MoreAt, e.Summary)
	assert.Equal(t, 2, e.MoreFits)
}
