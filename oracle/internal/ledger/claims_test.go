package ledger_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/explain"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func (b *bench) claimOf(memory model.Bytes) model.Claim {
	return model.Claim{ID: "vm", Host: "nas", Memory: memory, From: b.now.Round(0), Until: b.now.Add(time.Hour).Round(0)}
}

// A stored time has lost its monotonic reading, and the two clocks never run quite together.
func TestAFastCalendarShowsAStoredTimeAsItShowedThatInstant(t *testing.T) {
	calendar := model.Calendar{At: time.Now(), Shows: time.Date(2027, time.February, 1, 0, 0, 0, 0, time.UTC), Speed: 1000}
	for range 1000 {
		now := time.Now()
		require.Equal(t, calendar.Time(now), calendar.Time(now.Round(0)))
	}
}

func TestACalendarThatStandsStillTakesNoClaim(t *testing.T) {
	b := newBench(t, func(b *bench) { b.cfg.Calendar = model.Calendar{At: b.now, Shows: b.now} })
	_, err := b.QuoteClaim(b.claimOf(model.GiB), b.now)
	assert.ErrorContains(t, err, "calendar stands still")
}

func TestAClaimThatIsMetStaysInTheForecast(t *testing.T) {
	b := newBench(t)
	b.SetClaims([]model.Claim{b.claimOf(8 * model.GiB)}, b.now)
	b.SetClaims(b.NewlyMet(b.now), b.now)
	require.Len(t, b.Claims(b.now), 1)
	assert.Equal(t, 8, b.fits())

	periods := explain.Forecast(b.State, b.now).Periods
	require.Len(t, periods, 2)
	require.Len(t, periods[0].Hosts, 1)
	assert.Equal(t, 8*model.GiB+128*model.MiB, periods[0].Hosts[0].Claimed)
	assert.Empty(t, periods[1].Hosts)
}
