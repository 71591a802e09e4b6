package omniconn_test

import (
	"context"
	"testing"
	"time"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

// classTable maps each class to its provider.
func classTable() *omniconn.Table[string] {
	return omniconn.NewTable(func(class *omni.MachineClass) string {
		return class.TypedSpec().Value.GetAutoProvision().GetProviderId()
	})
}

func await(t *testing.T, signal <-chan struct{}) {
	t.Helper()
	select {
	case <-signal:
	case <-time.After(patience):
		t.Fatal("no signal")
	}
}

func TestWatchFollowsChanges(t *testing.T) {
	sim := startOmni(t)
	sim.SetDelays(omnisim.Delays{Cache: time.Hour})
	require.NoError(t, sim.AddClass(omnisim.Class{Name: "b", Provider: "one"}))
	conn, table := dial(t, omniconn.Config{Endpoint: sim.Endpoint(), ServiceAccountKey: sim.Key(omnisim.Reader)}), classTable()
	watch, err := conn.Watch(t.Context(), table)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"b": "one"}, table.Map())

	require.NoError(t, sim.AddClass(omnisim.Class{Name: "b", Provider: "one", Pool: "other"}))
	select {
	case <-watch.Changed():
		t.Fatal("an update that leaves the value alone was reported")
	case <-time.After(100 * time.Millisecond):
	}
	require.NoError(t, sim.AddClass(omnisim.Class{Name: "a", Provider: "two"}))
	await(t, watch.Changed())
	assert.Equal(t, []string{"two", "one"}, table.List())

	require.NoError(t, sim.State().Destroy(t.Context(), omni.NewMachineClass("b").Metadata()))
	await(t, watch.Changed())
	_, ok := table.Get("b")
	assert.False(t, ok)

	watch.Stop()
	require.ErrorIs(t, watch.Err(), context.Canceled)
	require.NoError(t, sim.State().Destroy(t.Context(), omni.NewMachineClass("a").Metadata()))
	assert.Len(t, table.List(), 1)
	watch, err = conn.Watch(t.Context(), table)
	require.NoError(t, err)
	defer watch.Stop()
	assert.Empty(t, table.List(), "a new bootstrap drops what went in the gap")
}

// lastedWatch has lasted long enough for its end to count as a cut. Its table has had no event.
func lastedWatch(t *testing.T) (*omnisim.Omni, *omniconn.Watch, *omniconn.Table[string]) {
	t.Parallel()
	sim, table := startOmni(t), classTable()
	watch, err := dial(t, omniconn.Config{Endpoint: sim.Endpoint(), ServiceAccountKey: sim.Key(omnisim.Reader)}).Watch(t.Context(), table)
	require.NoError(t, err)
	t.Cleanup(watch.Stop)
	time.Sleep(1100 * time.Millisecond)
	return sim, watch, table
}

func TestACutWatchGoesOnAndLosesNothing(t *testing.T) {
	sim, watch, table := lastedWatch(t)
	sim.SetWatchDelay(omni.MachineClassType, time.Hour)
	require.NoError(t, sim.AddClass(omnisim.Class{Name: "undelivered", Provider: "one"}))
	sim.BreakWatches()
	time.Sleep(100 * time.Millisecond)
	sim.SetWatchDelay(omni.MachineClassType, 0)
	await(t, watch.Changed())
	assert.Equal(t, map[string]string{"undelivered": "one"}, table.Map())
	assert.NoError(t, watch.Err())
}

func TestAWatchThatCannotGoOnSaysSo(t *testing.T) {
	for name, fault := range map[string]func(*omnisim.Omni){"lost history": (*omnisim.Omni).FailWatches, "outage": (*omnisim.Omni).Down} {
		t.Run(name, func(t *testing.T) {
			sim, watch, _ := lastedWatch(t)
			fault(sim)
			await(t, watch.Done())
			assert.ErrorContains(t, watch.Err(), "the watch of MachineClasses.omni.sidero.dev broke")
		})
	}
}
