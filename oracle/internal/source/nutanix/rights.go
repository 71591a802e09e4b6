package nutanix

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

const (
	grantAdvice = "give it a role that may view the clusters with all their hosts, VMs, storage containers and statistics"
	// countLag is how long a cluster's vmCount may still include a VM that was deleted.
	countLag = 10 * time.Minute
)

// sighting is a VM as it was last listed.
type sighting struct {
	vm vmRow
	at time.Time
}

func (s *session) knownVMs() []string { return slices.Collect(maps.Keys(s.sightings)) }

// checkRights compares each list with what its cluster says of itself, since a scoped role shortens lists without an error.
//
// A VM that has just left the list may be deleted and still counted, or hidden. Nothing tells which,
// so it stays among its cluster's VMs until the count falls. If that takes longer than countLag, it is hidden.
func (s *session) checkRights(clusters []*cluster, listed []vmRow) error {
	sightings := map[string]sighting{}
	for _, vm := range listed {
		sightings[vm.ID] = sighting{vm, s.now()}
	}
	for _, c := range clusters {
		if !c.isReachable() {
			continue
		}
		if c.unlistedVMs() > 0 {
			for _, gone := range s.justGone(c.ID, sightings) {
				c.vms, sightings[gone.vm.ID] = append(c.vms, gone.vm), gone
			}
		}
		if err := c.checkLists(); err != nil {
			return err
		}
	}
	s.sightings = sightings
	return nil
}

func (s *session) justGone(clusterID string, listed map[string]sighting) (gone []sighting) {
	for _, id := range slices.Sorted(maps.Keys(s.sightings)) {
		last := s.sightings[id]
		_, isListed := listed[id]
		if !isListed && last.vm.Cluster.ID == clusterID && s.now().Sub(last.at) < countLag {
			gone = append(gone, last)
		}
	}
	return gone
}

// unlistedVMs is how many the cluster counts beyond those that are listed and its controller VMs.
func (c *cluster) unlistedVMs() int {
	if c.VMCount == nil {
		return 0
	}
	controllers := filter(c.hosts, func(host hostRow) bool { return host.Type != "COMPUTE_ONLY" })
	return *c.VMCount - len(c.vms) - len(controllers)
}

func (c *cluster) checkLists() error {
	switch {
	case len(c.hosts) < max(c.Nodes.Count, 1):
		return fmt.Errorf("cluster %.80q has %d nodes, and the login is shown %d: %s", c.Name, c.Nodes.Count, len(c.hosts), grantAdvice)
	case len(c.containers) == 0:
		return fmt.Errorf("the login is shown no storage container of cluster %.80q: %s", c.Name, grantAdvice)
	case c.unlistedVMs() > 0:
		return fmt.Errorf("cluster %.80q counts %d more VMs than the login is shown, whose room would look free: "+
			"unless they were deleted just now, %s", c.Name, c.unlistedVMs(), grantAdvice)
	}
	return nil
}
