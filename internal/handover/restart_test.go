package handover

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestDrainsWaitForAnOracleThatWasAwayDuringEvictions(t *testing.T) {
	away, owed, notOwed := debt{unknown: true}, debt{owed: true}, debt{over: true, notOwedFor: time.Minute}
	for name, c := range map[string]struct {
		anotherEvicts bool
		heard         []debt
		waits         bool
	}{
		"it comes back and asks for nothing yet": {true, []debt{away, notOwed}, true},
		"it has had its time":                    {true, []debt{away, {over: true, notOwedFor: 3 * time.Minute}}, false},
		"it has asked again since":               {true, []debt{away, owed, notOwed}, false},
		"it was never away":                      {true, []debt{owed, notOwed}, false},
		"no pod has been evicted":                {false, []debt{away, notOwed}, false},
	} {
		cordoned := &drain{cordoned: true}
		h := Handover{
			waits:  Waits{Debt: time.Minute, DrainPatience: 2 * time.Minute},
			drains: map[string]*drain{"a": cordoned, "b": {evicting: c.anotherEvicts}},
		}
		for _, told := range c.heard {
			h.noteOracleGap(situation{debts: map[string]debt{"a": told}})
		}
		assert.Equal(t, c.waits, h.awaitsOracle(cordoned, c.heard[len(c.heard)-1]), name)
	}
}
