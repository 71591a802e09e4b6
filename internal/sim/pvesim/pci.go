package pvesim

import (
	"slices"
	"strings"
)

// claim is a running guest's hold on a device, or on one mediated instance of it.
type claim struct {
	address, mdev string
	guest         int
}

func fullAddress(address string) string {
	if strings.Count(address, ":") == 1 {
		return "0000:" + address
	}
	return address
}

// overlap tells whether two addresses share a function. An address without one stands for all.
func overlap(a, b string) bool {
	a, b = fullAddress(a), fullAddress(b)
	return a == b || strings.HasPrefix(a, b+".") || strings.HasPrefix(b, a+".")
}

func (c *Cluster) mapping(name string) Mapping {
	for _, m := range c.mappings {
		if m.Name == name {
			return m
		}
	}
	return Mapping{}
}

func (c *Cluster) claimsOn(node string) []claim {
	var claims []claim
	for _, g := range c.guestsOn(node) {
		claims = append(claims, g.claims...)
	}
	return claims
}

// instancesLeft counts how many more guests can have a device, whole or as a mediated type.
// A card serves one mediated type at a time.
func (c *Cluster) instancesLeft(node, address, mdev string, taken []claim) int {
	left := 1
	if mdev != "" {
		left = 0
		for _, m := range c.mappings {
			if slices.ContainsFunc(m.Devices[node], func(other string) bool { return overlap(address, other) }) {
				left = max(left, m.MDevs[mdev])
			}
		}
	}
	for _, other := range taken {
		if !overlap(address, other.address) {
			continue
		}
		if other.mdev != mdev {
			return 0
		}
		left--
	}
	return max(0, left)
}

// claimDevices finds a free device on the node for each hostpci entry of a guest.
func (c *Cluster) claimDevices(g *guest, taken []claim) ([]claim, *Error) {
	before := len(taken)
	taken = slices.Clip(taken)
	for i, device := range g.Devices {
		choices := []string{device.Host}
		if device.Mapping != "" {
			choices = c.mapping(device.Mapping).Devices[g.Node]
		}
		free := slices.IndexFunc(choices, func(address string) bool {
			return c.instancesLeft(g.Node, address, device.MDev, taken) > 0
		})
		switch {
		case len(choices) == 0:
			return nil, taskFailure("PCI device mapping not found for '%s'", device.Mapping)
		case free >= 0:
			taken = append(taken, claim{address: choices[free], mdev: device.MDev, guest: g.ID})
		default:
			return nil, noFreeDevice(i, device, choices, taken)
		}
	}
	return taken[before:], nil
}

func noFreeDevice(index int, device Device, choices []string, taken []claim) *Error {
	if device.MDev != "" {
		return taskFailure("could not create mediated device")
	}
	for _, other := range taken {
		if len(choices) == 1 && overlap(choices[0], other.address) {
			return taskFailure("PCI device '%s' already in use by VMID '%d'", fullAddress(choices[0]), other.guest)
		}
	}
	return taskFailure("could not find a free device for 'hostpci%d'", index)
}
