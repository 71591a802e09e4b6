package ledger_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/headroom-oracle/headroom/internal/seeded"
	"github.com/headroom-oracle/headroom/oracle/internal/explain"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

var (
	wanderers = []string{"batch", "dev", "prod"}
	wide      = model.Class{Name: "wide", ProviderID: "truenas", Shape: model.Shape{CPUs: 12, Memory: 6 * model.GiB, Disks: []model.Disk{{Size: 100 * model.GiB}}}}
)

// wander makes random changes of every kind to a ledger. It never changes a view that the ledger has been given.
type wander struct {
	*bench
	live map[string]model.Reservation
}

func newWander(outer *testing.T, t *rapid.T) *wander {
	return &wander{live: map[string]model.Reservation{}, bench: newBench(outer, func(b *bench) {
		b.cfg.MaxAge, b.cfg.Policy = time.Hour, drawPolicy(t)
		b.nas.Memory, b.omni.Classes = 96*model.GiB, []model.Class{small, wide}
	})}
}

func drawPolicy(t *rapid.T) model.Policy {
	drawTerms := func() model.Terms {
		terms := model.Terms{Guarantee: map[string]int{"small": rapid.IntRange(0, 9).Draw(t, "small"), "wide": rapid.IntRange(0, 2).Draw(t, "wide")}}
		if rapid.Bool().Draw(t, "limited") {
			terms.Limit = map[string]int{"small": 12, "wide": 2}
		}
		return terms
	}
	policy := model.Policy{Lead: 30 * time.Minute, Clusters: map[string]model.ClusterPolicy{}}
	for _, name := range wanderers {
		cluster := model.ClusterPolicy{Reclaim: rapid.SampledFrom([]model.Reclaim{{}, model.ReclaimTrue(), model.ReclaimAll()}).Draw(t, "reclaim"), Terms: drawTerms()}
		for i := range rapid.IntRange(0, 2).Draw(t, "shifts") {
			from := time.Duration(9+i)*time.Hour + time.Duration(rapid.IntRange(0, 35).Draw(t, "from"))*time.Minute
			shift := model.Shift{Window: model.Window{From: from, To: from + 20*time.Minute}, Terms: drawTerms()}
			shift.Days[time.Monday] = true
			cluster.Shifts = append(cluster.Shifts, shift)
		}
		policy.Clusters[name] = cluster
	}
	return policy
}

func (w *wander) step(t *rapid.T) {
	cluster := rapid.SampledFrom(wanderers).Draw(t, "cluster")
	class := rapid.SampledFrom(w.omni.Classes).Draw(t, "class")
	ttl := time.Duration(rapid.IntRange(1, 10).Draw(t, "ttl")) * time.Minute
	switch rapid.IntRange(0, 11).Draw(t, "step") {
	case 0, 1, 2:
		for range rapid.IntRange(1, 5).Draw(t, "machines") {
			w.build(cluster, class)
		}
	case 3:
		w.keep(w.try(model.Request{Class: class.Name, Cluster: cluster, Count: 2, MinCount: 1, TTL: 5 * ttl}))
	case 4:
		w.keep(w.try(model.Request{Class: class.Name, Cluster: cluster, Names: []string{fmt.Sprint("named-", w.ids)}}))
	case 5:
		if r, found := w.drawLive(t); found {
			delete(w.live, r.ID)
			w.Release(r, w.now)
		}
	case 6:
		if r, found := w.drawLive(t); found {
			w.keep(w.Renew(r, ttl, w.now))
		}
	case 7:
		w.now = w.now.Add(ttl)
		for _, expired := range w.Expire(w.now) {
			delete(w.live, expired.ID)
		}
	case 8:
		w.cfg.Policy = drawPolicy(t)
		w.Reconfigure(w.cfg, w.now)
	case 9:
		w.SetFreezes([]model.Freeze{{ID: "freeze", Cluster: cluster, Until: w.now.Add(ttl)}})
	case 10:
		if len(w.omni.Sets) > 0 {
			w.omni.Sets, w.omni.Requests = w.omni.Sets[1:], w.omni.Requests[1:]
			w.readOmni()
			w.nas.VMs, w.nas.Zvols = w.nas.VMs[1:], w.nas.Zvols[1:]
		}
	case 11:
		w.nas.Live = model.LiveMemory{ARC: drawSize(t, "ARC", 8, 40, model.GiB), Available: drawSize(t, "free", 2, 30, model.GiB)}
		w.readHost()
	}
}

// build adds a machine that nobody reserved, so the host can become overcommitted.
func (w *wander) build(cluster string, class model.Class) {
	w.ids++
	id := fmt.Sprint(cluster, "-", w.ids)
	zvol := thick("tank/omni-vms/"+id, class.Shape.Disks[0].Size)
	set := model.Set{ID: id, Cluster: cluster, Class: class.Name, Count: 1, Nodes: 1, Removable: w.ids%5 > 0, Created: w.now}
	w.omni.Sets = append(slices.Clone(w.omni.Sets), set)
	w.omni.Requests = append(slices.Clone(w.omni.Requests), model.MachineRequest{ID: id, Set: id, ProviderID: "truenas", Shape: class.Shape, Created: w.now})
	w.readOmni()
	vm := model.VM{Name: id, RequestID: id, State: model.VMRunning, CPUs: class.Shape.CPUs, Memory: class.Shape.Memory, Zvols: []string{zvol.Name}}
	w.nas.VMs, w.nas.Zvols = append(slices.Clone(w.nas.VMs), vm), append(slices.Clone(w.nas.Zvols), zvol)
	w.readHost()
}

func (w *wander) keep(r model.Reservation, refusal error) {
	if refusal == nil {
		w.live[r.ID] = r
	}
}

func (w *wander) drawLive(t *rapid.T) (model.Reservation, bool) {
	if len(w.live) == 0 {
		return model.Reservation{}, false
	}
	return w.live[rapid.SampledFrom(slices.Sorted(maps.Keys(w.live))).Draw(t, "reservation")], true
}

// answersOf puts every kind of question to a state.
func answersOf(t *rapid.T, state *ledger.State, now time.Time) string {
	answers := map[string]any{"machines": state.Machines(), "shares": state.Standings(now).All(), "forecast": explain.Forecast(state, now)}
	for _, cluster := range wanderers {
		explanation, err := explain.Class(state, "small", cluster, 6, now)
		require.NoError(t, err)
		answers["explain "+cluster], answers["capacity "+cluster] = explanation, state.Capacity(cluster, now)
	}
	text, err := json.Marshal(answers)
	require.NoError(t, err)
	return string(text)
}

// Readers hold a state under no lock, so no later change may show in it.
func TestAStateNeverChanges(outer *testing.T) {
	type asked struct {
		state   *ledger.State
		now     time.Time
		answers string
	}
	seeded.Check(outer, func(t *rapid.T) {
		w := newWander(outer, t)
		var past []asked
		for range 20 {
			w.step(t)
			past = append(past, asked{w.State, w.now, answersOf(t, w.State, w.now)})
		}
		for _, then := range past {
			require.Equal(t, then.answers, answersOf(t, then.state, then.now))
		}
	})
}
