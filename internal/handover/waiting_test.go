package handover

import (
	"errors"
	"log/slog"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	policyv1 "k8s.io/api/policy/v1"
)

// cordonedNodes is a handover whose drains of these machines wait for their first eviction.
func cordonedNodes(names ...string) *Handover {
	h := New(nil, nil, nil, Waits{BudgetWait: time.Minute, CallOff: 6 * time.Second, DrainRetry: 10 * time.Minute}, slog.New(slog.DiscardHandler))
	for _, name := range names {
		h.drains[name] = &drain{cordoned: true}
	}
	return h
}

// judge does the part of a round that concerns waiting drains, and returns the machines whose evictions begin.
func (h *Handover) judge(now situation, running workloads) []string {
	h.timers.Start(time.Now())
	h.timeObstacles(now)
	h.judgeObstacles(now, running)
	return slices.Sorted(maps.Keys(h.firstInTurn(now, running)))
}

func (w workloads) under(budgets ...*policyv1.PodDisruptionBudget) workloads {
	w.budgets = budgets
	return w
}

func TestABlockedNodeLeavesTheNextHalfOfTheNotice(t *testing.T) {
	for notice, want := range map[time.Duration]time.Duration{20 * time.Minute: 10 * time.Minute, 0: time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			h, now, began := cordonedNodes("a"), owing(), time.Now()
			for ; time.Since(began) < time.Hour; time.Sleep(time.Second) {
				now.debts["a"] = debt{owed: true, notice: max(notice-time.Since(began), 0)}
				if h.judge(now, running(podOn("a", "db")).under(budgetFor("db", 0))); h.drains["a"].failed != nil {
					break
				}
			}
			assert.Equal(t, want, time.Since(began))
			assert.ErrorContains(t, h.drains["a"].failed, "disruption budget /db allows no eviction")
		})
	}
}

func TestAGapUsesUpNoneOfABudgetsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, blocked := cordonedNodes("a"), running(podOn("a", "db")).under(budgetFor("db", 0))
		for _, now := range []situation{owing("a"), owing("a"), owing(), owing(), owing("a")} {
			h.judge(now, blocked)
			require.NoError(t, h.drains["a"].failed)
			time.Sleep(20 * time.Second)
		}
		h.judge(owing("a"), blocked)
		assert.Error(t, h.drains["a"].failed)
	})
}

func TestNodesThatShareABudgetAreDrainedInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, both := cordonedNodes("a", "b"), running(podOn("a", "db"), podOn("b", "db"))
		assert.Equal(t, []string{"a", "b"}, h.judge(owing("a", "b"), both))
		assert.Equal(t, []string{"a"}, h.judge(owing("a", "b"), both.under(budgetFor("db", 1))))

		h.drains["a"].evicting = true
		for range 5 {
			assert.Empty(t, h.judge(owing("a", "b"), both.under(budgetFor("db", 0))))
			time.Sleep(time.Minute)
		}
		require.NoError(t, h.drains["b"].failed, "it is a that has used the budget up")
		assert.Equal(t, []string{"b"}, h.judge(owing("a", "b"), running(podOn("b", "db")).under(budgetFor("db", 1))))
	})
}

func TestABlockedNodeHoldsTheOthersBackForAWhileOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, began := cordonedNodes("a", "b"), time.Now()
		aIsBlocked := running(podOn("a", "db"), podOn("b", "web")).under(budgetFor("db", 0))
		for len(h.judge(owing("a", "b"), aIsBlocked)) == 0 && time.Since(began) < time.Hour {
			time.Sleep(time.Second)
		}
		assert.Equal(t, 2*time.Minute, time.Since(began))
	})
}

func TestANodeThatIsAlwaysBlockedIsTriedEverMoreRarely(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFailures(10 * time.Minute)
		minutesUntilRetry := func() (minutes int) {
			f.add("a", &drain{failed: obstacle{why: "a budget"}})
			for time.Sleep(time.Second); f.reason("a") != ""; f.forgetOld() {
				time.Sleep(time.Minute)
				minutes++
			}
			return minutes
		}
		for _, want := range []int{10, 20, 40, 80, 80} {
			assert.Equal(t, want, minutesUntilRetry())
		}
		f.forgetDebt()
		assert.Equal(t, 10, minutesUntilRetry())
	})
}

func TestADrainThatRanOutOfTimeIsNotRiskedAgainForTheSameDebt(t *testing.T) {
	h, twoUnderOneBudget := cordonedNodes("a"), running(podOn("a", "db"), podOn("a", "db")).under(budgetFor("db", 1))
	h.failures.add("a", &drain{failed: errors.New("a pod has not left"), evictions: evictions{inVain: true}})
	assert.Empty(t, h.judge(owing("a"), twoUnderOneBudget))
	h.failures.forgetDebt()
	assert.Equal(t, []string{"a"}, h.judge(owing("a"), twoUnderOneBudget))
}

func TestAnObstacleThatLiftsIsForgottenAtOnce(t *testing.T) {
	f, machines := newFailures(time.Hour), owing().machines
	db, manager := withClaim(podOn("a", "db")), instanceManagerOn("a")
	f.add("a", &drain{failed: obstacle{why: "a budget"}})
	f.forgetLifted(machines, running(db).under(budgetFor("db", 0)))
	assert.Equal(t, "a budget", f.reason("a"))
	f.forgetLifted(machines, running(manager).under(budgetFor("manager", 0)))
	assert.Empty(t, f.reason("a"), "Longhorn's budget cannot be judged without a cordon")

	f.add("a", &drain{failed: obstacle{why: "Longhorn", byLonghorn: true}})
	f.forgetLifted(machines, running(db, manager).under(budgetFor("manager", 0)))
	assert.Equal(t, "Longhorn", f.reason("a"), "a volume that has come since does not explain it")
}
