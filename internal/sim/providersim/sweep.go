package providersim

import (
	"context"
	"time"

	"github.com/cosi-project/runtime/pkg/state"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
)

// Sweep removes the VMs and zvols of requests that no longer exist. The provider does so every Config.SweepInterval.
func (p *Provider) Sweep(ctx context.Context) error {
	vmOf := map[string]string{}
	for _, vm := range p.cfg.NAS.VMs() {
		if match := describedRequestID.FindStringSubmatch(vm.Description); match != nil {
			vmOf[match[1]] = vm.Name
		}
	}
	zvolsOf := map[string][]string{}
	for _, zvol := range p.cfg.NAS.Zvols() {
		if id, ok := zvol.Properties[requestIDProperty]; ok {
			zvolsOf[id] = append(zvolsOf[id], zvol.Name)
		}
	}
	for id, names := range zvolsOf {
		if name, ok := vmOf[id]; ok && name != p.builder.vmName(id) {
			continue // another provider's
		}
		_, err := p.cfg.State.Get(ctx, infra.NewMachineRequest(id).Metadata())
		if err == nil {
			continue
		}
		if !state.IsNotFoundError(err) {
			return err
		}
		if err := p.removeVM(ctx, id, vmOf[id]); err != nil {
			return err
		}
		if err := p.removeZvols(ctx, id, names); err != nil {
			return err
		}
	}
	return nil
}

func (p *Provider) sweepUntilDone(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(p.cfg.SweepInterval):
			_ = p.Record(ctx, "", p.Sweep(ctx))
		}
	}
}
