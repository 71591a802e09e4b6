package doctor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func TestAnAdapterThatIsNotHeardIsNamed(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		adapter restv1.Adapter
		level   model.Level
		message string
	}{
		"it fell silent":     {restv1.Adapter{State: "silent", HeardAt: new(now.Add(-time.Hour))}, model.LevelProblem, "has been silent since"},
		"it never came":      {restv1.Adapter{State: "silent"}, model.LevelProblem, "no adapter has been heard"},
		"it is late":         {restv1.Adapter{State: "heard", HeardAt: new(now.Add(-2 * time.Minute))}, model.LevelWarning, "has not been heard for 2m0s"},
		"an admin forgot it": {restv1.Adapter{State: "stopped"}, model.LevelWarning, "stopped on purpose"},
	} {
		t.Run(name, func(t *testing.T) {
			var f findings
			f.checkAdapters(survey{}, []restv1.Cluster{{Name: "dev", Adapter: &c.adapter}, {Name: "without"}}, now)
			require.Len(t, f.Findings, 1)
			assert.Equal(t, c.level, f.Findings[0].Level)
			assert.Equal(t, "cluster dev", f.Findings[0].Subject)
			assert.Contains(t, f.Findings[0].Message, c.message)
		})
	}
}

func TestARunningOracleThatCannotGrantIsAProblem(t *testing.T) {
	failing := restv1.Fit{FitsBy: map[string]int{"store": 0}, Reason: "disk full"}
	assert.Equal(t, []string{
		"its view of Omni is stale, so nothing grows: key expired",
		"its view of host nas is stale, so nothing grows there: no route",
		"it cannot store grants: disk full",
	}, troublesOf(restv1.Capacity{
		Omni:     &restv1.Freshness{Stale: true, Reason: "key expired"},
		Hosts:    []restv1.Host{{Name: "nas", Stale: true, Reason: "no route"}, {Name: "fresh"}},
		Classes:  []restv1.Fit{failing, failing},
		Warnings: []string{"a reminder that has a finding of its own"},
	}))
}
