package adapter

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/internal/userfile"
)

func TestALongLeftoverDelaysNoHandover(t *testing.T) {
	want := Timeouts{}.waits()
	assert.Equal(t, []time.Duration{time.Minute, 6 * time.Second, 10 * time.Minute}, []time.Duration{want.Handover.Debt, want.Handover.DebtCheck, want.Handover.DrainRetry})
	want.Fleet.Leftover, want.Fleet.GiveUp, want.Fleet.Orphan = 30*time.Minute, 30*time.Minute, 30*time.Minute
	assert.Equal(t, want, Timeouts{Leftover: userfile.Duration(30 * time.Minute)}.waits())
}

func TestAShortLeftoverShortensOnlyWhatIsNotGiven(t *testing.T) {
	waits := Timeouts{Leftover: userfile.Duration(6 * time.Second), DrainRetry: userfile.Duration(time.Hour)}.waits()
	assert.Equal(t, 6*time.Second, waits.Handover.Debt)
	assert.Equal(t, time.Minute, waits.WarmGrace)
	assert.Equal(t, 3*time.Second, waits.PodCheck)
	assert.Equal(t, time.Hour, waits.Handover.DrainRetry)
	assert.Equal(t, 15*time.Minute, waits.Fleet.Join)
	assert.Equal(t, 10*time.Minute, waits.Handover.Handover)
}
