package pvesim

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"
)

// getGuestConfig shows pending values as if they held already, unless the caller asks for the current ones.
func (c *Cluster) getGuestConfig(kind string) func(*request) (any, *Error) {
	return func(r *request) (any, *Error) {
		current, err := r.flag("current")
		if err != nil {
			return nil, err
		}
		g, err := c.guestOf(r, kind)
		if err != nil {
			return nil, err
		}
		now, next := c.configOf(g.visible()), c.configOf(g.visible().withPending())
		sum := digest(now, next)
		if !current {
			now = next
		}
		now["digest"] = sum
		return now, nil
	}
}

func (c *Cluster) configOf(g Guest) row {
	config := row{}
	setIfAny(config, "lock", g.Lock)
	if g.Lock == LockCreate {
		return config
	}
	setIfAny(config, "cores", g.Cores)
	setIfAny(config, "onboot", bit(g.OnBoot))
	setIfAny(config, "template", bit(g.Template))
	setIfAny(config, "tags", strings.Join(g.Tags, ";"))
	if g.Container {
		config["arch"], config["ostype"], config["swap"] = "amd64", "debian", 512
		setIfAny(config, "hostname", g.Name)
		setIfAny(config, "memory", g.Memory/MiB)
	} else {
		addVMSettings(config, g)
	}
	c.addDisks(config, g)
	maps.Copy(config, g.Options)
	return config
}

func addVMSettings(config row, g Guest) {
	config["scsihw"] = "virtio-scsi-single"
	config["net0"] = fmt.Sprintf("virtio=BC:24:11:00:%02X:%02X,bridge=vmbr0", byte(g.ID>>8), byte(g.ID))
	config["smbios1"] = "uuid=" + cmp.Or(g.UUID, fmt.Sprintf("00000000-0000-4000-8000-%012d", g.ID))
	setIfAny(config, "name", g.Name)
	setIfAny(config, "sockets", g.Sockets)
	setIfAny(config, "balloon", g.Balloon/MiB)
	setIfAny(config, "hugepages", g.HugePages)
	setIfAny(config, "numa", bit(g.NUMA))
	if g.Memory != 0 {
		// A VM's memory is a string, and a container's is a number.
		config["memory"] = strconv.FormatInt(g.Memory/MiB, 10)
	}
	for i, device := range g.Devices {
		value := device.Host
		if device.Mapping != "" {
			value = "mapping=" + device.Mapping
		}
		if device.MDev != "" {
			value += ",mdev=" + device.MDev
		}
		if device.PCIe {
			value += ",pcie=1"
		}
		config[fmt.Sprint("hostpci", i)] = value
	}
}

func (c *Cluster) addDisks(config row, g Guest) {
	used := map[string]int{}
	next := func(prefix string) string {
		used[prefix]++
		return prefix + strconv.Itoa(used[prefix]-1)
	}
	for i, disk := range g.Disks {
		volume, size := c.volumeID(g, i), ",size="+formatSize(disk.Size)
		switch {
		case disk.Unused:
			config[next("unused")] = volume
		case disk.Key != "":
			config[disk.Key] = volume + size
		case !g.Container:
			config[next("scsi")] = volume + ",iothread=1" + size
		case i == 0:
			config["rootfs"] = volume + size
		default:
			config[next("mp")] = fmt.Sprintf("%s,mp=/mnt/%d%s", volume, i, size)
		}
	}
}

// volumeID names a guest's disk in the way of its storage.
func (c *Cluster) volumeID(g Guest, index int) string {
	s := c.storage(g.Disks[index].Storage)
	prefix, format := "vm", "qcow2"
	switch {
	case g.Template && s.Type != LVM:
		prefix = "base"
	case g.Container && s.Type == ZFS:
		prefix = "subvol"
	}
	if g.Container {
		format = "raw"
	}
	name := fmt.Sprintf("%s-%d-disk-%d", prefix, g.ID, index)
	if s.Type == Dir || s.Type == NFS {
		return fmt.Sprintf("%s:%d/%s.%s", s.Name, g.ID, name, format)
	}
	return s.Name + ":" + name
}

// formatSize takes the largest unit that divides the size, and none for odd bytes.
func formatSize(size int64) string {
	unit := ""
	for _, larger := range []string{"K", "M", "G", "T"} {
		if size == 0 || size%1024 != 0 {
			break
		}
		size, unit = size/1024, larger
	}
	return strconv.FormatInt(size, 10) + unit
}
