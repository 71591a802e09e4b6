package providersim_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/cosi-project/runtime/pkg/state/impl/inmem"
	"github.com/cosi-project/runtime/pkg/state/impl/namespaced"
	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/sim/providersim"
)

const (
	patience = 30 * time.Second
	tick     = 2 * time.Millisecond

	provisioned = specs.MachineRequestStatusSpec_PROVISIONED
	failed      = specs.MachineRequestStatusSpec_FAILED
)

type rig struct {
	*providersim.Provider
	t            *testing.T
	id           string
	omni         state.State
	nas          *nassim.NAS
	boots, halts chan string
}

func newRig(t *testing.T) *rig {
	t.Helper()
	return newRigOn(t, "truenas", state.WrapCore(namespaced.NewState(inmem.Build)))
}

func newRigOn(t *testing.T, id string, omni state.State) *rig {
	t.Helper()
	r := &rig{t: t, id: id, omni: omni, nas: builder(t, nassim.Config{}).NAS, boots: make(chan string, 8), halts: make(chan string, 8)}
	var err error
	r.Provider, err = providersim.Start(t.Context(), providersim.Config{
		ID: id, DefaultPool: "tank", State: omni, NAS: r.nas,
		RetryInterval: 5 * time.Millisecond, HeartbeatInterval: 5 * time.Millisecond, ISOSize: GiB,
		OnBoot: func(_, uuid string) { r.boots <- uuid },
		OnHalt: func(_, uuid string) { r.halts <- uuid },
	})
	require.NoError(t, err)
	t.Cleanup(r.Stop)
	return r
}

func (r *rig) request(id, data string) {
	r.t.Helper()
	request := infra.NewMachineRequest(id)
	request.Metadata().Labels().Set(omni.LabelInfraProviderID, r.id)
	request.TypedSpec().Value.ProviderData = data
	require.NoError(r.t, r.omni.Create(r.t.Context(), request))
}

func (r *rig) await(id string, stage specs.MachineRequestStatusSpec_Stage) (spec *specs.MachineRequestStatusSpec) {
	r.t.Helper()
	require.Eventually(r.t, func() bool {
		status, err := safe.StateGetByID[*infra.MachineRequestStatus](r.t.Context(), r.omni, id)
		if err == nil {
			spec = status.TypedSpec().Value
		}
		return spec.GetStage() == stage
	}, patience, tick)
	return spec
}

func (r *rig) awaitPaused(step providersim.Step, id string) {
	r.t.Helper()
	require.Eventually(r.t, func() bool { return slices.Contains(r.Paused(step), id) }, patience, tick)
}

func (r *rig) teardown(id string) (released bool) {
	released, err := r.omni.Teardown(r.t.Context(), infra.NewMachineRequest(id).Metadata())
	return err == nil && released
}

func (r *rig) destroy(id string) {
	r.t.Helper()
	require.Eventually(r.t, func() bool { return r.teardown(id) }, patience, tick)
	require.NoError(r.t, r.omni.Destroy(r.t.Context(), infra.NewMachineRequest(id).Metadata()))
}

// contents is the number of zvols, of VMs and of running VMs.
func (r *rig) contents() [3]int {
	vms := r.nas.VMs()
	return [3]int{len(r.nas.Zvols()), len(vms), len(slices.DeleteFunc(vms, func(vm nassim.VM) bool { return vm.State != nassim.Running }))}
}

func TestTheOrderOfProvisioningAndDeprovisioning(t *testing.T) {
	r := newRig(t)
	type stop struct {
		step   providersim.Step
		before [3]int
	}
	walk := func(begin func(), stops ...stop) {
		var resumes []func()
		for _, s := range stops {
			resumes = append(resumes, r.Pause(s.step))
		}
		begin()
		for i, s := range stops {
			r.awaitPaused(s.step, "a")
			require.Equal(t, s.before, r.contents(), s.step)
			resumes[i]()
		}
	}

	walk(func() { r.request("a", "storage_disk_size: 10") },
		stop{providersim.StepRootZvol, [3]int{0, 0, 0}},
		stop{providersim.StepCreateVM, [3]int{1, 0, 0}},
		stop{providersim.StepExtraZvol, [3]int{1, 1, 0}},
		stop{providersim.StepStartVM, [3]int{2, 1, 0}},
		stop{providersim.StepHealthCheck, [3]int{2, 1, 1}},
	)
	uuid := r.await("a", provisioned).Id
	require.Equal(t, uuid, r.nas.VMs()[0].UUID)
	require.Equal(t, uuid, <-r.boots)
	cache, _ := r.nas.Space("tank/talos-iso")
	require.EqualValues(t, GiB, cache.Used)

	walk(func() { require.False(t, r.teardown("a")) },
		stop{providersim.StepStopVM, [3]int{2, 1, 1}},
		stop{providersim.StepDeleteVM, [3]int{2, 1, 0}},
		stop{providersim.StepDeleteZvols, [3]int{2, 0, 0}},
	)
	r.destroy("a")
	require.Zero(t, r.contents())
	require.Equal(t, uuid, <-r.halts)
	require.Empty(t, r.Failures())
	require.Empty(t, r.nas.Refusals())
}

func TestAFailedRequestIsRetriedAndTakesRAMLater(t *testing.T) {
	r := newRig(t)
	r.nas.SetAppMemory(60 * GiB)
	r.request("a", "")
	require.Contains(t, r.await("a", failed).Error, "TrueNAS host out of memory")
	require.Eventually(t, func() bool { return len(r.Failures()) > 6 }, patience, tick)

	r.nas.SetAppMemory(0)
	uuid := r.await("a", provisioned).Id
	require.Equal(t, uuid, <-r.boots)
	require.Equal(t, [3]int{1, 1, 1}, r.contents())
}

func TestADeletedFailedRequestLeavesOrphansUntilTheSweep(t *testing.T) {
	r := newRig(t)
	r.Fail(providersim.StepStartVM, func(id string) bool { return id == "bad" }, errors.New("injected"))
	r.request("bad", "")
	r.request("good", "")
	require.Equal(t, "injected", r.await("bad", failed).Error)
	r.await("good", provisioned)

	r.destroy("bad")
	require.Equal(t, [3]int{2, 2, 1}, r.contents())
	require.NoError(t, r.Sweep(t.Context()))
	require.Equal(t, [3]int{1, 1, 1}, r.contents())
}

func TestAVMWhoseExtraDiskFailedRunsButNeverJoins(t *testing.T) {
	r := newRig(t)
	r.Fail(providersim.StepExtraZvol, nil, errors.New("injected"))
	r.request("a", "storage_disk_size: 10")
	r.await("a", provisioned)
	require.Equal(t, [3]int{1, 1, 1}, r.contents())
	require.Empty(t, r.boots)
}

func TestAStoppedProviderHoldsEverythingUntilItResumes(t *testing.T) {
	r := newRig(t)
	r.request("old", "")
	r.await("old", provisioned)
	resume := r.Pause(providersim.StepCreateVM)
	r.request("new", "")
	r.awaitPaused(providersim.StepCreateVM, "new")

	r.Stop()
	resume()
	require.False(t, r.teardown("old"))
	r.await("new", specs.MachineRequestStatusSpec_PROVISIONING)
	require.Equal(t, [3]int{2, 1, 1}, r.contents())

	require.NoError(t, r.Resume())
	r.destroy("old")
	r.await("new", provisioned)
	require.Equal(t, [3]int{1, 1, 1}, r.contents())
	require.Empty(t, r.Failures())
}

func TestStatusAndHeartbeat(t *testing.T) {
	r := newRig(t)
	status, err := safe.StateGetByID[*infra.ProviderStatus](t.Context(), r.omni, r.id)
	require.NoError(t, err)
	require.Contains(t, status.TypedSpec().Value.Schema, "disk_size")

	reports := func(text string) func() bool {
		return func() bool {
			health, err := safe.StateGetByID[*infra.ProviderHealthStatus](t.Context(), r.omni, r.id)
			return err == nil && health.TypedSpec().Value.Error == text
		}
	}
	require.Eventually(t, reports(""), patience, tick)
	r.nas.Down()
	require.Eventually(t, reports(nassim.ErrDown.Error()), patience, tick)
}

func TestTwoProvidersShareOneOmni(t *testing.T) {
	first := newRig(t)
	second := newRigOn(t, "attic", first.omni)
	first.request("a", "")
	second.request("b", "")
	first.await("a", provisioned)
	second.await("b", provisioned)
	require.Equal(t, "omni_attic_b", second.nas.VMs()[0].Name)

	second.destroy("b")
	require.Zero(t, second.contents())
	require.Equal(t, [3]int{1, 1, 1}, first.contents())
}
