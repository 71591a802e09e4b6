package handover

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/rounds"
)

// word is what the oracle says of every machine.
type word struct{ canJudge, owes bool }

func (w word) CanJudge(string, string) bool { return w.canJudge }
func (w word) Owes(string) bool             { return w.owes }

func TestADebtIsTimedOnlyWhileTheOracleCanJudge(t *testing.T) {
	var (
		owed    = word{canJudge: true, owes: true}
		notOwed = word{canJudge: true}
		silent  = word{}
		timers  rounds.Timers
		now     = time.Now()
	)
	waits := Waits{Debt: 2 * time.Minute, CallOff: 2 * time.Minute}
	for minute, round := range []struct {
		heard word
		want  debt
	}{
		{owed, debt{owed: true}},
		{owed, debt{owed: true}},
		// Silence adds nothing to a debt's time, and does not start it again.
		{silent, debt{}},
		{silent, debt{}},
		{silent, debt{}},
		{owed, debt{owed: true, due: true}},
		// The same holds for the time in which a machine is not owed.
		{notOwed, debt{}},
		{silent, debt{}},
		{silent, debt{}},
		{notOwed, debt{}},
		{notOwed, debt{over: true}},
		// A new debt must last as long as the first.
		{owed, debt{owed: true}},
	} {
		now = now.Add(time.Minute)
		timers.Start(now)
		debts := timeDebts([]fleet.Machine{{Name: "a"}}, round.heard, &timers, waits)
		assert.Equal(t, round.want, debts["a"], "minute %d", minute)
	}
}
