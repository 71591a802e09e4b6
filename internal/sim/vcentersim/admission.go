package vcentersim

import "slices"

// Shortage is what something would lack if its VMs used all that they have.
type Shortage struct {
	// Either Datastore is set, or Cluster. Host is empty where a cluster lacks memory as a whole.
	Datastore, Cluster, Host string
	Bytes                    int64
}

// Overbooked judges the hosts, clusters and datastores on which the provider has built something.
func (v *VCenter) Overbooked() (found []Shortage) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, m := range v.vms {
		if !m.isBuilt {
			continue
		}
		committed, uncommitted := v.use(m.datastore)
		for _, shortage := range []Shortage{
			{Datastore: m.datastore.Name, Bytes: committed + uncommitted - m.datastore.Size},
			{Cluster: m.host.cluster.Name, Bytes: v.memoryBeyondPolicy(m.host.cluster)},
			{Cluster: m.host.cluster.Name, Host: m.host.Name, Bytes: v.memoryOn(m.host) - m.host.Memory},
		} {
			if shortage.Bytes > 0 && !slices.Contains(found, shortage) {
				found = append(found, shortage)
			}
		}
	}
	return found
}

// memoryBeyondPolicy holds configured memory against what HA's policy leaves. HA itself counts only reservations.
func (v *VCenter) memoryBeyondPolicy(c *cluster) int64 {
	var ha HA
	if c.HA != nil {
		ha = *c.HA
	}
	var sizes []int64
	var used, usable int64
	for _, h := range c.hosts {
		if h.isWorking() && !h.isKeptForFailover() {
			sizes, used = append(sizes, h.Memory), used+v.memoryOn(h)
		}
	}
	slices.Sort(sizes)
	for _, survivor := range sizes[:max(len(sizes)-int(ha.HostFailures), 0)] {
		usable += survivor
	}
	return used - usable*int64(100-ha.MemoryPercent)/100
}
