package monitor

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/service/servicetest"
)

func TestEachConditionIsReportedOnceWhenItBegins(t *testing.T) {
	rig := servicetest.New(t, servicetest.Options{Omni: true, Policy: model.Policy{Clusters: map[string]model.ClusterPolicy{"batch": {}}}})
	m := Monitor{Oracle: rig.Service, History: rig.Service.History(), Now: rig.Now, Log: slog.New(slog.DiscardHandler)}
	nas := rig.Service.Snapshot().Hosts["nas"]
	omni := model.OmniView{Bootstrapped: rig.Now(), Sets: []model.Set{{ID: "w", Cluster: "batch", Class: "small", Count: 1}}}
	var last int64
	after := func(d time.Duration, read bool) (kinds []history.Kind) {
		rig.Advance(d)
		if omni.AsOf, nas.Began = rig.Now(), rig.Now(); read {
			rig.Service.ObserveOmni(omni)
			rig.Service.ObserveHost("nas", nas)
		}
		m.Look()
		events, _ := m.History.Events(history.Filter{After: last})
		for _, event := range events {
			kinds, last = append(kinds, event.Kind), max(last, event.ID)
		}
		return kinds
	}
	only := func(kind history.Kind) []history.Kind { return []history.Kind{kind} }

	assert.Empty(t, after(0, true))
	assert.Empty(t, rig.Service.Overview("").Stuck)
	ordered := rig.Now()
	assert.Equal(t, only(history.MachineStuck), after(stuckAfter, true))
	assert.Empty(t, after(time.Hour, true))
	if stuck := rig.Service.Overview("").Stuck; assert.Len(t, stuck, 1) {
		assert.Equal(t, ordered, stuck[0].InStateSince)
	}

	omni.Requests = []model.MachineRequest{{ID: "w-1", Set: "w", ProviderID: "truenas"}}
	nas.VMs = []model.VM{{Name: "w_1", RequestID: "w-1", State: model.VMRunning, CPUs: 2, Memory: 4 * model.GiB}}
	assert.Equal(t, only(history.MachineAdded), after(time.Second, true))
	assert.Empty(t, rig.Service.Overview("").Stuck)
	assert.Equal(t, []history.Kind{history.SourceStale, history.SourceStale}, after(time.Hour, false), "and no machine is taken for gone")

	omni.Sets[0].Count, omni.Requests = 0, nil
	assert.Empty(t, after(time.Second, true), "its VM is still there")
	nas.VMs = nil
	assert.Equal(t, only(history.MachineRemoved), after(time.Second, true))

	nas.Live = model.LiveMemory{ARC: 2 * model.GiB, Available: model.GiB}
	assert.Equal(t, only(history.ARCUnderFloor), after(time.Second, true))
	omni.Sets = nil
	assert.Empty(t, after(time.Second, true))
	assert.Equal(t, only(history.GuaranteeUnfit), after(settleGrace, true))

	config := rig.Service.Snapshot().Config
	config.Clusters = map[string]model.ClusterPolicy{"batch": {Terms: model.Terms{Guarantee: map[string]int{"small": 99}}}}
	rig.Service.Reconfigure(config)
	after(time.Second, true)
	assert.Equal(t, only(history.GuaranteeUnfit), after(settleGrace, true), "one warning does not hide the next")
}
