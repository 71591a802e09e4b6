package handover

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/oraclefeed"
	"github.com/headroom-oracle/headroom/internal/rounds"
)

// word is what the oracle says of every machine.
type word struct {
	canJudge, owes bool
	remaining      time.Duration
}

func (w word) CanJudge(string, string) bool { return w.canJudge }
func (w word) Debt(string) (oraclefeed.Debt, bool) {
	return oraclefeed.Debt{Remaining: w.remaining}, w.owes
}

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
		{silent, debt{unknown: true}},
		{silent, debt{unknown: true}},
		{silent, debt{unknown: true}},
		{owed, debt{owed: true, lasted: true, pressing: true}},
		// The same holds for the time in which a machine is not owed.
		{notOwed, debt{}},
		{silent, debt{unknown: true}},
		{silent, debt{unknown: true}},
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

func TestWhenEvictionBegins(t *testing.T) {
	waits := Waits{Debt: 2 * time.Minute, Handover: 10 * time.Minute}
	for name, c := range map[string]struct {
		// minutesLeft is what the oracle says in each minute.
		minutesLeft []time.Duration
		// pressesAt is the first minute in which the debt presses, or -1.
		pressesAt int
	}{
		"a deadline that comes closer": {[]time.Duration{15, 14, 13, 12, 11, 10, 9}, 5},
		"a short notice":               {[]time.Duration{5, 4, 3, 2}, 2},
		"a deadline that jumps closer": {[]time.Duration{30, 29, 28, 0, 0, 0}, 5},
		"a passing jump":               {[]time.Duration{30, 29, 28, 0, 0, 25}, -1},
	} {
		var (
			timers   rounds.Timers
			now      = time.Now()
			pressing []bool
		)
		for _, left := range c.minutesLeft {
			now = now.Add(time.Minute)
			timers.Start(now)
			debts := timeDebts([]fleet.Machine{{Name: "a"}}, word{canJudge: true, owes: true, remaining: left * time.Minute}, &timers, waits)
			pressing = append(pressing, debts["a"].pressing)
		}
		assert.Equal(t, c.pressesAt, slices.Index(pressing, true), name)
	}
}

func TestAShortBreakInADebtUndoesNoEvictions(t *testing.T) {
	var timers rounds.Timers
	machines := []fleet.Machine{
		{Name: "waiting", Annotations: map[string]string{"headroom.dev/handover": "cordoned"}},
		{Name: "emptying", Annotations: map[string]string{"headroom.dev/handover": "evicting"}},
	}
	began, waits := time.Now(), Waits{Debt: time.Minute, CallOff: 5 * time.Second}
	for _, after := range []time.Duration{0, 10 * time.Second, time.Minute} {
		timers.Start(began.Add(after))
		debts := timeDebts(machines, word{canJudge: true}, &timers, waits)
		assert.Equal(t, after > 0, debts["waiting"].over, after)
		assert.Equal(t, after == time.Minute, debts["emptying"].over, after)
	}
}
