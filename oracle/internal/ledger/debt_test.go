package ledger_test

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// The judge in this file tries every subset of the machines, in arithmetic of its own.

// amounts are GiB of memory and vCPUs.
type amounts [2]int

func (f amounts) plus(other amounts, count int) amounts {
	return amounts{f[0] + count*other[0], f[1] + count*other[1]}
}

var (
	townSizes    = []amounts{{4, 2}, {12, 4}, {16, 4}, {64, 2}, {4, 16}, {8, 8}}
	townNoon     = time.Date(2027, time.February, 1, 12, 0, 0, 0, time.UTC)
	townDebtors  = []string{"ci", "dev", "lab"}
	townCreditor = "batch"
)

// tenant is a machine or a hold. size is an index into townSizes.
type tenant struct {
	name, cluster         string
	size                  int
	hold, pinned, leaving bool
}

type promise struct{ size, count int }

// town is one host, with its tenants oldest first.
type town struct {
	tenants    []tenant
	guarantees map[string]promise
	// soon replaces the creditor's guarantee in ten minutes, if it has a count.
	soon promise
	free amounts
}

func randomTown(random *rand.Rand, tenants int) town {
	w := town{guarantees: map[string]promise{}, free: amounts{4 * random.IntN(4), 2 * random.IntN(12)}}
	for i := range tenants {
		w.tenants = append(w.tenants, tenant{
			name: fmt.Sprint("m", i), cluster: townDebtors[random.IntN(len(townDebtors))], size: random.IntN(len(townSizes)),
			hold: random.IntN(8) == 0, pinned: random.IntN(8) == 0,
		})
	}
	for _, t := range w.tenants {
		if random.IntN(3) == 0 {
			w.guarantees[t.cluster] = promise{t.size, 1 + random.IntN(1+tenants/10)}
		}
	}
	w.guarantees[townCreditor] = promise{random.IntN(len(townSizes)), 1 + random.IntN(tenants/3)}
	return w
}

func (w town) ledger() *ledger.Ledger {
	shape := func(size int) model.Shape {
		return model.Shape{Memory: model.Bytes(townSizes[size][0]) * model.GiB, CPUs: int64(townSizes[size][1])}
	}
	terms := func(p promise) model.Terms {
		return model.Terms{Guarantee: map[string]int{fmt.Sprint(p.size): p.count}}
	}
	cfg := model.Config{
		Hosts: []model.HostConfig{{Name: "nas", ProviderID: "nas", Platform: "declared", CPURatio: 1}}, MaxAge: time.Hour, Omni: true,
		Policy: model.Policy{Lead: 30 * time.Minute, Clusters: map[string]model.ClusterPolicy{}},
	}
	omni := model.OmniView{Bootstrapped: townNoon, AsOf: townNoon}
	for size := range townSizes {
		omni.Classes = append(omni.Classes, model.Class{Name: fmt.Sprint(size), ProviderID: "nas", Shape: shape(size)})
	}
	for cluster, p := range w.guarantees {
		policy := model.ClusterPolicy{Terms: terms(p)}
		if cluster == townCreditor && w.soon.count > 0 {
			policy.Shifts = []model.Shift{{Window: model.Window{Days: [7]bool{time.Monday: true}, From: 12*time.Hour + 10*time.Minute}, Terms: terms(w.soon)}}
		}
		cfg.Clusters[cluster] = policy
		omni.Sets = append(omni.Sets, model.Set{ID: cluster, Cluster: cluster, ControlPlane: true})
	}
	var holds []model.Reservation
	total := w.free
	for i, t := range w.tenants {
		total = total.plus(townSizes[t.size], 1)
		class, made := fmt.Sprint(t.size), townNoon.Add(time.Duration(i)*time.Second-time.Hour)
		if t.hold {
			holds = append(holds, model.Reservation{
				ID: t.name, Kind: model.KindHold, State: model.StateHeld, Class: class, Cluster: t.cluster, Host: "nas",
				Shape: shape(t.size), Count: 1, CreatedAt: made, ExpiresAt: townNoon.Add(time.Hour),
			})
			continue
		}
		omni.Sets = append(omni.Sets, model.Set{
			ID: t.name, Cluster: t.cluster, Class: class, Count: 1, Removable: !t.pinned, TearingDown: t.leaving, Created: made,
		})
	}
	l := ledger.New(cfg, hypervisors.Platform, time.Time{}, holds)
	l.ObserveOmni(omni, townNoon)
	l.ObserveHost("nas", model.HostView{Began: townNoon, Memory: model.Bytes(total[0]) * model.GiB, Cores: int64(total[1])})
	return l
}

// drained returns the tenants that adapters are told to remove, one bit for each.
func (w town) drained() (set uint) {
	for _, debt := range w.ledger().Debts(townNoon) {
		for _, m := range debt.Machines {
			if m.Removable {
				set |= 1 << slices.IndexFunc(w.tenants, func(t tenant) bool { return t.name == m.Name })
			}
		}
	}
	return set
}

// judge says whether removing a set of tenants is allowed, and whether every guarantee then fits.
func (w town) judge(set uint) (allowed, paid bool) {
	free := w.free
	running, held, lost := map[string]amounts{}, map[string]amounts{}, map[string]bool{}
	for i, t := range w.tenants {
		switch goes := set&(1<<i) != 0; {
		case goes && (t.hold || t.pinned):
			return false, false
		case goes:
			free, lost[t.cluster] = free.plus(townSizes[t.size], 1), true
		case t.hold:
			held[t.cluster] = held[t.cluster].plus(townSizes[t.size], 1)
		default:
			running[t.cluster] = running[t.cluster].plus(townSizes[t.size], 1)
		}
	}
	smallestClass := amounts{4, 2}
	for cluster, p := range w.guarantees {
		for resource, each := range townSizes[p.size] {
			missing := p.count*each - running[cluster][resource]
			if missing > 0 && lost[cluster] {
				return false, false
			}
			if missing -= held[cluster][resource]; missing >= smallestClass[resource] {
				free[resource] -= missing
			}
		}
	}
	return true, free[0] >= 0 && free[1] >= 0
}

func TestADebtIsTheFewestBorrowedMachinesThatPay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	payable := 0
	for range 1000 {
		w := randomTown(random, 3+random.IntN(7))
		// The newest tenant has the highest bit, so of equally few the last set has the newest.
		best, canBePaid := uint(0), false
		for set := range uint(1) << len(w.tenants) {
			if _, paid := w.judge(set); paid && (!canBePaid || bits.OnesCount(set) <= bits.OnesCount(best)) {
				best, canBePaid = set, true
			}
		}
		drained := w.drained()
		allowed, _ := w.judge(drained)
		require.True(t, allowed, "set %b breaks a guarantee in %+v", drained, w)
		if canBePaid {
			require.Equal(t, best, drained, "%+v", w)
			payable += min(bits.OnesCount(best), 1)
		}
	}
	require.Greater(t, payable, 200)
}

func TestADebtStaysOnItsMachinesWhileTheyLeave(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	departures := 0
	for range 400 {
		w := randomTown(random, 6+random.IntN(35))
		w.soon = promise{random.IntN(len(townSizes)), random.IntN(8)}
		owed := w.drained()
		for _, i := range random.Perm(len(w.tenants)) {
			if owed&(1<<i) == 0 {
				continue
			}
			w.tenants[i].leaving = true
			owed &^= 1 << i
			require.Equal(t, owed, w.drained(), "after m%d in %+v", i, w)
			departures++
		}
	}
	require.Greater(t, departures, 400)
}

// BenchmarkDebts works out the debts of a full host with six classes and three borrowers.
func BenchmarkDebts(b *testing.B) {
	for _, machines := range []int{15, 60, 240} {
		random := rand.New(rand.NewPCG(3, 3))
		var ledgers []*ledger.Ledger
		for range 50 {
			ledgers = append(ledgers, randomTown(random, machines).ledger())
		}
		b.Run(fmt.Sprint(machines, " machines"), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				ledgers[i%len(ledgers)].Debts(townNoon)
			}
		})
	}
}
