package talosnode

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

const (
	// systemPartitions is what Talos takes of the system disk before any volume.
	systemPartitions = 2202 * mebibyte
	// defaultMinSize is the room that a system volume needs on a disk.
	defaultMinSize = 2 * gibibyte

	volumeEphemeral = "EPHEMERAL"
	volumeKubelet   = "KUBELET"
)

// volume is one of Talos's system volumes that has a partition.
type volume struct {
	name         string
	provisioning *tree
}

// ephemeralStorage is the size of the file system that holds the kubelet's directory.
// Where a volume could land on several disks, it is taken to land on the one that gives it least.
func (c config) ephemeralStorage(hardware Hardware) (bytes int64, warnings []string, err error) {
	if hardware.Disk == 0 {
		return 0, nil, nil
	}
	disks := append([]int64{hardware.Disk}, hardware.OtherDisks...)
	free := slices.Clone(disks)
	free[0] -= systemPartitions
	partitions := map[string]int64{}
	for _, v := range c.systemVolumes() {
		sizes, err := v.place(disks, free)
		switch {
		case err != nil:
			return 0, nil, err
		case len(sizes) == 0 && v.provisioning == nil:
			return 0, nil, nil
		case len(sizes) == 0 && hardware.AllDisksKnown:
			return 0, nil, fmt.Errorf("config patch %s leaves no disk of the class with room for %s, "+
				"so a machine would not start: add a disk, or change the patch", v.provisioning.origin, v.name)
		case len(sizes) == 0:
			warning := fmt.Sprintf("config patch %s puts %s on a disk whose size is not known, so no ephemeral storage is offered",
				v.provisioning.origin, v.name)
			return 0, []string{warning}, nil
		case slices.Min(sizes) != slices.Max(sizes):
			warnings = append(warnings, fmt.Sprintf("config patch %s may put %s on any of %d disks, "+
				"so the smallest is assumed: select by system_disk or disk.size", v.provisioning.origin, v.name, len(sizes)))
		}
		partitions[v.name] = slices.Min(sizes)
	}
	return filesystemSize(cmp.Or(partitions[volumeKubelet], partitions[volumeEphemeral])), warnings, nil
}

// filesystemSize allows for XFS's log and metadata, and for the header of an encrypted volume.
func filesystemSize(partition int64) int64 { return min(partition/100*98, partition-96*mebibyte) }

// systemVolumes are in the order in which Talos makes them: those that may grow come last, and small ones first.
func (c config) systemVolumes() (volumes []volume) {
	for _, name := range []string{"CRI", volumeEphemeral, "ETCD", volumeKubelet, "LOG"} {
		provisioning := c.documents[documentID{kindVolume, name}].field("provisioning")
		// The others are directories in EPHEMERAL. From 1.14 on, any provisioning gives one a partition.
		hasOwnPartition := c.runs >= talos114 && len(provisioning.keys()) > 0
		if name == volumeEphemeral || hasOwnPartition {
			volumes = append(volumes, volume{name, provisioning})
		}
	}
	slices.SortStableFunc(volumes, func(a, b volume) int {
		switch {
		case a.grows() == b.grows():
			return cmp.Compare(cmp.Or(a.bytes("maxSize"), math.MaxInt64), cmp.Or(b.bytes("maxSize"), math.MaxInt64))
		case a.grows():
			return 1
		}
		return -1
	})
	return volumes
}

func (v volume) grows() bool {
	grow := v.provisioning.field("grow")
	return grow.is(true) || grow == nil && v.name == volumeEphemeral
}

// bytes reads a size without its sign. It is 0 for a percentage.
func (v volume) bytes(key string) int64 {
	size, _ := humanize.ParseBytes(strings.TrimPrefix(v.provisioning.field(key).text(), "-"))
	return int64(min(size, math.MaxInt64))
}

// place returns the size of the partition on each disk that it may land on, and takes that from the disk's free room.
func (v volume) place(disks, free []int64) (sizes []int64, err error) {
	selector := v.provisioning.at("diskSelector.match")
	possible, err := possibleDisks(selector.text(), disks)
	if err != nil {
		return nil, fmt.Errorf("config patch %s has a diskSelector for %s that cannot be read: %w", selector.origin, v.name, err)
	}
	for _, disk := range possible {
		size := v.sizeIn(free[disk])
		if size > 0 && free[disk] >= cmp.Or(v.bytes("minSize"), defaultMinSize) {
			sizes = append(sizes, size)
			free[disk] -= size
		}
	}
	return sizes, nil
}

// sizeIn applies maxSize. A percentage is of the free room, and a negative size is the room to leave.
func (v volume) sizeIn(free int64) int64 {
	text, isNegative := strings.CutPrefix(v.provisioning.field("maxSize").text(), "-")
	limit := v.bytes("maxSize")
	if number, isPercent := strings.CutSuffix(text, "%"); isPercent {
		// Talos drops the fraction.
		percent, _ := strconv.ParseFloat(number, 64)
		limit = free * int64(min(percent, 100)) / 100
	}
	if isNegative {
		return free - limit
	}
	return min(cmp.Or(limit, free), free)
}
