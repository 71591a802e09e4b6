package handover

import (
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/rounds"
)

// debt is what the oracle says of one machine. All is false while it cannot say.
type debt struct {
	owed bool
	// due says that it has been owed for Waits.Debt. A debt that passes sooner, as when
	// the oracle briefly counts one machine twice, must cost no node.
	due bool
	// over says that it has not been owed for a while. A shorter break only pauses a drain.
	over bool
}

// oracleReport is the part of an oraclefeed.Report that speaks of debts.
type oracleReport interface {
	CanJudge(set, class string) bool
	Owes(set string) bool
}

func owedCondition(machine string) string    { return "owed " + machine }
func notOwedCondition(machine string) string { return "not owed " + machine }

// timeDebts returns the debt of each machine. Time in which the oracle cannot judge a machine counts neither way.
func timeDebts(machines []fleet.Machine, report oracleReport, timers *rounds.Timers, waits Waits) map[string]debt {
	debts := map[string]debt{}
	for _, m := range machines {
		switch {
		case !report.CanJudge(m.Name, m.Class):
			timers.Pause(owedCondition(m.Name))
			timers.Pause(notOwedCondition(m.Name))
		case report.Owes(m.Name):
			debts[m.Name] = debt{owed: true, due: timers.Held(owedCondition(m.Name)) >= waits.Debt}
		default:
			debts[m.Name] = debt{over: timers.Held(notOwedCondition(m.Name)) >= waits.CallOff}
		}
	}
	return debts
}
