package sim

import (
	"cmp"
	"context"
	"fmt"

	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/sim/pvesim"
	"github.com/headroom-oracle/headroom/internal/sim/pvesim/provider"
)

// ProxmoxConfig describes one Proxmox cluster and the provider that builds VMs on it.
type ProxmoxConfig struct {
	// Name defaults to pve for the first cluster, then pve2 and so on.
	Name    string
	Cluster pvesim.Config
	// Provider gets its State, Cluster, OnBoot and OnHalt from Start. Its ID defaults to proxmox
	// for the first cluster, then proxmox2 and so on.
	Provider provider.Config
}

// Proxmox is a running Proxmox cluster with its provider.
type Proxmox struct {
	Name       string
	ProviderID string
	Cluster    *pvesim.Cluster
	Provider   *provider.Provider
}

func (w *World) addProxmox(ctx context.Context, config ProxmoxConfig) (err error) {
	suffix := suffixAfter(len(w.Proxmox))
	host := &Proxmox{Name: cmp.Or(config.Name, "pve"+suffix), ProviderID: cmp.Or(config.Provider.ID, "proxmox"+suffix)}
	if err := w.checkUnused(host.Name, host.ProviderID); err != nil {
		return err
	}
	if host.Cluster, err = pvesim.Start(config.Cluster); err != nil {
		return fmt.Errorf("host %q: %w", host.Name, err)
	}
	settings := config.Provider
	settings.ID, settings.State, settings.Cluster = host.ProviderID, w.Omni.State(), host.Cluster
	settings.OnBoot = func(vm pvesim.Guest) { w.Omni.BootWith(vm.Name, vm.UUID, hardwareOf(vm)) }
	settings.OnHalt = func(vm pvesim.Guest) { w.Omni.Halt(vm.UUID) }
	if host.Provider, err = provider.Start(context.WithoutCancel(ctx), settings); err != nil {
		host.Cluster.Close()
		return fmt.Errorf("host %q: %w", host.Name, err)
	}
	w.Proxmox = append(w.Proxmox, host)
	return w.Omni.AwaitProvider(ctx, host.ProviderID)
}

func hardwareOf(vm pvesim.Guest) omnisim.Hardware {
	hardware := omnisim.Hardware{CPUs: vm.Cores * vm.Sockets, MemoryMiB: int(vm.Memory / pvesim.MiB)}
	if len(vm.Disks) > 0 {
		hardware.DiskGiB = int(vm.Disks[0].Size / pvesim.GiB)
	}
	return hardware
}
