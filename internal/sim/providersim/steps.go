package providersim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/siderolabs/omni/client/pkg/infra/provision"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"go.uber.org/zap"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/sim/providerkit"
)

// The provider remembers these of a request.
const (
	vmAnnotation    = "vm"
	zvolsAnnotation = "zvols" // one name a line, root first
)

type (
	machine = providerkit.Machine
	request = provision.Context[*machine]
)

// provisioner is the provider as the provision controller calls it.
type provisioner struct{ *Provider }

func (p provisioner) ProvisionSteps() []provision.Step[*machine] {
	step := func(name string, run func(context.Context, request, providerData) error) provision.Step[*machine] {
		return provision.NewStep(name, func(ctx context.Context, _ *zap.Logger, r request) error {
			data, err := decodeData(r.UnmarshalProviderData, p.cfg.DefaultPool)
			if err == nil {
				err = run(ctx, r, data)
			}
			return p.Record(ctx, r.GetRequestID(), err)
		})
	}
	return []provision.Step[*machine]{step("uploadISO", p.uploadISO), step("createVM", p.createVM), step("healthCheck", p.healthCheck)}
}

func (p provisioner) uploadISO(ctx context.Context, r request, data providerData) error {
	if err := p.Reach(ctx, StepUploadISO, r.GetRequestID()); err != nil {
		return err
	}
	return p.builder.prepareISOCache(data, p.cfg.ISOSize)
}

func (p provisioner) createVM(ctx context.Context, r request, data providerData) error {
	id := r.GetRequestID()
	a := attempt{Builder: p.builder, requestID: id, reach: func(step Step) error { return p.Reach(ctx, step, id) }}
	err := a.run(data)
	if a.vm.ID != 0 {
		r.SetMachineUUID(a.vm.UUID)
		r.SetMachineInfraID(strconv.Itoa(a.vm.ID))
		r.State.Metadata().Annotations().Set(vmAnnotation, a.vm.Name)
	}
	if len(a.zvols) > 0 {
		r.State.Metadata().Annotations().Set(zvolsAnnotation, strings.Join(a.zvols, "\n"))
	}
	// The NIC is attached after the last disk, so a VM that lacks a disk runs but never reaches Omni.
	// Nor does one whose NIC was refused, or whose image is for another processor.
	hasNetwork := data.Interface == "" || slices.Contains(p.cfg.NAS.Config().Interfaces, data.Interface)
	reachesOmni := len(a.vm.Disks) == len(data.disks()) && hasNetwork && data.Architecture == "amd64"
	if a.started && reachesOmni && p.cfg.OnBoot != nil {
		p.cfg.OnBoot(id, a.vm.UUID)
	}
	return err
}

func (p provisioner) healthCheck(ctx context.Context, r request, _ providerData) error {
	return p.Reach(ctx, StepHealthCheck, r.GetRequestID())
}

// Deprovision removes what the machine's state names. What a failed step made is not in it, and waits for the sweep.
func (p provisioner) Deprovision(ctx context.Context, _ *zap.Logger, m *machine, r *infra.MachineRequest) error {
	id := r.Metadata().ID()
	name, _ := m.Metadata().Annotations().Get(vmAnnotation)
	if err := p.removeVM(ctx, id, name); err != nil {
		return p.Record(ctx, id, err)
	}
	zvols, _ := m.Metadata().Annotations().Get(zvolsAnnotation)
	return p.Record(ctx, id, p.removeZvols(ctx, id, strings.Fields(zvols)))
}

func (p *Provider) removeVM(ctx context.Context, requestID, name string) error {
	vm, ok := p.cfg.NAS.VM(name)
	if !ok {
		return nil
	}
	if err := p.Reach(ctx, StepStopVM, requestID); err != nil {
		return err
	}
	if err := p.cfg.NAS.StopVM(name); err != nil {
		return fmt.Errorf("failed to stop VM %d: %w", vm.ID, err)
	}
	if vm.State != nassim.Stopped && p.cfg.OnHalt != nil {
		p.cfg.OnHalt(requestID, vm.UUID)
	}
	if err := p.Reach(ctx, StepDeleteVM, requestID); err != nil {
		return err
	}
	if err := p.cfg.NAS.DeleteVM(name); err != nil && !errors.Is(err, nassim.ENOENT) {
		return fmt.Errorf("failed to delete VM %d: %w", vm.ID, err)
	}
	return nil
}

func (p *Provider) removeZvols(ctx context.Context, requestID string, zvols []string) error {
	if len(zvols) == 0 {
		return nil
	}
	if err := p.Reach(ctx, StepDeleteZvols, requestID); err != nil {
		return err
	}
	for _, name := range slices.Concat(zvols[1:], zvols[:1]) {
		if _, exists := p.cfg.NAS.Space(name); !exists {
			continue
		}
		if err := p.cfg.NAS.DeleteDataset(name); err != nil {
			return fmt.Errorf("failed to delete zvol %q: %w", name, err)
		}
	}
	return nil
}
