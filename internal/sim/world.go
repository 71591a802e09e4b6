// Package sim joins a simulated Omni with simulated TrueNAS hosts, Proxmox clusters and their providers,
// so that a MachineSet becomes VMs and nodes.
package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/sim/providersim"
)

// Config describes a world. The zero value has one default TrueNAS host, and one with only Proxmox has none.
type Config struct {
	Omni    omnisim.Config
	Hosts   []HostConfig
	Proxmox []ProxmoxConfig
}

// HostConfig describes one TrueNAS host and the provider that builds VMs on it.
type HostConfig struct {
	// Name defaults to nas for the first host, then nas2, nas3 and so on.
	Name string
	NAS  nassim.Config
	// Provider gets its State, NAS, OnBoot and OnHalt from Start. Its ID defaults to truenas
	// for the first host, then truenas2 and so on, and its DefaultPool to the host's first pool.
	Provider providersim.Config
}

// World is a running Omni with its hosts.
type World struct {
	Omni    *omnisim.Omni
	Hosts   []*Host
	Proxmox []*Proxmox
}

// Host is a running TrueNAS with its provider.
type Host struct {
	Name        string
	ProviderID  string
	DefaultPool string
	NAS         *nassim.NAS
	Provider    *providersim.Provider
}

// Start returns once Omni reports every provider connected. ctx bounds only that
// wait: the world runs until Close.
func Start(ctx context.Context, config Config) (*World, error) {
	omni, err := omnisim.Start(config.Omni)
	if err != nil {
		return nil, err
	}
	world := &World{Omni: omni}
	hosts := config.Hosts
	if len(hosts) == 0 && len(config.Proxmox) == 0 {
		hosts = []HostConfig{{}}
	}
	for _, host := range hosts {
		if err := world.addHost(ctx, host); err != nil {
			world.Close()
			return nil, err
		}
	}
	for _, cluster := range config.Proxmox {
		if err := world.addProxmox(ctx, cluster); err != nil {
			world.Close()
			return nil, err
		}
	}
	return world, nil
}

// suffixAfter tells apart the default names of hosts of one kind.
func suffixAfter(earlier int) string {
	if earlier == 0 {
		return ""
	}
	return fmt.Sprint(earlier + 1)
}

func (w *World) checkUnused(name, providerID string) error {
	if slices.ContainsFunc(w.Hosts, func(h *Host) bool { return h.Name == name || h.ProviderID == providerID }) ||
		slices.ContainsFunc(w.Proxmox, func(p *Proxmox) bool { return p.Name == name || p.ProviderID == providerID }) {
		return fmt.Errorf("host %q with provider %q repeats an earlier name or provider ID: give each host its own", name, providerID)
	}
	return nil
}

func (w *World) addHost(ctx context.Context, config HostConfig) (err error) {
	suffix := suffixAfter(len(w.Hosts))
	host := &Host{Name: cmp.Or(config.Name, "nas"+suffix), ProviderID: cmp.Or(config.Provider.ID, "truenas"+suffix)}
	if err := w.checkUnused(host.Name, host.ProviderID); err != nil {
		return err
	}
	if host.NAS, err = nassim.Start(config.NAS); err != nil {
		return fmt.Errorf("host %q: %w", host.Name, err)
	}
	host.DefaultPool = cmp.Or(config.Provider.DefaultPool, host.NAS.Config().Pools[0].Name)

	provider := config.Provider
	provider.ID, provider.DefaultPool = host.ProviderID, host.DefaultPool
	provider.State, provider.NAS = w.Omni.State(), host.NAS
	provider.OnBoot, provider.OnHalt = w.Omni.Boot, func(_, uuid string) { w.Omni.Halt(uuid) }
	if host.Provider, err = providersim.Start(context.WithoutCancel(ctx), provider); err != nil {
		host.NAS.Close()
		return fmt.Errorf("host %q: %w", host.Name, err)
	}
	w.Hosts = append(w.Hosts, host)
	return w.Omni.AwaitProvider(ctx, host.ProviderID)
}

// Close stops everything. It may be called more than once.
func (w *World) Close() {
	for _, host := range w.Hosts {
		host.Provider.Stop()
		host.NAS.Close()
	}
	for _, host := range w.Proxmox {
		host.Provider.Stop()
		host.Cluster.Close()
	}
	w.Omni.Close()
}
