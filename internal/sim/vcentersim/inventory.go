package vcentersim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

type datacenter struct{ hostFolder, vmFolder, datastoreFolder *mo.Folder }

type cluster struct {
	Cluster
	datacenter *datacenter
	pool       ref
	hosts      []*host
}

type host struct {
	Host
	object  *mo.HostSystem
	cluster *cluster
}

// register lists a new object below its parent.
func (v *VCenter) register(object mo.Entity, kind, idPrefix, name string, parent ref, siblings *[]ref) ref {
	v.lastID++
	entity := object.Entity()
	entity.Self, entity.Name, entity.Parent = ref{Type: kind, Value: fmt.Sprint(idPrefix, 100+v.lastID)}, name, &parent
	if siblings != nil {
		*siblings = append(*siblings, entity.Self)
	}
	v.registry().Put(object)
	return entity.Self
}

func (v *VCenter) datacenter(name string) *datacenter {
	if known := v.datacenters[name]; known != nil {
		return known
	}
	root := v.registry().Get(v.provider.ServiceContent.RootFolder).(*simulator.Folder)
	object, d := &mo.Datacenter{}, &datacenter{&mo.Folder{}, &mo.Folder{}, &mo.Folder{}}
	id := v.register(object, "Datacenter", "datacenter-", name, root.Self, &root.ChildEntity)
	object.HostFolder = v.register(d.hostFolder, "Folder", "group-h", "host", id, nil)
	object.VmFolder = v.register(d.vmFolder, "Folder", "group-v", "vm", id, nil)
	object.DatastoreFolder = v.register(d.datastoreFolder, "Folder", "group-s", "datastore", id, nil)
	object.NetworkFolder = v.register(&mo.Folder{}, "Folder", "group-n", "network", id, nil)
	v.datacenters[name] = d
	return d
}

func (v *VCenter) addCluster(config Cluster) {
	c := &cluster{Cluster: config, datacenter: v.datacenter(config.Datacenter)}
	object, folder := &mo.ClusterComputeResource{}, c.datacenter.hostFolder
	id := v.register(object, "ClusterComputeResource", "domain-c", c.Name, folder.Self, &folder.ChildEntity)
	c.pool = v.register(&mo.ResourcePool{Owner: id}, "ResourcePool", "resgroup-", "Resources", id, nil)
	object.ResourcePool = &c.pool
	for _, member := range config.Hosts {
		h := &host{Host: member, object: hostObject(member), cluster: c}
		v.register(h.object, "HostSystem", "host-", h.Name, id, &object.Host)
		c.hosts, v.hosts = append(c.hosts, h), append(v.hosts, h)
	}
	object.ConfigurationEx = &types.ClusterConfigInfoEx{
		DrsConfig: types.ClusterDrsConfigInfo{Enabled: new(c.DRS != ""), DefaultVmBehavior: cmp.Or(c.DRS, types.DrsBehaviorFullyAutomated)},
		DasConfig: types.ClusterDasConfigInfo{Enabled: new(c.HA != nil), AdmissionControlEnabled: new(true), AdmissionControlPolicy: v.policyOf(c.HA)},
	}
	v.clusters = append(v.clusters, c)
}

// policyOf gives a cluster without HA a policy too, as vCenter does.
func (v *VCenter) policyOf(ha *HA) types.BaseClusterDasAdmissionControlPolicy {
	switch {
	case ha == nil:
		return &types.ClusterFailoverResourcesAdmissionControlPolicy{MemoryFailoverResourcesPercent: 50, FailoverLevel: 1}
	case ha.FailoverHost != "":
		return &types.ClusterFailoverHostAdmissionControlPolicy{FailoverHosts: []ref{v.host(ha.FailoverHost).object.Self}}
	case ha.HostFailures > 0:
		return &types.ClusterFailoverLevelAdmissionControlPolicy{FailoverLevel: ha.HostFailures}
	}
	return &types.ClusterFailoverResourcesAdmissionControlPolicy{MemoryFailoverResourcesPercent: ha.MemoryPercent, AutoComputePercentages: new(false)}
}

func hostObject(h Host) *mo.HostSystem {
	object := &mo.HostSystem{Config: &types.HostConfigInfo{}}
	object.Summary.Hardware = &types.HostHardwareSummary{MemorySize: h.Memory, NumCpuThreads: h.Threads, NumCpuCores: h.Threads / 2}
	object.Runtime = types.HostRuntimeInfo{
		ConnectionState: types.HostSystemConnectionStateConnected, PowerState: types.HostSystemPowerStatePoweredOn, InMaintenanceMode: h.InMaintenance,
	}
	for _, device := range h.Devices {
		object.Config.PciPassthruInfo = append(object.Config.PciPassthruInfo, &types.HostPciPassthruInfo{
			Id: device.Address, HardwareLabel: device.Label, PassthruCapable: true, PassthruEnabled: true, PassthruActive: true,
		})
	}
	// vCenter lists every PCI device, also those that ESXi keeps for itself.
	object.Config.PciPassthruInfo = append(object.Config.PciPassthruInfo, &types.HostPciPassthruInfo{Id: "0000:00:1f.0", PassthruCapable: true})
	if h.Disconnected {
		object.Runtime.ConnectionState, object.Runtime.PowerState = types.HostSystemConnectionStateDisconnected, types.HostSystemPowerStateUnknown
		object.Config = nil
	}
	return object
}

func (v *VCenter) host(name string) *host {
	return v.hosts[slices.IndexFunc(v.hosts, func(h *host) bool { return h.Name == name })]
}

func (h *host) isWorking() bool { return !h.Disconnected && !h.InMaintenance }

func (h *host) isKeptForFailover() bool {
	return h.cluster.HA != nil && h.cluster.HA.FailoverHost == h.Name
}
