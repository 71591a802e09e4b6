package oracle

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/sim/providersim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func TestAMachineIsChargedFromReservationToDeletion(t *testing.T) {
	t.Parallel()
	const lag = 700 * time.Millisecond
	lagging := func(kinds ...resource.Type) func(*sim.World) {
		return func(w *sim.World) {
			for _, kind := range kinds {
				w.Omni.SetWatchDelay(kind, lag)
			}
		}
	}
	slow := func(method string, fault nassim.Fault) func(*sim.World) {
		return func(w *sim.World) { w.Hosts[0].NAS.SetFault(method, fault) }
	}
	for name, delay := range map[string]func(*sim.World){
		"nothing lags":         func(*sim.World) {},
		"sets lag":             lagging(omni.MachineSetType),
		"request sets lag":     lagging(omni.MachineRequestSetType),
		"requests lag":         lagging(infra.MachineRequestType, infra.MachineRequestStatusType),
		"all but sets lag":     lagging(omni.MachineRequestSetType, infra.MachineRequestType, infra.MachineRequestStatusType),
		"all of Omni lags":     lagging(omni.MachineSetType, omni.MachineRequestSetType, infra.MachineRequestType, infra.MachineRequestStatusType),
		"the VM list is old":   slow("vm.query", nassim.Fault{DelayAfter: lag}),
		"the VM list is late":  slow("vm.query", nassim.Fault{DelayBefore: lag}),
		"datasets are old":     slow("pool.dataset.query", nassim.Fault{DelayAfter: lag}),
		"TrueNAS sends no cue": func(w *sim.World) { w.Hosts[0].NAS.SetDropEvents(true) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const step = 100 * time.Millisecond
			world := startWorld(t, sim.Config{
				Omni: omnisim.Config{Delays: omnisim.Delays{SizeLoop: step, RequestLoop: step}},
				Hosts: []sim.HostConfig{{Provider: providersim.Config{Delays: map[providersim.Step]time.Duration{
					providersim.StepCreateVM: step, providersim.StepStartVM: step, providersim.StepStopVM: step, providersim.StepDeleteZvols: step,
				}}}},
			})
			server := watchWorld(t, world, sim.OracleConfig{})
			empty := server.fit(t, "nas")
			delay(world)

			server.reserve(t, model.Request{Class: "nas", Cluster: "batch", Names: []string{"batch-a"}})
			stop := judgeEveryAnswer(t, server, world.Hosts[0].NAS, empty)
			require.NoError(t, world.Omni.AddSet(omnisim.Set{ID: "batch-a", Cluster: "batch", Class: "nas", Count: 1}))
			require.EventuallyWithT(t, func(c *assert.CollectT) {
				rows := server.service.Machines()
				require.Len(c, rows, 1, "it is charged once")
				assert.Equal(c, model.MachineState(model.VMRunning), rows[0].State)
				assert.Equal(c, "batch", rows[0].Cluster)
			}, patience, tick)
			require.NoError(t, world.Omni.RemoveSet("batch-a"))
			server.awaitFits(t, "nas", empty.Fits)
			stop()
			assert.Empty(t, world.Hosts[0].NAS.VMs())
		})
	}
}

// judgeEveryAnswer fails the test if the room of one machine is offered before the host has built it and is rid of it.
func judgeEveryAnswer(t *testing.T, server *Server, nas *nassim.NAS, empty model.Fit) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var judging sync.WaitGroup
	judging.Go(func() {
		for built := false; ctx.Err() == nil; {
			changed := server.service.Changed()
			fit, err := server.service.Class("nas", "")
			assert.NoError(t, err)
			vms, zvols := len(nas.VMs()), len(nas.Zvols())
			built = built || vms > 0
			for limit, present := range map[model.Limit]int{model.LimitMemory: vms, model.LimitCPU: vms, model.LimitDisk: zvols} {
				if !built || present > 0 {
					assert.Less(t, fit.FitsBy[limit], empty.FitsBy[limit], "%s is uncharged: %+v", limit, server.service.Machines())
				}
			}
			select {
			case <-changed:
			case <-time.After(tick):
			}
		}
	})
	stop = func() { cancel(); judging.Wait() }
	t.Cleanup(stop)
	return stop
}
