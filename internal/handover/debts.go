package handover

import (
	"time"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/oraclefeed"
	"github.com/headroom-oracle/headroom/internal/rounds"
)

// debt is what the oracle says of one machine.
type debt struct {
	owed bool
	// lasted says that it has been owed for Waits.Debt. A debt that passes sooner, as when
	// the oracle briefly counts one machine twice, must cost no node.
	lasted bool
	// pressing says that the time has come to evict what still runs.
	pressing bool
	// over says that it has not been owed for a while. A shorter break only pauses a drain.
	over bool
	// unknown says that the oracle cannot say.
	unknown bool

	// notice is the time until the deadline calls for eviction. It is zero from then on.
	notice time.Duration
	// purpose is in words that can follow "for".
	purpose string
}

// oracleReport is the part of an oraclefeed.Report that speaks of debts.
type oracleReport interface {
	CanJudge(set, class string) bool
	Debt(set string) (debt oraclefeed.Debt, owed bool)
}

func owedCondition(machine string) string    { return "owed " + machine }
func nearCondition(machine string) string    { return "near its deadline " + machine }
func notOwedCondition(machine string) string { return "not owed " + machine }

// timeDebts returns the debt of each machine. Time in which the oracle cannot judge a machine counts neither way.
func timeDebts(machines []fleet.Machine, report oracleReport, timers *rounds.Timers, waits Waits) map[string]debt {
	debts := map[string]debt{}
	for _, m := range machines {
		told, owed := report.Debt(m.Name)
		switch {
		case !report.CanJudge(m.Name, m.Class):
			timers.Pause(owedCondition(m.Name))
			timers.Pause(nearCondition(m.Name))
			timers.Pause(notOwedCondition(m.Name))
			debts[m.Name] = debt{unknown: true}
		case owed:
			debts[m.Name] = timeDebt(m.Name, told, timers, waits)
		default:
			debts[m.Name] = debt{over: timers.Held(notOwedCondition(m.Name)) >= callOffTime(m, waits)}
		}
	}
	return debts
}

// callOffTime is how long a machine must not be owed for its drain to be undone.
// A break in a debt may be a passing figure too. Once pods are being evicted, to believe one could cost them twice.
func callOffTime(m fleet.Machine, waits Waits) time.Duration {
	if stageOf(m) == omniconn.HandoverEvicting {
		return max(waits.CallOff, waits.Debt)
	}
	return waits.CallOff
}

func timeDebt(machine string, told oraclefeed.Debt, timers *rounds.Timers, waits Waits) debt {
	notice := max(told.Remaining-waits.Handover, 0)
	// A deadline that jumps closer may be a passing figure too, so it must last as a new debt must.
	// One that merely comes closer has done so by the end of the notice.
	longNear := notice <= waits.Debt && timers.Held(nearCondition(machine)) >= waits.Debt
	return debt{
		owed:     true,
		lasted:   timers.Held(owedCondition(machine)) >= waits.Debt,
		pressing: notice == 0 && longNear,
		notice:   notice,
		purpose:  told.Purpose,
	}
}

// restartDebt makes a machine's debt wait for Waits.Debt anew.
func restartDebt(timers *rounds.Timers, machine string) {
	timers.Restart(owedCondition(machine))
	timers.Restart(nearCondition(machine))
}
