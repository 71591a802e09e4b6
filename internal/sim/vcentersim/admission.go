package vcentersim

import (
	"fmt"
	"slices"
)

// Overbooked names each host, datastore and cluster that would run out if its VMs used all that they have.
// It judges only those on which the provider has built something.
func (v *VCenter) Overbooked() (found []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, m := range v.vms {
		if !m.isBuilt {
			continue
		}
		if over := v.memoryOn(m.host) - m.host.Memory; over > 0 {
			found = append(found, fmt.Sprintf("host %s lacks %d MiB", m.host.Name, over/MiB))
		}
		if committed, uncommitted := v.use(m.datastore); committed+uncommitted > m.datastore.Size {
			found = append(found, fmt.Sprintf("datastore %s lacks %d MiB", m.datastore.Name, (committed+uncommitted-m.datastore.Size)/MiB))
		}
		if over := v.failoverShortfall(m.host.cluster); over > 0 {
			found = append(found, fmt.Sprintf("cluster %s lacks %d MiB for failover", m.host.cluster.Name, over/MiB))
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// failoverShortfall holds configured memory against HA's policy. HA itself counts only reservations.
func (v *VCenter) failoverShortfall(c *cluster) int64 {
	if c.HA == nil {
		return 0
	}
	var sizes []int64
	var used, usable int64
	for _, h := range c.hosts {
		if h.isWorking() && !h.isKeptForFailover() {
			sizes, used = append(sizes, h.Memory), used+v.memoryOn(h)
		}
	}
	slices.Sort(sizes)
	for _, survivor := range sizes[:max(len(sizes)-int(c.HA.HostFailures), 0)] {
		usable += survivor
	}
	return used - usable*int64(100-c.HA.MemoryPercent)/100
}
