package admission

import (
	"context"
	"errors"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACallerWhoLeavesALaneCostsNoWork(t *testing.T) {
	var lane Lane
	left, leave := context.WithCancel(t.Context())
	leave()
	err := lane.Run(t.Context(), func() error {
		return lane.Run(left, func() error { return errors.New("two ran at once") })
	})
	assert.ErrorContains(t, err, "waited behind other")
}

func TestALaneIsFreeAfterAPanic(t *testing.T) {
	var lane Lane
	left, leave := context.WithCancel(t.Context())
	leave()
	require.Panics(t, func() { _ = lane.Run(t.Context(), func() error { panic("a bug") }) })
	assert.NoError(t, lane.Run(left, func() error { return nil }))
}

func TestThreadsAreOnlyAddedAndNeverAgainstTheUser(t *testing.T) {
	t.Cleanup(runtime.SetDefaultGOMAXPROCS)
	for _, c := range []struct {
		variable     string
		before, want int
	}{{"", 2, 6}, {"", 16, 16}, {"2", 2, 2}} {
		t.Setenv("GOMAXPROCS", c.variable)
		runtime.GOMAXPROCS(c.before)
		KeepThreadsSpare()
		assert.Equal(t, c.want, runtime.GOMAXPROCS(0))
	}
}
