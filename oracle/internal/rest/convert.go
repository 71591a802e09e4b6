package rest

import (
	"time"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// each converts a list. The result is never nil, which JSON would show as null.
func each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

func orEmpty(list []string) []string {
	if list == nil {
		return []string{}
	}
	return list
}

func optionalTime(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC())
}

func toCapacity(c model.Capacity) restv1.Capacity {
	capacity := restv1.Capacity{Classes: each(c.Classes, toFit), Hosts: each(c.Hosts, toHost), Warnings: c.Warnings}
	if c.Omni != nil {
		capacity.Omni = &restv1.Freshness{AsOf: optionalTime(c.Omni.AsOf), Stale: c.Omni.Stale, Reason: c.Omni.Reason}
	}
	return capacity
}

func toFit(f model.Fit) restv1.Fit {
	fitsBy := make(map[string]int, len(f.FitsBy))
	for limit, count := range f.FitsBy {
		fitsBy[string(limit)] = count
	}
	return restv1.Fit{
		Class: f.Class, Host: f.Host, ReadyMade: f.ReadyMade, TooLarge: f.TooLarge, Estimate: f.IsEstimate, Shape: toShape(f.Shape),
		Fits: f.Fits, LimitedBy: string(f.LimitedBy), FitsBy: fitsBy, Reason: f.Reason,
		LastKnownFits: f.LastKnownFits, AsOf: optionalTime(f.AsOf), Warnings: orEmpty(f.Warnings),
	}
}

func toShape(s model.Shape) restv1.Shape {
	return restv1.Shape{
		CPUs: s.CPUs, Memory: int64(s.Memory), MinMemory: int64(s.MinMemory), Disks: each(s.Disks, toDisk),
		Node: s.Node, Group: s.Group, Template: s.Template, Devices: s.Devices, HugePages: s.HugePages,
	}
}

func toDisk(d model.Disk) restv1.Disk {
	return restv1.Disk{Pool: d.Pool, DatasetPrefix: d.Prefix, Selector: d.Selector, Size: int64(d.Size)}
}

func toHost(b model.Budget) restv1.Host {
	return restv1.Host{
		Name: b.Host, ProviderID: b.ProviderID, Version: b.Version,
		AsOf: optionalTime(b.AsOf), Stale: b.Stale, Reason: b.Reason,
		Memory: toMemory(b.Memory), CPU: toCPU(b.CPU), Pools: each(b.Pools, toPool), Warnings: orEmpty(b.Warnings), Nodes: each(b.Nodes, toNode),
	}
}

func toNode(n model.NodeBudget) restv1.Node {
	return restv1.Node{
		Name: n.Name, Problem: n.Problem, Memory: toMemory(n.Memory), CPU: toCPU(n.CPU), Pools: each(n.Pools, toPool),
		Devices: each(n.Devices, func(d model.DeviceBudget) restv1.DeviceBudget {
			return restv1.DeviceBudget{Name: d.Name, Total: d.Total, Free: d.Free}
		}),
	}
}

func toMemory(m model.MemoryBudget) restv1.MemoryBudget {
	return restv1.MemoryBudget{
		Total: int64(m.Total), ARC: int64(m.ARC), ARCFloor: int64(m.ARCFloor),
		SystemReserve: int64(m.SystemReserve), SystemExcess: int64(m.SystemExcess), SetAside: int64(m.SetAside),
		VMs: int64(m.VMs), Pending: int64(m.Pending), Held: int64(m.Held), Free: int64(m.Free),
	}
}

func toCPU(c model.CPUBudget) restv1.CPUBudget {
	return restv1.CPUBudget{Cores: c.Cores, Ratio: c.Ratio, Total: c.Total, VMs: c.VMs, Pending: c.Pending, Held: c.Held, Free: c.Free}
}

func toPool(p model.PoolBudget) restv1.PoolBudget {
	return restv1.PoolBudget{
		Name: p.Pool, Total: int64(p.Total), Used: int64(p.Used), KeepFree: int64(p.KeepFree), Problem: p.Problem,
		VMs: int64(p.VMs), Pending: int64(p.Pending), Held: int64(p.Held), Free: int64(p.Free),
	}
}

func toMachine(m model.Machine) restv1.Machine {
	return restv1.Machine{
		Name: m.Name, Host: m.Host, Line: string(m.Line), State: string(m.State), Count: m.Count, Shape: toShape(m.Shape),
		Cluster: m.Cluster, ControlPlane: m.ControlPlane, Removable: m.Removable, Class: m.Class, Set: m.Set, Request: m.Request,
		Reservation: m.Reservation, Since: optionalTime(m.Since), Error: m.Error, Stays: m.Stays, Handover: string(m.Handover),
		Outdated: m.Outdated, Node: m.Node,
	}
}

func toReservation(r model.Reservation) restv1.Reservation {
	return restv1.Reservation{
		ID: r.ID, Kind: restv1.ReservationKind(r.Kind), State: restv1.ReservationState(r.State),
		Class: r.Class, Cluster: r.Cluster, Host: r.Host, Count: r.Count, Names: orEmpty(r.Names),
		Shape: toShape(r.Shape), Note: r.Note, Owner: r.Owner, Nodes: r.Nodes, MustPin: r.MustPin,
		CreatedAt: r.CreatedAt.UTC(), ExpiresAt: r.ExpiresAt.UTC(), EndedAt: optionalTime(r.EndedAt),
	}
}
