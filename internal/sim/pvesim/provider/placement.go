package provider

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/headroom-oracle/headroom/internal/sim/pvesim"
)

const setTagPrefix = "machine-request."

// unbuilt is a machine that has a node but no VM yet.
type unbuilt struct {
	set, node string
	memory    int64
}

// candidate is a node as the provider weighs it. Storage, devices and maintenance play no part.
type candidate struct {
	name        string
	total, free int64 // measured, so the RAM that guests have not touched yet looks free
	promised    int64 // to unbuilt machines of the same set
	vms, ofSet  int
}

func (c candidate) freeFraction() float64 { return float64(c.free) / float64(c.total) }

// pickNode chooses a machine's node. Of the machines without a VM, it counts only those of the same set.
func pickNode(cluster *pvesim.Cluster, d data, set string, others []unbuilt) (string, error) {
	nodes := cluster.NodeStatuses()
	if d.Node != "" {
		return d.Node, checkPinned(nodes, d.Node)
	}
	guests := cluster.Guests()
	var candidates []candidate
	for _, n := range nodes {
		if n.Status == "online" {
			candidates = append(candidates, weigh(n, set, guests, others))
		}
	}
	if len(candidates) == 0 {
		return "", errors.New("no nodes available")
	}
	order, err := orderFor(d)
	if err != nil {
		return "", err
	}
	return slices.MinFunc(candidates, order).name, nil
}

func checkPinned(nodes []pvesim.NodeStatus, name string) error {
	i := slices.IndexFunc(nodes, func(n pvesim.NodeStatus) bool { return n.Name == name })
	switch {
	case i < 0:
		return fmt.Errorf("specified node %q not found in cluster", name)
	case nodes[i].Status != "online":
		return fmt.Errorf("specified node %q is not online (status: %s)", name, nodes[i].Status)
	default:
		return nil
	}
}

func weigh(n pvesim.NodeStatus, set string, guests []pvesim.Guest, others []unbuilt) candidate {
	c := candidate{name: n.Name, total: n.Memory, free: n.Memory - n.MemoryUsed}
	for _, g := range guests {
		if g.Node != n.Name || g.Container {
			continue
		}
		c.vms++
		if slices.Contains(g.Tags, setTagPrefix+set) {
			c.ofSet++
		}
	}
	for _, other := range others {
		if other.node == n.Name && other.set == set && set != "" {
			c.vms++
			c.ofSet++
			c.promised += other.memory
		}
	}
	return c
}

// orderFor puts the best node first. Nodes that tie stay in the order of /nodes, which varies.
func orderFor(d data) (func(a, b candidate) int, error) {
	emptier := func(a, b candidate) int { return cmp.Compare(b.freeFraction(), a.freeFraction()) }
	switch d.Strategy {
	case "", "spread":
		return func(a, b candidate) int { return cmp.Or(a.ofSet-b.ofSet, emptier(a, b)) }, nil
	case "fewer-vms":
		return func(a, b candidate) int { return cmp.Or(a.vms-b.vms, emptier(a, b)) }, nil
	case "round-robin":
		return func(a, b candidate) int { return cmp.Or(a.ofSet-b.ofSet, cmp.Compare(a.name, b.name)) }, nil
	case "binpack":
		return tightestFor(d.MemoryMiB * pvesim.MiB), nil
	default:
		return nil, fmt.Errorf("unknown placement strategy %q", d.Strategy)
	}
}

// tightestFor prefers the fullest node that has room, and the emptiest if none has.
func tightestFor(memory int64) func(a, b candidate) int {
	return func(a, b candidate) int {
		roomA, roomB := a.free-a.promised, b.free-b.promised
		if roomA >= memory && roomB >= memory {
			return cmp.Compare(roomA, roomB)
		}
		return cmp.Compare(roomB, roomA)
	}
}
