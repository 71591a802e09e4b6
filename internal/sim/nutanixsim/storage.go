package nutanixsim

import "fmt"

// inContainer adds up the disks of one container, counting one copy.
func (c *cluster) inContainer(name string) (size, written int64) {
	for _, g := range c.guests {
		for _, disk := range g.Disks {
			if disk.Container == name {
				size, written = size+disk.Size, written+disk.Written
			}
		}
	}
	return size, written
}

func (c *cluster) physicalUse() int64 {
	used := c.OtherUse
	for _, container := range c.Containers {
		_, written := c.inContainer(container.Name)
		used += written * container.ReplicationFactor
	}
	return used
}

// Overfull says what would run out of space if every guest filled its disks, or returns nil.
// Nutanix itself refuses no thin disk, whatever its size.
func (p *Prism) Overfull(cluster int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.clusters[cluster]
	needed := c.OtherUse
	for _, container := range c.Containers {
		size, _ := c.inContainer(container.Name)
		if container.Advertised > 0 && size > container.Advertised {
			return fmt.Errorf("container %s would hold %d MiB, and is capped at %d", container.Name, size/MiB, container.Advertised/MiB)
		}
		needed += max(size, container.Reserved) * container.ReplicationFactor
	}
	if needed > c.Pool {
		return fmt.Errorf("the pool of %s would hold %d MiB, and has %d", c.Name, needed/MiB, c.Pool/MiB)
	}
	return nil
}
