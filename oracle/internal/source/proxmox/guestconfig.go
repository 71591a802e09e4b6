package proxmox

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// defaultMemoryMiB is that of a guest whose config gives none.
const defaultMemoryMiB = "512"

var (
	diskKey   = regexp.MustCompile(`^(rootfs|scsi|virtio|sata|ide|mp|efidisk|tpmstate)(\d*)$`)
	deviceKey = regexp.MustCompile(`^hostpci\d+$`)
	// diskOrder puts the provider's bus early, and the small disks of the firmware last.
	diskOrder = []string{"rootfs", "scsi", "virtio", "sata", "ide", "mp", "efidisk", "tpmstate"}
)

// guestConfig is the part of a config that takes room. The rest is not kept, since it may hold secrets.
type guestConfig struct {
	name, uuid                       string
	cpus                             int64
	memory                           model.Bytes
	onBoot, isTemplate, hasHugePages bool
	disks                            []model.Disk
	devices                          []deviceWish
}

// parseConfig takes no notice of `balloon`, which is only the least that a VM keeps.
func parseConfig(kind string, values map[string]text) (guestConfig, error) {
	memory, err := parseNumber(cmp.Or(properties(values["memory"], "current")["current"], defaultMemoryMiB), model.MiB)
	if err != nil {
		return guestConfig{}, fmt.Errorf("memory: %w", err)
	}
	config := guestConfig{
		name: string(cmp.Or(values["name"], values["hostname"])), uuid: strings.ToLower(properties(values["smbios1"], "")["uuid"]),
		cpus: cpusOf(kind, values), memory: memory.bytes(),
		onBoot: values["onboot"] == "1", isTemplate: values["template"] == "1", hasHugePages: values["hugepages"] != "",
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if deviceKey.MatchString(key) {
			device := properties(values[key], "host")
			config.devices = append(config.devices, deviceWish{mapping: device["mapping"], addresses: splitAddresses(device["host"])})
		}
	}
	config.disks, err = disksOf(values)
	return config, err
}

// cpusOf gives a container without any limit one CPU. It has no vCPUs, and to charge it every core would soon fill a node.
func cpusOf(kind string, values map[string]text) int64 {
	count := func(key string) int64 {
		figure, _ := strconv.ParseFloat(string(values[key]), 64)
		return model.Sum(int64(math.Ceil(figure)))
	}
	if kind == container {
		return cmp.Or(count("cores"), count("cpulimit"), 1)
	}
	return cmp.Or(count("vcpus"), model.Times(max(count("cores"), 1), max(count("sockets"), 1)))
}

// disksOf leaves out CD-ROMs, and paths of the node that are passed through.
func disksOf(values map[string]text) (disks []model.Disk, err error) {
	for _, key := range diskKeys(values) {
		disk := properties(values[key], "volume")
		volume := cmp.Or(disk["volume"], disk["file"])
		storage, _, isOnStorage := strings.Cut(volume, ":")
		if !isOnStorage || strings.HasPrefix(volume, "/") || disk["media"] == "cdrom" {
			continue
		}
		size, err := parseSize(cmp.Or(disk["size"], "0"))
		if err != nil {
			return nil, fmt.Errorf("the size of %s: %w", key, err)
		}
		disks = append(disks, model.Disk{Pool: storage, Size: size})
	}
	return disks, nil
}

// diskKeys lists the disks that a VM boots from first, and the others by bus and number.
func diskKeys(values map[string]text) (keys []string) {
	for key := range values {
		if diskKey.MatchString(key) {
			keys = append(keys, key)
		}
	}
	bootOrder := strings.Split(properties(values["boot"], "")["order"], ";")
	rank := func(key string) []int {
		parts := diskKey.FindStringSubmatch(key)
		index, _ := strconv.Atoi(parts[2])
		// A key that is not in the boot order comes after all that are.
		return []int{slices.Index(append(slices.Clip(bootOrder), key), key), slices.Index(diskOrder, parts[1]), index}
	}
	slices.SortFunc(keys, func(a, b string) int { return slices.Compare(rank(a), rank(b)) })
	return keys
}
