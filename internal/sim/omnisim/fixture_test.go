package omnisim_test

import (
	"context"
	"testing"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/client"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

const (
	patience = time.Minute
	tick     = 5 * time.Millisecond
	// glance is how long a test watches for something that must not happen.
	glance  = 200 * time.Millisecond
	workers = "prod-workers"
)

// fixture is an Omni with the cluster prod, the class small of the provider truenas,
// and the class metal of machines labelled metal.
type fixture struct {
	*omnisim.Omni
	t        *testing.T
	ctx      context.Context
	operator state.State
}

func start(t *testing.T) fixture {
	t.Helper()
	o, err := omnisim.Start(omnisim.Config{})
	require.NoError(t, err)
	t.Cleanup(o.Close)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	require.NoError(t, o.AddCluster("prod"))
	require.NoError(t, o.SetProviderConnected("truenas", true))
	require.NoError(t, o.AddClass(omnisim.Class{Name: "small", Provider: "truenas"}))
	require.NoError(t, o.AddClass(omnisim.Class{Name: "metal", MatchLabels: []string{"metal"}}))
	f := fixture{Omni: o, t: t, ctx: ctx}
	f.operator = f.connect(o.Key(omnisim.Operator))
	return f
}

func (f fixture) connect(key string) state.State {
	f.t.Helper()
	c, err := client.New(f.Endpoint(), client.WithServiceAccount(key))
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = c.Close() })
	return c.Omni().State()
}

func (f fixture) addMetal() string {
	return f.AddMachine(omnisim.Machine{
		Hardware: omnisim.Hardware{CPUs: 8, MemoryMiB: 32768, DiskGiB: 500},
		Labels:   map[string]string{"metal": ""},
	})
}

func (f fixture) await(set string, count int) []omnisim.Node {
	f.t.Helper()
	nodes, err := f.AwaitNodes(f.ctx, set, count)
	require.NoError(f.t, err)
	return nodes
}

func (f fixture) exists(r resource.Resource) func() bool {
	return func() bool {
		_, err := f.State().Get(f.ctx, r.Metadata())
		return err == nil
	}
}

func (f fixture) awaitGone(r resource.Resource) {
	f.t.Helper()
	require.Eventually(f.t, func() bool { return !f.exists(r)() }, patience, tick)
}

func (f fixture) awaitLabel(uuid, key string) {
	f.t.Helper()
	require.Eventually(f.t, func() bool {
		status, err := f.State().Get(f.ctx, omni.NewMachineStatus(uuid).Metadata())
		if err != nil {
			return false
		}
		_, ok := status.Metadata().Labels().Get(key)
		return ok
	}, patience, tick, key)
}

func receive[T any](f fixture, from <-chan T) (value T) {
	f.t.Helper()
	select {
	case value = <-from:
	case <-f.ctx.Done():
		require.FailNow(f.t, "nothing arrived")
	}
	return value
}

func newSet(id, class string) *omni.MachineSet {
	set := omni.NewMachineSet(id)
	set.Metadata().Labels().Set(omni.LabelCluster, "prod")
	set.Metadata().Labels().Set(omni.LabelWorkerRole, "")
	set.TypedSpec().Value.MachineAllocation = &specs.MachineSetSpec_MachineAllocation{Name: class, MachineCount: 1}
	return set
}
