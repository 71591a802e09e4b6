package pvesim

import (
	"fmt"
	"slices"
)

func (c *Cluster) maySeeStorage(r *request, name string) bool {
	return c.may(r, "/storage/"+name, "Datastore.Audit", "Datastore.AllocateSpace")
}

func (c *Cluster) getStorageConfigs(r *request) (any, *Error) {
	rows := []row{}
	sum := digest(c.storages)
	for _, s := range c.storages {
		if only := r.Form.Get("type"); c.maySeeStorage(r, s.Name) && (only == "" || only == string(s.Type)) {
			entry := storageConfig(s)
			entry["digest"] = sum
			rows = append(rows, entry)
		}
	}
	return shuffled(rows), nil
}

func storageConfig(s *Storage) row {
	entry := row{"storage": s.Name, "type": s.Type, "content": commaSet(s.Content)}
	setIfAny(entry, "nodes", commaSet(s.Nodes))
	setIfAny(entry, "shared", bit(s.Shared))
	setIfAny(entry, "disable", bit(s.Disabled))
	switch s.Type {
	case LVM:
		entry["vgname"] = s.Name
	case LVMThin:
		entry["vgname"], entry["thinpool"] = "vg-"+s.Name, "data"
	case ZFS:
		entry["pool"], entry["mountpoint"] = s.Pool, "/"+s.Pool
		setIfAny(entry, "sparse", bit(s.Sparse))
		if s.BlockSize != 0 {
			entry["blocksize"] = fmt.Sprintf("%dk", s.BlockSize/KiB)
		}
	case Dir:
		entry["path"] = "/mnt/" + s.Name
	case NFS:
		entry["path"], entry["server"], entry["export"] = "/mnt/pve/"+s.Name, "192.0.2.200", "/export/"+s.Name
	case RBD:
		entry["pool"], entry["krbd"] = s.Name, 0
	}
	return entry
}

// getNodeStorages also lists the storages that are disabled or meant for other nodes, with zeros.
func (c *Cluster) getNodeStorages(r *request) (any, *Error) {
	onlyEnabled, err := r.flag("enabled")
	if err != nil {
		return nil, err
	}
	name, content := r.Form.Get("storage"), r.Form.Get("content")
	rows := []row{}
	for _, s := range c.storagesOn(r.node.Name) {
		switch {
		case !c.maySeeStorage(r, s.Name):
		case name != "" && name != s.Name:
		case content != "" && (!s.Enabled || !slices.Contains(s.Content, content)):
		case onlyEnabled && c.storage(s.Name).Disabled:
		default:
			rows = append(rows, storageRow(s))
		}
	}
	return rows, nil
}

func storageRow(s StorageStatus) row {
	entry := row{
		"storage": s.Name, "type": s.Type, "content": commaSet(s.Content),
		"shared": bit(s.Shared), "enabled": bit(s.Enabled), "active": bit(s.Active),
		"total": s.Total, "used": s.Used, "avail": s.Avail,
	}
	if s.Total > 0 {
		entry["used_fraction"] = float64(s.Used) / float64(s.Total)
	}
	return entry
}

// getZpool gives `zpool status` as a tree. Logs, caches and the like stand beside the pool, not under it.
func (c *Cluster) getZpool(r *request) (any, *Error) {
	name := r.PathValue("name")
	found := slices.IndexFunc(c.storages, func(s *Storage) bool {
		return s.zpool() == name && s.allows(r.node.Name) && !slices.Contains(s.InactiveOn, r.node.Name)
	})
	if found < 0 {
		return nil, failure("command '/sbin/zpool status -P %s' failed: exit code 1", name)
	}
	vdevs := c.owner(c.storages[found]).Vdevs
	if len(vdevs) == 0 {
		vdevs = []Vdev{{Disks: 1}}
	}
	byClass := map[string][]row{}
	for i, vdev := range vdevs {
		var disks []row
		for disk := range max(1, vdev.Disks) {
			disks = append(disks, vdevRow(fmt.Sprintf("/dev/disk/by-id/ata-SIM_%d_%d-part1", i, disk), nil))
		}
		if vdev.Kind != "" {
			disks = []row{vdevRow(fmt.Sprintf("%s-%d", vdev.Kind, i), disks)}
		}
		byClass[vdev.Class] = append(byClass[vdev.Class], disks...)
	}
	top := []row{vdevRow(name, byClass[""])}
	for _, class := range []string{"special", "logs", "cache", "spares"} {
		if children := byClass[class]; children != nil {
			top = append(top, row{"name": class, "msg": "", "leaf": 0, "children": children})
		}
	}
	return row{"name": name, "state": "ONLINE", "errors": "No known data errors", "leaf": 0, "children": top}, nil
}

func vdevRow(name string, children []row) row {
	entry := row{"name": name, "state": "ONLINE", "read": 0, "write": 0, "cksum": 0, "msg": "", "leaf": bit(children == nil)}
	if children != nil {
		entry["children"] = children
	}
	return entry
}
