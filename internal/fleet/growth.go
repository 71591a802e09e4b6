package fleet

import "cmp"

// HaltGrowth refuses new machines for this reason, until it is called with nil. Machines still go as before.
func (c *Cluster) HaltGrowth(why error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.halted = why
}

// GrowthHalted returns what HaltGrowth was last given.
func (c *Cluster) GrowthHalted() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.halted
}

// CannotGrow says why no machine can be added now, whatever room there is. Otherwise it is nil.
func (c *Cluster) CannotGrow() error { return cmp.Or(c.Blocked(), c.GrowthHalted()) }
