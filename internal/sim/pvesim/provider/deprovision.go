package provider

import (
	"context"

	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"go.uber.org/zap"

	"github.com/headroom-oracle/headroom/internal/sim/pvesim"
)

// Deprovision stops and deletes the VM that has the request's VM ID. As upstream, it leaves a VM that
// was migrated by hand, and takes another request's VM if that has got the ID of a failed creation.
func (p provisioner) Deprovision(ctx context.Context, _ *zap.Logger, m *machine, r *infra.MachineRequest) error {
	requestID := r.Metadata().ID()
	p.mu.Lock()
	delete(p.unbuilt, requestID)
	p.mu.Unlock()

	vm, ok := p.vmOf(m)
	if !ok {
		return nil
	}
	return p.Record(ctx, requestID, p.remove(ctx, requestID, vm))
}

func (p provisioner) remove(ctx context.Context, requestID string, vm pvesim.Guest) error {
	if err := p.Reach(ctx, StepStopVM, requestID); err != nil {
		return err
	}
	// Proxmox finishes a creation whether or not the provider still waits for it.
	if err := finishCreation(p.cfg.Cluster, vm.ID, false); err != nil {
		return err
	}
	if err := p.cfg.Cluster.StopGuest(vm.ID); err != nil {
		return err
	}
	if p.cfg.OnHalt != nil {
		p.cfg.OnHalt(vm)
	}
	if err := p.Reach(ctx, StepDeleteVM, requestID); err != nil {
		return err
	}
	return p.cfg.Cluster.DeleteGuest(vm.ID)
}
