package nutanixsim

import (
	"slices"
	"strings"
	"time"
)

// clusterRows ends with Prism Central's own entry, which is no cluster that VMs can run on.
func (p *Prism) clusterRows() (rows []object) {
	for _, c := range p.clusters {
		if !p.shows(c.Name) {
			continue
		}
		rows = append(rows, object{
			"$objectType": "clustermgmt.v4.config.Cluster", "extId": c.id, "name": c.Name,
			// Each host's controller VM is counted, though it is not listed.
			"vmCount": len(c.guests) + c.deleted + len(c.Hosts),
			"nodes":   object{"numberOfNodes": len(c.Hosts)},
			"config": object{
				"hypervisorTypes": []string{"AHV"}, "clusterFunction": []string{"AOS"},
				"isAvailable": !c.IsUnreachable, "buildInfo": object{"version": "7.0"},
			},
		})
	}
	return append(rows, object{
		"$objectType": "clustermgmt.v4.config.Cluster", "extId": idOf("prism central"), "name": "Unnamed", "nodes": object{"numberOfNodes": 1},
		"config": object{
			"hypervisorTypes": []string{"$UNKNOWN"}, "clusterFunction": []string{"PRISM_CENTRAL"},
			"isAvailable": true, "buildInfo": object{"version": "7.3"},
		},
	})
}

func (p *Prism) hostRows(c *cluster) (rows []object) {
	for _, host := range c.Hosts {
		if !p.shows(host.Name) {
			continue
		}
		state, maintenance, gpus := "ACROPOLIS_NORMAL", "normal", host.GPUs
		if host.InMaintenance {
			state, maintenance = "ENTERED_MAINTENANCE_MODE", "in_maintenance"
		}
		if len(gpus) == 0 {
			gpus = []string{""}
		}
		rows = append(rows, object{
			"$objectType": "clustermgmt.v4.config.Host", "extId": c.hostID(host.Name), "hostName": host.Name, "hostType": "HYPER_CONVERGED",
			"cluster":         object{"name": c.Name, "uuid": c.id},
			"hypervisor":      object{"type": "AHV", "state": state, "acropolisConnectionState": "CONNECTED"},
			"memorySizeBytes": host.Memory, "numberOfCpuThreads": host.Threads, "numberOfCpuCores": host.Threads / 2,
			"gpuList": gpus, "maintenanceState": maintenance, "nodeStatus": "NORMAL",
		})
	}
	return rows
}

// gpuProfileRows has one for each kind of card, and does not say on which hosts they are.
func (c *cluster) gpuProfileRows() (rows []object) {
	var names []string
	for _, host := range c.Hosts {
		names = append(names, host.GPUs...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		rows = append(rows, object{
			"$objectType": "clustermgmt.v4.config.PhysicalGpuProfile", "extId": idOf(c.id, "gpu", name),
			"physicalGpuConfig": object{"deviceName": name, "vendorName": "kNvidia", "type": "PASSTHROUGH_COMPUTE"},
		})
	}
	return rows
}

// containerRows have no extId, and each gives the whole pool as its capacity.
func (p *Prism) containerRows() (rows []object) {
	for _, c := range p.clusters {
		for _, container := range c.Containers {
			if !p.shows(c.Name) || !p.shows(container.Name) {
				continue
			}
			row := object{
				"$objectType": "clustermgmt.v4.config.StorageContainer", "containerExtId": c.containerID(container.Name), "name": container.Name,
				"clusterExtId": c.id, "storagePoolExtId": idOf(c.id, "pool"), "maxCapacityBytes": c.Pool, "isMarkedForRemoval": false,
				"replicationFactor": container.ReplicationFactor, "logicalExplicitReservedCapacityBytes": container.Reserved,
			}
			if container.Advertised > 0 {
				row["logicalAdvertisedCapacityBytes"] = container.Advertised
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// eachVM makes a row of each VM that the login is shown. They come in the order of their IDs, so a new one may be on any page.
func (p *Prism) eachVM(rowOf func(*cluster, *guest) object) (rows []object) {
	for _, c := range p.clusters {
		for _, g := range c.guests {
			if p.shows(c.Name) && p.shows(g.Name) {
				rows = append(rows, rowOf(c, g))
			}
		}
	}
	slices.SortFunc(rows, func(a, b object) int { return strings.Compare(a["extId"].(string), b["extId"].(string)) })
	return rows
}

func (p *Prism) vmRows() []object { return p.eachVM((*cluster).vmRow) }

func (c *cluster) vmRow(g *guest) object {
	row := object{
		"$objectType": "vmm.v4.ahv.config.Vm", "extId": g.id, "name": g.Name, "biosUuid": idOf(g.id, "bios"),
		"numSockets": max(g.Sockets, 1), "numCoresPerSocket": max(g.Cores, 1), "numThreadsPerCore": 1,
		"memorySizeBytes": g.Memory, "cluster": object{"extId": c.id}, "powerState": "OFF",
	}
	if g.Host != "" {
		row["powerState"], row["host"] = "ON", object{"extId": c.hostID(g.Host)}
	}
	if g.isOmnis {
		row["guestCustomization"] = object{"config": object{"cloudInitScript": object{"value": JoinToken}}}
	}
	var disks, gpus []object
	// Disks are not listed in the order of their addresses.
	for index, disk := range slices.Backward(g.Disks) {
		disks = append(disks, object{
			"diskAddress": object{"busType": "SCSI", "index": index},
			"backingInfo": object{
				"$objectType": "vmm.v4.ahv.config.VmDisk", "diskSizeBytes": disk.Size,
				"storageContainer": object{"extId": c.containerID(disk.Container)},
			},
		})
	}
	for _, name := range g.GPUs {
		gpus = append(gpus, object{"name": name, "mode": "PASSTHROUGH_COMPUTE", "vendor": "NVIDIA"})
	}
	if g.VGPU != "" {
		gpus = append(gpus, object{"name": g.VGPU, "mode": "VIRTUAL", "vendor": "NVIDIA"})
	}
	for key, list := range map[string][]object{"disks": disks, "gpus": gpus} {
		if len(list) > 0 {
			row[key] = list
		}
	}
	return row
}

func minutesAgo(minutes time.Duration) string {
	return time.Now().UTC().Add(-minutes * time.Minute).Format(time.RFC3339)
}

// vmStatsRows have the oldest sample first, after one without any figure.
func (p *Prism) vmStatsRows() []object {
	return p.eachVM(func(c *cluster, g *guest) object {
		var written int64
		for _, disk := range g.Disks {
			written += disk.Written
		}
		return object{"$objectType": "vmm.v4.ahv.stats.VmStats", "extId": g.id, "stats": []object{
			{"cluster": c.id, "timestamp": minutesAgo(600)},
			{"controllerUserBytes": written / 2, "timestamp": minutesAgo(2)},
			{"controllerUserBytes": written, "timestamp": minutesAgo(0)},
		}}
	})
}

// stats have the newest sample first. The one before it is of an empty cluster.
func (c *cluster) stats(isV43 bool) object {
	series := func(now, before int64) []object {
		return []object{{"timestamp": minutesAgo(0), "value": now}, {"timestamp": minutesAgo(2), "value": before}}
	}
	used := c.physicalUse()
	stats := object{
		"$objectType": "clustermgmt.v4.stats.ClusterStats", "extId": c.id, "storageCapacityBytes": series(c.Pool, c.Pool),
		"storageUsageBytes": series(used, 0), "freePhysicalStorageBytes": series(c.Pool-used, c.Pool),
	}
	if isV43 {
		stats["haMemoryReservedBytes"] = series(c.reservedNow(), 0)
	}
	return stats
}
