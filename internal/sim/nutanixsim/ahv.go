package nutanixsim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// vmOverhead is what AHV takes for a running VM beside its memory. The real figure is not published.
const vmOverhead = 100 * MiB

func (g *guest) footprint() int64 { return g.Memory + vmOverhead }

// canMigrate is false for a VM that has a GPU.
func (g *guest) canMigrate() bool { return len(g.GPUs) == 0 && g.VGPU == "" }

func (c *cluster) workingHosts() []Host {
	return slices.DeleteFunc(slices.Clone(c.Hosts), func(host Host) bool { return host.InMaintenance })
}

func (c *cluster) loadOf(host Host) (load int64) {
	for _, g := range c.guests {
		if g.Host == host.Name {
			load += g.footprint()
		}
	}
	return load
}

func (c *cluster) freeOn(host Host) int64 { return host.Memory - host.System - c.loadOf(host) }

// hasCards says that a host has the GPUs of a VM free. A card that is cut into vGPUs cannot be passed through.
func (c *cluster) hasCards(host Host, wanted []string) bool {
	needed, isCut := slices.Clone(wanted), false
	for _, g := range c.guests {
		if g.Host == host.Name {
			needed, isCut = append(needed, g.GPUs...), isCut || g.VGPU != ""
		}
	}
	cards := slices.Clone(host.GPUs)
	if isCut {
		cards = cards[1:]
	}
	for _, name := range needed {
		i := slices.Index(cards, name)
		if i < 0 {
			return false
		}
		cards = slices.Delete(cards, i, i+1)
	}
	return true
}

func (c *cluster) canStart(g *guest, host Host) bool {
	return g.Sockets*g.Cores <= host.Threads && g.footprint() <= c.freeOn(host) && c.hasCards(host, g.GPUs)
}

// powerOn starts a VM on the host with the most free memory. AHV does not overcommit memory.
// If no host has the room, it migrates other VMs to make some.
func (c *cluster) powerOn(g *guest) error {
	if !c.place([]*guest{g}) && !c.defragment(g) {
		return errors.New("no host has enough memory, CPUs or GPUs")
	}
	if c.ReservesForHA && !c.survivesFailures() {
		g.Host = ""
		return errors.New("the HA reservation could not be kept")
	}
	return nil
}

// place finds a host for each of some VMs that have none, or else for none of them. Only the first may have a GPU.
func (c *cluster) place(guests []*guest) bool {
	deadEnds := map[string]bool{}
	var from func(int) bool
	from = func(next int) bool {
		if next == len(guests) {
			return true
		}
		g, hosts, state := guests[next], c.workingHosts(), fmt.Sprint(next)
		for _, host := range hosts {
			state += fmt.Sprint(" ", c.freeOn(host))
		}
		if deadEnds[state] {
			return false
		}
		slices.SortStableFunc(hosts, func(a, b Host) int { return cmp.Compare(c.freeOn(b), c.freeOn(a)) })
		for _, host := range hosts {
			if !c.canStart(g, host) {
				continue
			}
			if g.Host = host.Name; from(next + 1) {
				return true
			}
			g.Host = ""
		}
		deadEnds[state] = true
		return false
	}
	return from(0)
}

func (c *cluster) defragment(newcomer *guest) bool {
	homes := map[*guest]string{}
	var movers []*guest
	for _, g := range c.guests {
		if g.Host != "" && g.canMigrate() {
			homes[g], g.Host, movers = g.Host, "", append(movers, g)
		}
	}
	slices.SortStableFunc(movers, func(a, b *guest) int { return cmp.Compare(b.Memory, a.Memory) })
	if c.place(append([]*guest{newcomer}, movers...)) {
		return true
	}
	for g, home := range homes {
		g.Host = home
	}
	return false
}

// failureSets lists the sets of hosts that may fail together: any one, or any two where a container has three copies.
func (c *cluster) failureSets() (sets [][]Host) {
	hosts := c.workingHosts()
	toleratesTwo := slices.ContainsFunc(c.Containers, func(container Container) bool { return container.ReplicationFactor == 3 })
	for i, first := range hosts {
		sets = append(sets, []Host{first})
		for _, second := range hosts[i+1:] {
			if toleratesTwo {
				sets = append(sets, []Host{first, second})
			}
		}
	}
	return sets
}

// failover returns the memory of the VMs on the failed hosts, and what the other hosts have free.
func (c *cluster) failover(failed []Host) (homeless, free int64) {
	for _, host := range c.workingHosts() {
		if slices.ContainsFunc(failed, func(other Host) bool { return other.Name == host.Name }) {
			homeless += c.loadOf(host)
		} else {
			free += c.freeOn(host)
		}
	}
	return homeless, free
}

func (c *cluster) survivesFailures() bool {
	return !slices.ContainsFunc(c.failureSets(), func(failed []Host) bool {
		homeless, free := c.failover(failed)
		return homeless > free
	})
}

// reservedNow covers only the VMs that run, so it grows as more start.
func (c *cluster) reservedNow() (reserved int64) {
	if !c.ReservesForHA {
		return 0
	}
	for _, failed := range c.failureSets() {
		homeless, _ := c.failover(failed)
		reserved = max(reserved, homeless)
	}
	return reserved
}
