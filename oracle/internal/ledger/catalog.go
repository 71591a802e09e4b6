package ledger

import (
	"maps"
	"math"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// catalog knows the classes, and on which host each is built.
type catalog struct {
	classes map[string]model.Class
	// classNames are sorted. They leave out the pinned copies of classes, which only adapters use.
	classNames []string
	// hosts are by name, and hostOf by provider ID.
	hosts, hostOf map[string]*model.HostConfig
	// classesOn holds each host's classes.
	classesOn map[string][]model.Class
	// clustersOn holds, for each host, the clusters whose terms name one of its classes at any time.
	// unplaced are the clusters whose terms name a class that is on no host.
	clustersOn map[string][]string
	unplaced   []string
	// lowestYielding is the lowest priority of a cluster that gives way to higher ones, or math.MaxInt.
	lowestYielding int
}

// placement is a shape, with its pools filled in, on a host. The zero placement is on no host.
type placement struct {
	host  string
	shape model.Shape
}

func newCatalog(cfg *model.Config, fromOmni []model.Class) *catalog {
	c := &catalog{
		classes: mergeClasses(cfg.Classes, fromOmni),
		hosts:   map[string]*model.HostConfig{}, hostOf: map[string]*model.HostConfig{},
		classesOn: map[string][]model.Class{}, clustersOn: map[string][]string{}, lowestYielding: math.MaxInt,
	}
	c.classNames = slices.DeleteFunc(slices.Sorted(maps.Keys(c.classes)), func(name string) bool { return c.classes[name].PinOf != "" })
	for i := range cfg.Hosts {
		host := &cfg.Hosts[i]
		c.hosts[host.Name], c.hostOf[host.ProviderID] = host, host
	}
	for _, name := range c.classNames {
		if host := c.hostOf[c.classes[name].ProviderID]; host != nil {
			c.classesOn[host.Name] = append(c.classesOn[host.Name], c.classes[name])
		}
	}
	if cfg.OtherClusters.Reclaim.For(model.ReasonPriority) {
		c.lowestYielding = cfg.OtherClusters.Priority
	}
	for cluster, policy := range cfg.Clusters {
		if policy.Reclaim.For(model.ReasonPriority) {
			c.lowestYielding = min(c.lowestYielding, policy.Priority)
		}
		for _, class := range policy.ClassNames() {
			if host := c.placeClass(class).host; host != "" {
				c.clustersOn[host] = append(c.clustersOn[host], cluster)
			} else {
				c.unplaced = append(c.unplaced, cluster)
			}
		}
	}
	return c
}

// mergeClasses prefers Omni's classes, because those are what gets built.
func mergeClasses(fromFiles, fromOmni []model.Class) map[string]model.Class {
	classes := make(map[string]model.Class, len(fromFiles)+len(fromOmni))
	for _, class := range fromFiles {
		classes[class.Name] = class
	}
	for _, class := range fromOmni {
		file, inBoth := classes[class.Name]
		if inBoth && (file.ProviderID != class.ProviderID || !file.Shape.Equal(class.Shape)) {
			class.Warnings = append(slices.Clip(class.Warnings),
				"a class file describes this class differently, and Omni's version counts: update or remove the file's")
		}
		classes[class.Name] = class
	}
	return classes
}

// place puts a shape on a provider's host, or on none if the provider is not ours.
func (c *catalog) place(providerID string, shape model.Shape) placement {
	if host := c.hostOf[providerID]; host != nil {
		return placement{host.Name, host.Resolve(shape)}
	}
	return placement{}
}

// placeClass places one machine of a class. A class that is missing, unusable or ready-made is on no host.
func (c *catalog) placeClass(name string) placement {
	class := c.classes[name]
	if class.Shape.Memory <= 0 || class.ReadyMade {
		return placement{}
	}
	return c.place(class.ProviderID, class.Shape)
}

// shapesOn lists the shapes of a host's classes.
func (c *catalog) shapesOn(host string) (shapes []model.Shape) {
	for _, class := range c.classesOn[host] {
		if p := c.placeClass(class.Name); p.host != "" {
			shapes = append(shapes, p.shape)
		}
	}
	return shapes
}

// placeReservation charges a reservation for its class as it was and as it is, on both hosts if the class has moved.
func (c *catalog) placeReservation(r *model.Reservation) (placements []placement) {
	if c.hasLostItsHost(r) {
		for _, name := range slices.Sorted(maps.Keys(c.hosts)) {
			placements = append(placements, placement{name, r.Shape})
		}
		return placements
	}
	class := c.classes[r.Class]
	asGranted := placement{r.Host, r.Shape}
	if hostWasRenamed := r.Host != "" && c.hosts[r.Host] == nil; hostWasRenamed {
		asGranted = c.place(class.ProviderID, r.Shape)
	}
	return largestOnEachHost(asGranted, c.place(class.ProviderID, class.Shape))
}

// hasLostItsHost says that a reservation's host is not known by that name any more, and that its class leads to no host either.
func (c *catalog) hasLostItsHost(r *model.Reservation) bool {
	return r.Host != "" && c.hosts[r.Host] == nil && c.hostOf[c.classes[r.Class].ProviderID] == nil
}

// largestOnEachHost keeps, for each host, a shape with room for any of its candidates.
func largestOnEachHost(candidates ...placement) (kept []placement) {
	for _, candidate := range candidates {
		if candidate.host == "" || candidate.shape.Memory == 0 {
			continue
		}
		if i := slices.IndexFunc(kept, func(p placement) bool { return p.host == candidate.host }); i >= 0 {
			kept[i].shape = kept[i].shape.Larger(candidate.shape)
		} else {
			kept = append(kept, candidate)
		}
	}
	return kept
}

// IsUsable says that terms can keep and limit room for a class. It must have a size and a host, or be ready-made.
func (s *State) IsUsable(class string) bool {
	return s.catalog.placeClass(class).host != "" || s.catalog.classes[class].ReadyMade
}
