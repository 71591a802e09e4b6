package provider

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/cosi-project/runtime/pkg/controller"
	"github.com/google/uuid"
	"github.com/siderolabs/omni/client/pkg/infra/provision"
	"go.uber.org/zap"

	"github.com/headroom-oracle/headroom/internal/sim/providerkit"
	"github.com/headroom-oracle/headroom/internal/sim/pvesim"
)

// The provider remembers these of a request.
const (
	nodeKey       = "node"
	vmIDKey       = "vmid"
	failedTaskKey = "failedTask"
)

// ErrTaskFailed is all that Omni learns of a failed task. Cluster.Refusals has the reason.
var ErrTaskFailed = errors.New("stopped")

type (
	machine = providerkit.Machine
	request = provision.Context[*machine]
)

func recall(m *machine, key string) string {
	value, _ := m.Metadata().Annotations().Get(key)
	return value
}

func remember(m *machine, key, value string) { m.Metadata().Annotations().Set(key, value) }

func vmID(m *machine) int {
	id, _ := strconv.Atoi(recall(m, vmIDKey))
	return id
}

// provisioner is the provider as the provision controller calls it.
type provisioner struct{ *Provider }

func (p provisioner) ProvisionSteps() []provision.Step[*machine] {
	return []provision.Step[*machine]{
		p.step("pickNode", p.pickNode), p.step("uploadISO", p.uploadISO),
		p.step("syncVM", p.syncVM), p.step("startVM", p.startVM),
	}
}

func (p provisioner) step(name string, run func(context.Context, request, data) error) provision.Step[*machine] {
	return provision.NewStep(name, func(ctx context.Context, _ *zap.Logger, r request) error {
		var d data
		err := r.UnmarshalProviderData(&d)
		switch {
		case err != nil:
		case recall(r.State, failedTaskKey) != "":
			// A failed task is looked at again and again, but never reissued.
			err = ErrTaskFailed
		default:
			err = run(ctx, r, d)
		}
		if _, waits := errors.AsType[*controller.RequeueError](err); waits {
			return err
		}
		return p.Record(ctx, r.GetRequestID(), err)
	})
}

func (p provisioner) pickNode(ctx context.Context, r request, d data) error {
	if err := p.Reach(ctx, StepPickNode, r.GetRequestID()); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	set, _ := r.GetMachineRequestSetID()
	node, err := pickNode(p.cfg.Cluster, d, set, slices.Collect(maps.Values(p.unbuilt)))
	if err != nil {
		return err
	}
	p.unbuilt[r.GetRequestID()] = unbuilt{set: set, node: node, memory: d.MemoryMiB * pvesim.MiB}
	remember(r.State, nodeKey, node)
	return nil
}

func (p provisioner) uploadISO(ctx context.Context, r request, _ data) error {
	if err := p.Reach(ctx, StepUploadISO, r.GetRequestID()); err != nil {
		return err
	}
	return storeISO(p.cfg.Cluster, recall(r.State, nodeKey), p.cfg.ISOSize)
}

// syncVM runs twice: first it asks for the VM, and later it finds the task done.
func (p provisioner) syncVM(ctx context.Context, r request, d data) error {
	if vmID(r.State) == 0 {
		return p.createVM(ctx, r, d)
	}
	if err := p.Reach(ctx, StepUnlockVM, r.GetRequestID()); err != nil {
		return err
	}
	return finishCreation(p.cfg.Cluster, vmID(r.State), d.HA != nil)
}

func (p provisioner) createVM(ctx context.Context, r request, d data) error {
	if err := p.Reach(ctx, StepCreateVM, r.GetRequestID()); err != nil {
		return err
	}
	set, _ := r.GetMachineRequestSetID()
	vm := order{data: d, node: recall(r.State, nodeKey), name: r.GetRequestID(), set: set, uuid: uuid.NewString()}
	r.SetMachineUUID(vm.uuid)

	p.mu.Lock()
	defer p.mu.Unlock()
	id, err := vm.create(p.cfg.Cluster)
	switch {
	case err == nil:
		delete(p.unbuilt, vm.name)
	case failedInTask(err):
		// The request keeps the ID that it asked for, although the next VM will get it.
		id = p.cfg.Cluster.NextID()
		remember(r.State, failedTaskKey, "create")
	default:
		return err
	}
	remember(r.State, vmIDKey, strconv.Itoa(id))
	return provision.NewRetryInterval(p.cfg.TaskInterval)
}

func (p provisioner) startVM(ctx context.Context, r request, _ data) error {
	if err := p.Reach(ctx, StepStartVM, r.GetRequestID()); err != nil {
		return err
	}
	vm, ok := p.vmOf(r.State)
	if !ok {
		return pvesim.MissingGuest(recall(r.State, nodeKey), "qemu", vmID(r.State))
	}
	err := p.cfg.Cluster.StartGuest(vm.ID)
	if failedInTask(err) {
		remember(r.State, failedTaskKey, "start")
		return provision.NewRetryInterval(p.cfg.TaskInterval)
	}
	if err == nil && p.cfg.OnBoot != nil {
		p.cfg.OnBoot(vm)
	}
	return err
}

// vmOf finds a VM by its ID alone, and only on the node where it was built, unless HA looks after it.
func (p provisioner) vmOf(m *machine) (pvesim.Guest, bool) {
	vm, ok := p.cfg.Cluster.Guest(vmID(m))
	return vm, ok && !vm.Container && (vm.HA || vm.Node == recall(m, nodeKey))
}

func failedInTask(err error) bool {
	refusal, ok := errors.AsType[*pvesim.Error](err)
	return ok && refusal.InTask
}
