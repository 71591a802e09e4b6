package proxmox

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// mapping gives one name to PCI devices. Each entry of Map is one device on one node.
type mapping struct {
	ID  string
	Map []text
}

// deviceWish is a VM's hostpci entry, which has either a mapping or addresses.
type deviceWish struct {
	mapping   string
	addresses []string
}

// device is an entry of a mapping. Its addresses are passed to one VM together.
type device struct {
	mapping   string
	addresses []string
}

// nodeDevices are those of one node, in the order of their mappings' names.
type nodeDevices []device

func (s *session) readMappings(ctx context.Context) (err error) {
	s.mappings, err = get[[]mapping](ctx, s.client, "/cluster/mapping/pci")
	slices.SortFunc(s.mappings, func(a, b mapping) int { return cmp.Compare(a.ID, b.ID) })
	return err
}

func devicesByNode(mappings []mapping) map[string]nodeDevices {
	byNode := map[string]nodeDevices{}
	for _, m := range mappings {
		for _, value := range m.Map {
			entry := properties(value, "")
			byNode[entry["node"]] = append(byNode[entry["node"]], device{m.ID, splitAddresses(entry["path"])})
		}
	}
	return byNode
}

// splitAddresses reads a list such as "01:00.0;01:00.1", and adds the domain where that is left out.
func splitAddresses(list string) (addresses []string) {
	for address := range strings.SplitSeq(strings.ToLower(list), ";") {
		if strings.Count(address, ":") == 1 {
			address = "0000:" + address
		}
		if address != "" {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// overlaps takes an address without a function for all the functions of its card.
func (d device) overlaps(addresses []string) bool {
	for _, own := range d.addresses {
		for _, other := range addresses {
			if own == other || strings.HasPrefix(own, other+".") || strings.HasPrefix(other, own+".") {
				return true
			}
		}
	}
	return false
}

// count counts a device that is in several mappings only for the first, so that it is promised once.
// shortened names the mappings that lose a device by that.
func (all nodeDevices) count() (counts map[string]int, shortened []string) {
	if len(all) == 0 {
		return nil, nil
	}
	counts = map[string]int{}
	for i, d := range all {
		if slices.ContainsFunc(all[:i], func(earlier device) bool { return earlier.overlaps(d.addresses) }) {
			shortened = append(shortened, d.mapping)
		} else {
			counts[d.mapping]++
		}
	}
	return counts, shortened
}

// takenBy names a mapping for each device that a VM may hold. Proxmox does not say which of a mapping's devices that is.
//
// Proxmox gives out the first device of a mapping that is free. So a VM that names an address
// and does not run yet keeps it only if none of the mapping's later devices is given out either.
func (all nodeDevices) takenBy(wishes []deviceWish, isRunning bool) (names []string) {
	for _, wish := range wishes {
		if wish.mapping != "" {
			names = append(names, all.sharingWith(wish.mapping)...)
		}
		var awaited string
		for _, d := range all {
			if d.overlaps(wish.addresses) || !isRunning && d.mapping == awaited {
				names, awaited = append(names, d.mapping), d.mapping
			}
		}
	}
	slices.Sort(names)
	return names
}

// sharingWith names a mapping, and each other one that has a device in common with it.
func (all nodeDevices) sharingWith(name string) []string {
	names := []string{name}
	for _, own := range all {
		for _, other := range all {
			if own.mapping == name && !slices.Contains(names, other.mapping) && own.overlaps(other.addresses) {
				names = append(names, other.mapping)
			}
		}
	}
	return names
}
