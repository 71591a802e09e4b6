package rpc

import (
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

func toCount(n int) int32 { return int32(min(n, math.MaxInt32)) }

func toCounts(byName map[string]int) map[string]int32 {
	converted := make(map[string]int32, len(byName))
	for name, count := range byName {
		converted[name] = toCount(count)
	}
	return converted
}

func fromCounts(byName map[string]int32) map[string]int {
	converted := make(map[string]int, len(byName))
	for name, count := range byName {
		converted[name] = int(count)
	}
	return converted
}

func toTime(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

func toCapacity(c model.Capacity) *pb.Capacity {
	capacity := &pb.Capacity{Classes: each(c.Classes, toFit), Hosts: each(c.Hosts, toHost), Warnings: c.Warnings}
	if c.Omni != nil {
		capacity.Omni = toFreshness(*c.Omni)
	}
	return capacity
}

func toFreshness(f model.Freshness) *pb.Freshness {
	return &pb.Freshness{AsOf: toTime(f.AsOf), Stale: f.Stale, Reason: f.Reason}
}

func toFit(f model.Fit) *pb.Fit {
	fit := &pb.Fit{
		Class: f.Class, Host: f.Host, ReadyMade: f.ReadyMade, TooLarge: f.TooLarge, Estimate: f.IsEstimate, Shape: toShape(f.Shape),
		Fits: toCount(f.Fits), LimitedBy: string(f.LimitedBy), FitsBy: make(map[string]int32, len(f.FitsBy)),
		Reason: f.Reason, AsOf: toTime(f.AsOf), Warnings: f.Warnings,
	}
	for limit, count := range f.FitsBy {
		fit.FitsBy[string(limit)] = toCount(count)
	}
	if f.LastKnownFits != nil {
		fit.LastKnownFits = new(toCount(*f.LastKnownFits))
	}
	return fit
}

func toShape(s model.Shape) *pb.Shape {
	return &pb.Shape{
		Cpus: s.CPUs, Memory: int64(s.Memory), MinMemory: int64(s.MinMemory),
		Node: s.Node, Group: s.Group, Template: s.Template, Devices: s.Devices, HugePages: s.HugePages,
		Disks: each(s.Disks, func(d model.Disk) *pb.Disk {
			return &pb.Disk{Pool: d.Pool, DatasetPrefix: d.Prefix, Selector: d.Selector, Size: int64(d.Size)}
		}),
	}
}

func fromShape(s *pb.Shape) model.Shape {
	return model.Shape{
		CPUs: s.GetCpus(), Memory: model.Bytes(s.GetMemory()), MinMemory: model.Bytes(s.GetMinMemory()),
		Siting: model.Siting{
			Node: s.GetNode(), Group: s.GetGroup(), Template: s.GetTemplate(), HugePages: s.GetHugePages(),
			Devices: slices.Sorted(slices.Values(s.GetDevices())),
		},
		Disks: each(s.GetDisks(), func(d *pb.Disk) model.Disk {
			return model.Disk{Pool: d.GetPool(), Prefix: d.GetDatasetPrefix(), Selector: d.GetSelector(), Size: model.Bytes(d.GetSize())}
		}),
	}
}

func toHost(b model.Budget) *pb.Host {
	return &pb.Host{
		Name: b.Host, ProviderId: b.ProviderID, Version: b.Version, Freshness: toFreshness(b.Freshness),
		Memory: toMemory(b.Memory), Cpu: toCPU(b.CPU), Pools: each(b.Pools, toPool), Warnings: b.Warnings, Nodes: each(b.Nodes, toNode),
	}
}

func toNode(n model.NodeBudget) *pb.Node {
	return &pb.Node{
		Name: n.Name, Problem: n.Problem, Memory: toMemory(n.Memory), Cpu: toCPU(n.CPU), Pools: each(n.Pools, toPool),
		Devices: each(n.Devices, func(d model.DeviceBudget) *pb.DeviceBudget {
			return &pb.DeviceBudget{Name: d.Name, Total: d.Total, Free: d.Free}
		}),
	}
}

func toMemory(m model.MemoryBudget) *pb.MemoryBudget {
	return &pb.MemoryBudget{
		Total: int64(m.Total), Arc: int64(m.ARC), ArcFloor: int64(m.ARCFloor),
		SystemReserve: int64(m.SystemReserve), SystemExcess: int64(m.SystemExcess), SetAside: int64(m.SetAside),
		Vms: int64(m.VMs), Pending: int64(m.Pending), Held: int64(m.Held), Free: int64(m.Free),
	}
}

func toCPU(c model.CPUBudget) *pb.CPUBudget {
	return &pb.CPUBudget{Cores: c.Cores, Ratio: c.Ratio, Total: c.Total, Vms: c.VMs, Pending: c.Pending, Held: c.Held, Free: c.Free}
}

func toPool(p model.PoolBudget) *pb.PoolBudget {
	return &pb.PoolBudget{
		Name: p.Pool, Total: int64(p.Total), Used: int64(p.Used), KeepFree: int64(p.KeepFree), Problem: p.Problem,
		Vms: int64(p.VMs), Pending: int64(p.Pending), Held: int64(p.Held), Free: int64(p.Free),
	}
}

func toMachine(m model.Machine) *pb.Machine {
	return &pb.Machine{
		Name: m.Name, Host: m.Host, Line: string(m.Line), State: string(m.State), Count: toCount(m.Count), Shape: toShape(m.Shape),
		Cluster: m.Cluster, ControlPlane: m.ControlPlane, Removable: m.Removable, Class: m.Class, Set: m.Set, Request: m.Request,
		ReservationId: m.Reservation, Since: toTime(m.Since), Error: m.Error, Stays: m.Stays, Handover: string(m.Handover),
		Outdated: m.Outdated, Node: m.Node,
	}
}
