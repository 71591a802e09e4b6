package service

import (
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// nodeGauges are for the hosts that are counted node by node. They have names of their own, so that a sum over a host's gauge stays right.
type nodeGauges struct {
	usable, memory, cpus, disk, devices, arc metric.Float64ObservableGauge
}

func newNodeGauges(gauge func(name, unit, description string) metric.Float64ObservableGauge) nodeGauges {
	return nodeGauges{
		usable:  gauge("headroom.node.usable", "", "0 while a node is offline or in maintenance."),
		memory:  gauge("headroom.node.memory", "By", "A node's RAM by budget line."),
		cpus:    gauge("headroom.node.vcpus", "{vcpu}", "A node's vCPUs by budget line."),
		disk:    gauge("headroom.node.disk", "By", "The space of a node's own storage by budget line."),
		devices: gauge("headroom.node.devices", "{device}", "A node's devices of one name, taken or free."),
		arc:     gauge("headroom.node.arc.size", "By", "The measured size of a node's ZFS cache."),
	}
}

func (g nodeGauges) observe(o metric.Observer, hosts []model.Budget) {
	for _, b := range hosts {
		for _, n := range b.Nodes {
			host, node := attribute.String("host", b.Host), attribute.String("node", n.Name)
			o.ObserveFloat64(g.usable, oneIf(n.Problem == ""), metric.WithAttributes(host, node))
			observeMemory(o, g.memory, n.Memory, host, node)
			observeLines(o, g.cpus, n.CPU.Lines, map[string]int64{}, host, node)
			observePools(o, g.disk, n.Pools, host, node)
			for _, device := range n.Devices {
				for line, count := range map[string]int64{"taken": device.Total - device.Free, "free": device.Free} {
					labels := metric.WithAttributes(host, node, attribute.String("device", device.Name), attribute.String("line", line))
					o.ObserveFloat64(g.devices, float64(count), labels)
				}
			}
			if n.Memory.ARC > 0 {
				o.ObserveFloat64(g.arc, float64(n.Memory.ARC), metric.WithAttributes(host, node))
			}
		}
	}
}
