package demand

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/internal/talosnode"
)

// These bound the work. What lies beyond them is counted later, once the first pods have started.
const (
	mostPods     = 10000
	mostKinds    = 100
	mostMachines = 250
	// MostKindsOfMachine is the most classes and shapes that the oracle takes in one report.
	MostKindsOfMachine = 100
)

// Cluster is what Pack needs to know of Kubernetes. Pack changes none of it.
type Cluster struct {
	// Waiting holds the pods for which IsWaiting holds. Running holds those that have a node.
	Waiting, Running []*corev1.Pod
	// Nodes holds the Nodes that have arrived.
	Nodes []*corev1.Node
	// Arriving holds the Node that each machine on its way will be. One that has registered has its real name.
	Arriving []*corev1.Node
	// Daemons holds the pod template of each DaemonSet.
	Daemons []corev1.PodTemplateSpec
	Storage Storage
}

// Option is a kind of machine that the autoscaler could add if there were room.
type Option struct {
	Node *corev1.Node
	// Pool is its key in the Limits.
	Pool string
	// Fits is how many there is room for now, if no other option with the same Source takes any.
	Fits   int
	Source string
}

// Machine is one that the waiting pods need.
type Machine struct {
	// Option is the index of its option.
	Option int
	// Requests is what its pods and DaemonSets ask for together.
	Requests corev1.ResourceList
	// Pods has one of each kind of its waiting pods.
	Pods []*corev1.Pod
}

// Pack returns the machines that the waiting pods need, whether those fit now or not.
// It uses the options that have room first, as an autoscaler does.
func Pack(cluster Cluster, options []Option, limits Limits) []Machine {
	p := packer{kinds: kindsOf(cluster), limits: limits.Clone(), taken: map[string]float64{}}
	nodes := newBins(cluster, p.kinds)
	p.bins = nodes
	for _, node := range cluster.Nodes {
		p.place(nodes.existing(node).fill(p.kinds))
	}
	for _, node := range cluster.Arriving {
		p.place(nodes.predicted(node).fill(p.kinds))
	}
	for i, option := range options {
		p.choices = append(p.choices, &choice{
			Option: option, index: i, bin: nodes.predicted(option.Node), price: talosnode.Price(option.Node.Status.Capacity),
		})
	}
	p.addMachines()
	return p.machines
}

// choice is an option, with the machines of it that are needed so far.
type choice struct {
	Option
	index int
	bin   bin
	price float64
	count int
}

type packer struct {
	kinds   []*kind
	bins    bins
	choices []*choice
	limits  Limits
	// taken is the part of each source's free room that the machines so far would take.
	taken       map[string]float64
	machines    []Machine
	optionsUsed int
}

func (p *packer) place(counts []int) {
	for i, count := range counts {
		p.kinds[i].left -= count
	}
}

func (p *packer) addMachines() {
	for i, k := range p.kinds {
		for k.left > 0 && len(p.machines) < mostMachines {
			holding := slices.DeleteFunc(slices.Clone(p.choices), func(c *choice) bool { return !c.bin.takes(i, k) || !p.mayAdd(c) })
			if len(holding) == 0 {
				break
			}
			if slices.ContainsFunc(holding, p.hasRoom) {
				holding = slices.DeleteFunc(holding, func(c *choice) bool { return !p.hasRoom(c) })
			}
			p.add(p.leastWasteful(holding))
		}
		// No machine can be added for the rest, so none is chosen for their sake either.
		k.left = 0
	}
}

func (p *packer) mayAdd(c *choice) bool {
	return p.limits.Allow(c.Pool, c.Node.Status.Capacity) && (c.count > 0 || p.optionsUsed < MostKindsOfMachine)
}

// rounding is more than the error of a sum of fractions.
const rounding = 1e-9

func (p *packer) hasRoom(c *choice) bool {
	return c.Fits > 0 && p.taken[c.Source]+1/float64(c.Fits) <= 1+rounding
}

// leastWasteful finds the machine whose pods are worth most for its price. Of equals, it takes the smaller.
func (p *packer) leastWasteful(choices []*choice) (best *choice) {
	bestUse := math.Inf(-1)
	for _, c := range choices {
		var worth float64
		for i, count := range c.bin.fill(p.kinds) {
			worth += float64(count) * p.kinds[i].price
		}
		use := worth / max(c.price, rounding)
		if use > bestUse+rounding || use > bestUse-rounding && c.price < best.price {
			best, bestUse = c, use
		}
	}
	return best
}

func (p *packer) add(c *choice) {
	if p.hasRoom(c) {
		p.taken[c.Source] += 1 / float64(c.Fits)
	}
	if c.count == 0 {
		p.optionsUsed++
	}
	c.count++
	p.limits.Take(c.Pool, c.Node.Status.Capacity)
	counts := c.bin.fill(p.kinds)
	p.machines = append(p.machines, p.machineOf(c, counts))
	p.place(counts)
}

// machineOf describes a machine of the choice with so many pods of each kind.
func (p *packer) machineOf(c *choice, counts []int) Machine {
	machine := Machine{Option: c.index}
	free := slices.Clone(c.bin.free)
	for i, count := range counts {
		if count > 0 {
			free.take(p.kinds[i].size, count)
			machine.Pods = append(machine.Pods, p.kinds[i].pod)
		}
	}
	used := p.bins.amountsOf(c.Node.Status.Allocatable)
	used.take(free, 1)
	machine.Requests = p.bins.listOf(used)
	return machine
}
