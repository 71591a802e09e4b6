package pvesim

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	driveKey   = regexp.MustCompile(`^(scsi|virtio|sata|ide|efidisk)(\d+)$`)
	hostPCIKey = regexp.MustCompile(`^hostpci(\d+)$`)
	newVolume  = regexp.MustCompile(`^([^:,]+):(\d+)(,|$)`)
	slotsOf    = map[string]int{"scsi": 31, "virtio": 16, "sata": 6, "ide": 4, "efidisk": 1}
)

const (
	hostPCISlots = 16
	efiDiskSize  = 528 * KiB
)

// CreateVM makes a VM from the parameters of POST /nodes/NODE/qemu, such as "memory": "4096"
// and "scsi0": "local-lvm:32". It checks them as Proxmox does, and is otherwise like CreateGuest.
func (c *Cluster) CreateVM(node string, params map[string]string) (id int, err error) {
	err = c.change(func() *Error {
		g, err := c.createVM(node, params)
		if err == nil {
			id = g.ID
		}
		return err
	})
	return id, err
}

func (c *Cluster) createVM(node string, params map[string]string) (*guest, *Error) {
	spec := Guest{Node: node, Options: map[string]any{}}
	for _, key := range slices.SortedFunc(maps.Keys(params), bootDiskFirst) {
		if err := spec.set(key, params[key]); err != nil {
			return nil, c.noteRefusal("create", params["name"], err)
		}
	}
	g, err := c.create(spec)
	return g, c.noteRefusal("create", spec.Name, err)
}

// bootDiskFirst sorts short keys first, so scsi0 comes before scsi10 and efidisk0.
func bootDiskFirst(a, b string) int {
	if len(a) != len(b) {
		return len(a) - len(b)
	}
	return strings.Compare(a, b)
}

// NextID is the lowest free guest ID. Nothing holds it for the caller, and a deleted guest's ID comes up again.
func (c *Cluster) NextID() (id int) {
	c.locked(func() { id = c.freeID(firstID) })
	return id
}

// set takes one parameter. Those that have no bearing on capacity are kept unchecked.
func (g *Guest) set(key, value string) (err *Error) {
	switch key {
	case "vmid":
		g.ID, err = atLeast(firstID, key, value)
	case "cores":
		g.Cores, err = atLeast(1, key, value)
	case "sockets":
		g.Sockets, err = atLeast(1, key, value)
	case "memory":
		var mib int
		mib, err = atLeast(16, key, strings.TrimPrefix(value, "current="))
		g.Memory = int64(mib) * MiB
	case "balloon":
		var mib int
		mib, err = atLeast(0, key, value)
		g.Balloon, g.Options[key] = int64(mib)*MiB, mib
	case "name":
		g.Name = value
	case "onboot":
		g.OnBoot = value == "1"
	case "numa":
		g.NUMA = value == "1"
	case "hugepages":
		g.HugePages = value
	case "smbios1":
		g.UUID = property(value, "uuid")
	case "tags":
		g.Tags = strings.FieldsFunc(value, func(r rune) bool { return r == ';' || r == ',' || r == ' ' })
	case "pool":
		g.Pool = value
	case "lock":
		g.Lock = value
	case "cdrom":
		g.Options["ide2"] = value + ",media=cdrom"
	default:
		return g.setHardware(key, value)
	}
	return err
}

func (g *Guest) setHardware(key, value string) *Error {
	drive, volume, pci := driveKey.FindStringSubmatch(key), newVolume.FindStringSubmatch(value), hostPCIKey.FindStringSubmatch(key)
	switch {
	case drive != nil && number(drive[2]) >= slotsOf[drive[1]], pci != nil && number(pci[1]) >= hostPCISlots:
		return unknownParam(key)
	case drive != nil && volume != nil:
		disk := Disk{Key: key, Storage: volume[1], Size: int64(number(volume[2])) * GiB}
		if drive[1] == "efidisk" {
			disk.Size = efiDiskSize
		}
		g.Disks = append(g.Disks, disk)
	case pci != nil:
		device := Device{Mapping: property(value, "mapping"), MDev: property(value, "mdev"), PCIe: property(value, "pcie") == "1"}
		if device.Mapping == "" {
			first, _, _ := strings.Cut(value, ",")
			device.Host = strings.TrimPrefix(first, "host=")
		}
		g.Devices = append(g.Devices, device)
	default:
		g.Options[key] = value
	}
	return nil
}

// property picks one value out of a list such as "mapping=gpu,pcie=1".
func property(list, name string) string {
	for item := range strings.SplitSeq(list, ",") {
		if value, ok := strings.CutPrefix(item, name+"="); ok {
			return value
		}
	}
	return ""
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func atLeast(least int, key, value string) (int, *Error) {
	n, err := strconv.Atoi(value)
	switch {
	case err != nil:
		return 0, badParam(key, "type check ('integer') failed - got '%s'", value)
	case n < least:
		return 0, badParam(key, "value must have a minimum value of %d", least)
	default:
		return n, nil
	}
}
