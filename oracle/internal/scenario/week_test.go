package scenario

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
)

// With a drain, these make up the time in which the ARC must be back. They are in minutes.
const (
	// defaultPatience is that of `memory.patience`.
	defaultPatience = 2
	// measureTime is how late the week's oracle learns that an app has grown.
	measureTime = 1
)

var peaks = clusterSizes{"batch": 8, "dev": 6}

// strategies lists those that both tables have. fitted are the sizes at which the clusters fit side by side.
func strategies(fitted clusterSizes) []strategy {
	return []strategy{
		{name: "Static, each cluster at its peak " + peaks.String(), least: peaks, most: peaks},
		{name: "Static, cut to fit " + fitted.String(), least: fitted, most: fitted},
		{name: "Autoscaler, max at the peaks " + peaks.String(), most: peaks},
		{name: "Autoscaler, max cut to fit " + fitted.String(), most: fitted},
		{name: "Headroom, `reclaim: true`", most: peaks, reclaim: "true"},
		{name: "Headroom, `reclaim: all` and `lend`", most: peaks, reclaim: "all", lend: true},
	}
}

// The tables in the manual are this test's output.
func TestASimulatedWeek(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/week.md")
	require.NoError(t, err)
	unmeasured := strategy{name: "The same, with no live memory figures", most: peaks, reclaim: "all", lend: true, noSamples: true}

	for name, table := range map[string]struct {
		weekSettings
		rows []strategy
	}{
		"default settings": {
			weekSettings{arcFloor: 32 * nassim.GiB, memory: "{}", nightGuarantee: 7},
			append(strategies(clusterSizes{"batch": 5, "dev": 4}), unmeasured),
		},
		"a lower floor": {
			weekSettings{arcFloor: 24 * nassim.GiB, memory: "{arcFloor: 24Gi}", nightGuarantee: 8},
			strategies(clusterSizes{"batch": 5, "dev": 5}),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var rows strings.Builder
			for _, s := range table.rows {
				w := playWeek(t, table.weekSettings, s)
				w.checkPromises(t, s)
				rows.WriteString(w.row(s))
			}
			assert.True(t, strings.Contains(string(manual), rows.String()), "docs/week.md should have:\n%s", rows.String())
		})
	}
}

func (w *week) checkPromises(t *testing.T, s strategy) {
	if s.reclaim != "" {
		assert.Zero(t, w.host.failedVMs, s.name)
	}
	if s.reclaim != "all" || s.noSamples {
		return
	}
	assert.Positive(t, w.score.squeezedByBorrowers.longest, "the week must squeeze the ARC while machines are borrowed")
	assert.LessOrEqual(t, w.score.squeezedByBorrowers.longest, measureTime+defaultPatience+drainTime, "the ARC was back too late")

	assert.Greater(t, w.score.longestWait, bootTime, "the week must have pods wait for room that is lent")
	assert.LessOrEqual(t, w.score.longestWait, drainTime+bootTime, "a pod waited too long beside idle or lent room")
}

func (w *week) row(s strategy) string {
	givenBack, evicted := -w.score.workerGiBMinutes, 0
	for _, c := range w.clusters {
		givenBack += int64(peaks[c.name]) * memoryOf(c) / nassim.GiB * aWeek
		evicted += c.evicted
	}
	whileBorrowed := "–"
	if s.reclaim != "" {
		whileBorrowed = fmt.Sprint(w.score.squeezedByBorrowers.longest)
	}
	return fmt.Sprintf("| %s | %d | %d | %d | %d | %s | %d | %d | %d | %d |\n", s.name, w.host.failedVMs,
		w.host.nas.LowestARC()/nassim.GiB, w.score.squeezed.total, w.score.squeezed.longest, whileBorrowed,
		w.score.podMinutes, w.score.longestWait, evicted, givenBack/anHour)
}
