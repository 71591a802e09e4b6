package providersim

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/google/uuid"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
)

const defaultID = "truenas"

// Builder is what the provider does on TrueNAS, without Omni.
type Builder struct {
	ID          string // default "truenas"
	DefaultPool string // default "default"
	NAS         *nassim.NAS
}

// Build makes one attempt at a request: pre-checks, root zvol, VM, extra zvols, start. A failure
// leaves behind what was made so far, and an attempt that finds the VM only starts it.
func (b Builder) Build(requestID, providerData string) error {
	attempt := attempt{Builder: b, requestID: requestID, reach: func(Step) error { return nil }}
	data, err := parseData(providerData, b.DefaultPool)
	if err != nil {
		return err
	}
	if err := b.prepareISOCache(data, 0); err != nil {
		return err
	}
	return attempt.run(data)
}

// Remove deletes the VM and the zvols of a request, as far as they exist.
func (b Builder) Remove(requestID string) error {
	if vm, ok := b.NAS.VM(b.vmName(requestID)); ok && vm.Description == vmDescription(requestID) {
		if err := b.NAS.DeleteVM(vm.Name); err != nil {
			return err
		}
	}
	for _, zvol := range b.NAS.Zvols() {
		if id, ours := zvol.Properties[requestIDProperty]; ours && id == requestID {
			if err := b.NAS.DeleteDataset(zvol.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b Builder) vmName(requestID string) string { return VMName(cmp.Or(b.ID, defaultID), requestID) }

// prepareISOCache makes the cache beside the root disk, and puts one image in it.
func (b Builder) prepareISOCache(data providerData, isoSize int64) error {
	if _, ok := b.NAS.Space(data.Pool); !ok {
		return fmt.Errorf("pool %q not found on TrueNAS", data.Pool)
	}
	if err := b.ensureUnder(data.root(), nassim.Dataset{Name: "talos-iso", Used: isoSize}); err != nil {
		return err
	}
	if data.Architecture != "amd64" && data.Architecture != "arm64" {
		return errors.New("ISO download failed: the image factory has no such architecture")
	}
	return nil
}

// ensureUnder makes a disk's base dataset and one child of it. Like the provider, it makes no higher ancestor.
func (b Builder) ensureUnder(d disk, child nassim.Dataset) error {
	child.Name = d.base() + "/" + child.Name
	datasets := []nassim.Dataset{child}
	if d.Prefix != "" {
		datasets = []nassim.Dataset{{Name: d.base()}, child}
	}
	for _, dataset := range datasets {
		if err := b.NAS.EnsureDataset(dataset); err != nil {
			return fmt.Errorf("failed to ensure dataset %q: %w", dataset.Name, err)
		}
	}
	return nil
}

// attempt is one run of the provider's createVM step, and what it has learned.
type attempt struct {
	Builder
	requestID string
	reach     func(Step) error

	vm      nassim.VM
	zvols   []string // made by this attempt, root first
	started bool
}

func (a *attempt) run(data providerData) error {
	var found bool
	if a.vm, found = a.NAS.VM(a.vmName(a.requestID)); !found {
		if err := a.create(data); err != nil {
			return err
		}
	}
	switch {
	case !strings.HasPrefix(a.vm.Description, managedMarker):
		foreign := a.vm
		a.vm = nassim.VM{}
		return fmt.Errorf("refusing to adopt VM %d (%q): it is not managed by Omni", foreign.ID, foreign.Name)
	case a.vm.State == nassim.Running:
		return nil
	}
	return a.start()
}

func (a *attempt) create(data providerData) error {
	if err := data.validate(); err != nil {
		return err
	}
	if err := checkPools(a.NAS, data); err != nil {
		return err
	}
	if err := checkMemory(a.NAS, data); err != nil {
		return err
	}
	if err := a.reach(StepRootZvol); err != nil {
		return err
	}
	if err := a.createZvol(0, data.root()); err != nil {
		return err
	}
	if err := a.reach(StepCreateVM); err != nil {
		return err
	}
	if err := a.defineVM(data); err != nil {
		return fmt.Errorf("failed to create VM: %w", err)
	}
	for i, extra := range data.Extra {
		if err := a.reach(StepExtraZvol); err != nil {
			return err
		}
		if err := a.createZvol(i+1, extra); err != nil {
			return fmt.Errorf("additional disk %d: %w", i, err)
		}
		if err := a.NAS.AttachDisk(a.vm.Name, a.zvols[i+1]); err != nil {
			return fmt.Errorf("failed to attach additional disk %d: %w", i, err)
		}
	}
	a.vm.Disks = a.zvols
	return a.connect(data)
}

// connect attaches the NICs, and then reads the subnets for a config patch.
func (a *attempt) connect(data providerData) error {
	for _, name := range data.interfaces() {
		if err := a.NAS.AttachNIC(a.vm.Name, name); err != nil {
			return fmt.Errorf("failed to attach NIC: %w", err)
		}
	}
	for subnet := range strings.SplitSeq(data.Subnets, ",") {
		subnet = strings.TrimSpace(subnet)
		if _, _, err := net.ParseCIDR(subnet); err != nil && subnet != "" {
			return fmt.Errorf("failed to build advertised_subnets config patch: %w", err)
		}
	}
	return nil
}

func (a *attempt) createZvol(index int, d disk) error {
	if err := a.ensureUnder(d, nassim.Dataset{Name: "omni-vms"}); err != nil {
		return err
	}
	zvol := zvolFor(a.requestID, index, d)
	if _, exists := a.NAS.Space(zvol.Name); !exists {
		if err := a.NAS.CreateZvol(zvol); err != nil {
			return fmt.Errorf("failed to create zvol %q: %w", zvol.Name, err)
		}
	}
	a.zvols = append(a.zvols, zvol.Name)
	return nil
}

func (a *attempt) defineVM(data providerData) error {
	id, err := uuid.NewV7()
	if err != nil {
		return err
	}
	name := a.vmName(a.requestID)
	err = a.NAS.CreateVM(nassim.VM{
		Name:        name,
		Description: vmDescription(a.requestID),
		UUID:        id.String(),
		VCPUs:       int(data.CPUs),
		Memory:      data.MemoryMiB * nassim.MiB,
		MinMemory:   data.MinMemoryMiB * nassim.MiB,
		Autostart:   true,
		Bootloader:  data.BootMethod,
	})
	if err != nil {
		return err
	}
	err = a.NAS.AttachDisk(name, a.zvols[0])
	a.vm, _ = a.NAS.VM(name)
	return err
}

func (a *attempt) start() error {
	if err := a.reach(StepStartVM); err != nil {
		return err
	}
	switch err := a.NAS.StartVM(a.vm.Name); {
	case errors.Is(err, nassim.ENOMEM):
		return fmt.Errorf("TrueNAS host out of memory: cannot start VM %d (%s) requesting %d MiB: %w", a.vm.ID, a.vm.Name, a.vm.Memory/nassim.MiB, err)
	case err != nil:
		return fmt.Errorf("failed to start VM %d (%s): %w", a.vm.ID, a.vm.Name, err)
	}
	a.started = true
	return nil
}
