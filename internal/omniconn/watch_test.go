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

func TestABrokenWatchIsNotResumed(t *testing.T) {
	sim := startOmni(t)
	conn := dial(t, omniconn.Config{Endpoint: sim.Endpoint(), ServiceAccountKey: sim.Key(omnisim.Reader)})
	for name, fault := range map[string]func(){"broken": sim.BreakWatches, "failed": sim.FailWatches} {
		watch, err := conn.Watch(t.Context(), classTable())
		require.NoError(t, err)
		// With an event delivered, the client has a bookmark to resume from.
		require.NoError(t, sim.AddClass(omnisim.Class{Name: name, Provider: "one"}))
		await(t, watch.Changed())
		fault()
		await(t, watch.Done())
		assert.ErrorContains(t, watch.Err(), "the watch of MachineClasses.omni.sidero.dev broke")
		watch.Stop()
	}
}
