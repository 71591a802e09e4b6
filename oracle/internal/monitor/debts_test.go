package monitor

import (
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/service/servicetest"
)

// scene is an oracle whose answers the test writes, with a monitor that looks at it.
type scene struct {
	// Oracle gives the answers that no test writes.
	Oracle
	rig      *servicetest.Rig
	monitor  *Monitor
	config   model.Config
	host     model.Budget
	dev      model.Share
	machines []model.Machine
	sets     []model.Set
	lastID   int64
}

func newScene(t *testing.T) *scene {
	s := &scene{
		rig:    servicetest.New(t, servicetest.Options{}),
		config: model.Config{Hosts: []model.HostConfig{{Name: "nas", Patience: 2 * time.Minute}}, Policy: model.Policy{Lead: 30 * time.Minute}},
		host:   model.Budget{Host: "nas"},
		dev:    model.Share{Cluster: "dev"},
	}
	s.Oracle = s.rig.Service
	s.monitor = &Monitor{Oracle: s, History: s.rig.Service.History(), Now: s.rig.Now, Log: slog.New(slog.DiscardHandler)}
	return s
}

func (s *scene) Capacity(string) model.Capacity { return model.Capacity{Hosts: []model.Budget{s.host}} }
func (s *scene) Config() *model.Config          { return &s.config }
func (s *scene) Machines() []model.Machine      { return s.machines }
func (s *scene) Sets() []model.Set              { return s.sets }
func (s *scene) Shares() []model.Share          { return []model.Share{s.dev} }
func (s *scene) Forecast() model.Forecast {
	return model.Forecast{Periods: []model.Period{{From: s.rig.Now()}}}
}

// after lets time pass, looks once, and returns the new events as "kind: message", oldest first.
func (s *scene) after(d time.Duration) (told []string) {
	s.rig.Advance(d)
	s.monitor.Look()
	events, _ := s.monitor.History.Events(history.Filter{After: s.lastID})
	for _, event := range slices.Backward(events) {
		told, s.lastID = append(told, string(event.Kind)+": "+event.Message), event.ID
	}
	return told
}

func worker(name string) model.Machine {
	return model.Machine{
		Name: name, Host: "nas", Line: model.LineVMs, State: "running", Count: 1, Shape: model.Shape{CPUs: 2, Memory: 4 * model.GiB},
		Cluster: "dev", Set: name, Request: name, Removable: true,
	}
}

func dueDebt(reason model.Reason, purpose string, machines ...model.Machine) model.Debt {
	return model.Debt{
		Host: "nas", Cluster: "dev", Reason: reason, Purpose: purpose, Enforced: true, Overdue: true,
		Amount: model.Amount{Memory: 4 * model.GiB}, Machines: machines,
	}
}

func TestADebtIsRecordedOnceAndThenItsHandover(t *testing.T) {
	s, a, b := newScene(t), worker("a"), worker("b")
	s.machines = []model.Machine{a, b}
	debt := dueDebt(model.ReasonGuarantee, "the guarantee of cluster batch", a)
	debt.Overdue, debt.By = false, s.rig.Now().Add(time.Hour)

	s.dev.Debts = []model.Debt{debt}
	assert.Empty(t, s.after(0))
	s.dev.Debts = nil
	assert.Empty(t, s.after(time.Second), "it was a moment's double charge")
	s.dev.Debts = []model.Debt{debt}
	assert.Empty(t, s.after(settleGrace))
	assert.Equal(t, []string{"debt-arose: cluster dev owes 4 GiB on host nas for the guarantee of cluster batch, by Mon 10:00 UTC: a"}, s.after(settleGrace))

	s.dev.Debts, s.host.Stale = nil, true
	assert.Empty(t, s.after(20*time.Minute))
	s.dev.Debts, s.host.Stale = []model.Debt{debt}, false
	assert.Empty(t, s.after(time.Second))
	assert.Empty(t, s.after(time.Minute), "a gap in the view makes no new debt")

	a.Stays = "a budget allows no eviction"
	debt.Machines, debt.Staying = []model.Machine{b}, []model.Machine{a}
	s.dev.Debts = []model.Debt{debt}
	assert.Equal(t, []string{
		"machine-stays: cluster dev keeps machine a, which was asked back for the guarantee of cluster batch: a budget allows no eviction",
	}, s.after(time.Second))
	assert.Empty(t, s.after(20*time.Minute))

	s.dev.Debts, s.machines = nil, []model.Machine{a}
	assert.Equal(t, []string{
		"machine-reclaimed: cluster dev handed over machine b (2 vCPUs, 4 GiB) on host nas for the guarantee of cluster batch",
	}, s.after(time.Second))
}

func TestOnlyAMachineThatLeavesWhileOwedIsHandedOver(t *testing.T) {
	const handedOver = "machine-reclaimed: cluster dev handed over machine a (2 vCPUs, 4 GiB) on host nas for its limit"
	for state, want := range map[model.MachineState][]string{
		model.MachineRemoving: {"debt-arose: cluster dev owes 4 GiB on host nas for its limit, at once: a", handedOver},
		"running":             {"machine-removed: cluster dev removed machine a (2 vCPUs, 4 GiB) on host nas"},
	} {
		s := newScene(t)
		s.machines, s.dev.Debts = []model.Machine{worker("a")}, []model.Debt{dueDebt(model.ReasonLimit, "its limit", worker("a"))}
		s.after(0)
		s.machines[0].State, s.dev.Debts = state, nil
		s.after(time.Minute)
		s.machines = nil
		assert.Equal(t, want, s.after(time.Second))
	}
}

func TestEachDebtHasAGraceOfItsOwn(t *testing.T) {
	s := newScene(t)
	s.config.Lead = 0
	unpaid := dueDebt(model.ReasonGuarantee, "the guarantee of cluster batch", worker("a"))
	unpaid.Enforced = false
	s.dev.Debts = []model.Debt{unpaid}
	assert.Contains(t, s.after(0), "handover-missed: cluster dev has not given back 4 GiB on host nas for the guarantee of cluster batch: "+
		"remove them, or set reclaim for the reason guarantee. It holds a")

	s.dev.Debts = append(s.dev.Debts, dueDebt(model.ReasonHost, "the host's memory", worker("b")))
	assert.Empty(t, s.after(time.Hour))
	require.Len(t, s.after(handoverGrace-time.Second), 1, "the debt is recorded, and not yet missed")
	assert.Equal(t, []string{"handover-missed: cluster dev has not given back 4 GiB on host nas for the host's memory: " +
		"see the Events and disruption budgets of its pods, and its adapter's log. It holds b"}, s.after(time.Second))
	assert.Empty(t, s.after(time.Hour))
}

func TestAReadyMadeMachineIsOwedMissedAndHandedOver(t *testing.T) {
	s := newScene(t)
	gpu := model.Machine{Name: "g", Cluster: "dev", Class: "gpu", Set: "g", Count: 1, Removable: true}
	debt := dueDebt(model.ReasonGuarantee, "the guarantee of cluster batch", gpu)
	debt.Host = ""
	s.dev.Debts, s.sets = []model.Debt{debt}, []model.Set{{ID: "g"}}
	assert.Empty(t, s.after(0))
	assert.Equal(t, []string{
		"debt-arose: cluster dev owes 1 of class gpu for the guarantee of cluster batch, at once: g",
		"handover-missed: cluster dev has not given back 1 of class gpu for the guarantee of cluster batch: " +
			"see the Events and disruption budgets of its pods, and its adapter's log. It holds g",
	}, s.after(handoverGrace))

	s.dev.Debts, s.sets[0].TearingDown = nil, true
	assert.Equal(t, []string{"machine-reclaimed: cluster dev handed over machine g of class gpu for the guarantee of cluster batch"}, s.after(time.Second))
	assert.Empty(t, s.after(time.Hour))
}

func TestARCIsNotReportedWhileRoomIsBeingMadeForIt(t *testing.T) {
	squeezed := func() *scene {
		s := newScene(t)
		s.host.Memory = model.MemoryBudget{Squeezed: true, ARC: 4 * model.GiB, ARCFloor: 8 * model.GiB}
		s.dev.Reclaim, s.dev.Hosts = model.ReclaimAll(), []model.HostShare{{Host: "nas", Borrowed: model.Amount{Memory: 4 * model.GiB}}}
		return s
	}
	reported := []string{"arc-under-floor: ARC on host nas is 4 GiB, and has no room to reach its floor of 8 GiB: stop a VM or an app"}

	s := squeezed()
	assert.Empty(t, s.after(0))
	assert.Empty(t, s.after(handoverGrace))
	s.dev.Hosts = nil
	assert.Empty(t, s.after(time.Minute), "the last borrowed machine is on its way out")
	assert.Equal(t, reported, s.after(time.Minute), "patience and the time for a drain have passed")

	s = squeezed()
	s.dev.Reclaim = model.ReclaimTrue()
	assert.Equal(t, reported, s.after(0), "nobody will make room")
}
