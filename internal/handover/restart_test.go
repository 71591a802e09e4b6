package handover

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/omniconn"
)

func TestDrainsWaitForAnOracleThatMayHaveRestartedDuringEvictions(t *testing.T) {
	const cordoned, evicting = omniconn.HandoverCordoned, omniconn.HandoverEvicting
	away, owed, notOwed := debt{unknown: true}, debt{owed: true}, debt{over: true}
	atStage := func(name, stage string) fleet.Machine {
		return fleet.Machine{Name: name, Annotations: map[string]string{omniconn.AnnotationHandover: stage}}
	}
	for name, c := range map[string]struct {
		stageOfAnother string
		// heard has one round every two minutes, from the adapter's start on.
		heard []debt
		waits bool
	}{
		"it comes back and asks for nothing yet": {evicting, []debt{owed, away, notOwed, notOwed}, true},
		"it has had its time":                    {evicting, []debt{owed, away, notOwed, notOwed, notOwed}, false},
		"it was away once more":                  {evicting, []debt{owed, away, notOwed, notOwed, away, notOwed, notOwed}, true},
		"the adapter has restarted too":          {evicting, []debt{notOwed, notOwed}, true},
		"it has asked again since":               {evicting, []debt{away, owed, notOwed}, false},
		"it was never away":                      {evicting, []debt{owed, notOwed}, false},
		"no pod has been evicted":                {cordoned, []debt{owed, away, notOwed}, false},
	} {
		h := Handover{waits: Waits{Debt: time.Minute, DrainPatience: 2 * time.Minute}}
		now := situation{machines: []fleet.Machine{atStage("a", cordoned), atStage("b", c.stageOfAnother)}}
		clock := time.Now()
		for _, told := range c.heard {
			clock = clock.Add(2 * time.Minute)
			h.timers.Start(clock)
			now.debts = map[string]debt{"a": told}
			h.awaitOracle(now)
		}
		assert.Equal(t, c.waits, h.mayBeLeaving(now)["a"], name)
	}
}
