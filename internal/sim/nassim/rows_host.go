package nassim

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

func date(t time.Time) row { return row{"$date": t.UnixMilli()} }

// orNull turns a zero into JSON's null.
func orNull[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

func (n *NAS) systemInfo() row {
	uptime := time.Since(n.bootedAt)
	return row{
		"version": n.cfg.Release, "hostname": "truenas", "physmem": n.cfg.Memory,
		"cores": n.cfg.Cores, "physical_cores": (n.cfg.Cores + 1) / 2, "model": "Simulated CPU", "ecc_memory": true,
		"loadavg": []float64{0.5, 0.5, 0.5}, "license": nil, "timezone": "UTC",
		"boottime": date(n.bootedAt), "buildtime": date(n.bootedAt), "datetime": date(time.Now()),
		"uptime":              fmt.Sprintf("%d:%02d:%02d", int(uptime.Hours()), int(uptime.Minutes())%60, int(uptime.Seconds())%60),
		"uptime_seconds":      uptime.Seconds(),
		"system_manufacturer": "Simulated", "system_product": "Simulated", "system_product_version": "1", "system_serial": "0",
	}
}

func (n *NAS) vmStatus(vm *VM) row {
	switch {
	case n.faults.libvirtDown && n.cfg.Release != Release26:
		return row{"state": "ERROR", "pid": nil, "domain_state": "ERROR"}
	case n.faults.libvirtDown, n.cfg.Release == Release26 && !n.domains[vm.ID]:
		return row{"state": Stopped, "pid": nil, "domain_state": nil}
	case vm.State == Stopped:
		return row{"state": Stopped, "pid": nil, "domain_state": "SHUTOFF"}
	case vm.State == Suspended:
		return row{"state": Suspended, "pid": 4000 + vm.ID, "domain_state": "PAUSED"}
	}
	return row{"state": Running, "pid": 4000 + vm.ID, "domain_state": "RUNNING"}
}

func (n *NAS) vmRow(vm *VM) row {
	devices := []row{}
	attach := func(attributes row) {
		devices = append(devices, row{"id": vm.ID*100 + len(devices), "vm": vm.ID, "order": 1000 + len(devices), "attributes": attributes})
	}
	for _, zvol := range vm.Disks {
		attach(row{
			"dtype": "DISK", "path": "/dev/zvol/" + zvol, "type": "VIRTIO", "iotype": "THREADS", "serial": nil, "create_zvol": false,
			"zvol_name": nil, "zvol_volsize": nil, "logical_sectorsize": nil, "physical_sectorsize": nil,
		})
	}
	for _, device := range vm.PCIDevices {
		attach(row{"dtype": "PCI", "pptdev": device})
	}
	return row{
		"id": vm.ID, "name": vm.Name, "description": vm.Description, "uuid": vm.UUID,
		"memory": vm.Memory / MiB, "min_memory": orNull(vm.MinMemory / MiB),
		"vcpus": vm.VCPUs, "cores": vm.Cores, "threads": vm.Threads,
		"autostart": vm.Autostart, "status": n.vmStatus(vm), "devices": devices,

		"arch_type": nil, "machine_type": nil, "bootloader": "UEFI", "bootloader_ovmf": "OVMF_CODE.fd", "command_line_args": "",
		"cpu_mode": "HOST-PASSTHROUGH", "cpu_model": nil, "cpuset": nil, "nodeset": nil, "pin_vcpus": false,
		"display_available": false, "ensure_display_device": true, "enable_cpu_topology_extension": false,
		"enable_secure_boot": false, "trusted_platform_module": false, "hide_from_msr": false, "hyperv_enlightenments": false,
		"shutdown_timeout": 90, "suspend_on_snapshot": false, "time": "LOCAL",
	}
}

func instanceRow(instance *Instance) row {
	kind, status := "VM", string(instance.State)
	if instance.Container {
		kind = "CONTAINER"
	}
	if instance.State == Suspended {
		status = "FROZEN"
	}
	return row{
		"id": instance.Name, "name": instance.Name, "type": kind, "status": status, "autostart": instance.Autostart,
		"memory": orNull(instance.Memory), "cpu": orNull(instance.CPU),
		"environment": row{}, "aliases": []row{}, "raw": nil, "vnc_enabled": false, "vnc_port": nil, "vnc_password": nil,
	}
}

// poolRow counts raw bytes that hold data, so its "free" knows nothing of parity, reservations or slop.
func (n *NAS) poolRow(p *pool) row {
	const slopShare = 31 // ZFS keeps back 1/32 of a pool
	written := n.datasets[p.Name].sum(func(d *dataset) int64 { return d.data }) + p.freeing
	size, allocated := p.raw(p.Size+min(p.Size/slopShare, 128*GiB)), p.raw(written)
	count := int64(len(p.Vdevs))
	vdevs := make([]row, count)
	for i, vdev := range p.Vdevs {
		vdevs[i] = vdevRow(vdev, i, size/count, allocated/count)
	}
	r := row{
		"id": p.id, "name": p.Name, "guid": strconv.Itoa(p.id), "path": "/mnt/" + p.Name,
		"status": p.Health, "healthy": p.Health == Online, "warning": false, "status_detail": nil,
		"status_code":   map[Health]any{Online: "OK", Degraded: "FAULTED_DEV_R", Faulted: "FAULTED_DEV_NR"}[p.Health],
		"fragmentation": "0", "scan": nil, "expand": nil, "dedup_table_quota": "auto", "dedup_table_size": 0,
		"autotrim": row{"parsed": "off", "rawvalue": "off", "value": "off", "source": "DEFAULT"},
		"topology": row{"data": vdevs, "cache": []row{}, "dedup": []row{}, "log": []row{}, "spare": []row{}, "special": []row{}},
	}
	for key, bytes := range map[string]int64{"size": size, "allocated": allocated, "free": size - allocated, "freeing": p.freeing} {
		r[key], r[key+"_str"] = bytes, strconv.FormatInt(bytes, 10)
		if p.Health == Offline {
			r[key], r[key+"_str"] = nil, nil
		}
	}
	if p.Health == Offline {
		r["topology"], r["fragmentation"] = nil, nil
	}
	return r
}

func vdevRow(vdev Vdev, index int, size, allocated int64) row {
	node := func(kind Layout, name string, size, allocated int64, children []row) row {
		return row{
			"type": kind, "name": name, "guid": strconv.Itoa(index), "path": nil, "status": Online, "unavail_disk": nil, "children": children,
			"stats": row{
				"size": size, "allocated": allocated, "configured_ashift": vdev.Ashift, "logical_ashift": 9, "physical_ashift": vdev.Ashift,
				"fragmentation": 0, "read_errors": 0, "write_errors": 0, "checksum_errors": 0, "self_healed": 0,
			},
		}
	}
	disks := []row{}
	if vdev.Layout != Stripe {
		for i := range vdev.Width {
			disks = append(disks, node(Stripe, fmt.Sprintf("disk-%d-%d", index, i), 0, 0, []row{}))
		}
	}
	return node(vdev.Layout, fmt.Sprintf("%s-%d", strings.ToLower(string(vdev.Layout)), index), size, allocated, disks)
}
