package talossim

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	blockpb "github.com/siderolabs/talos/pkg/machinery/api/resource/definitions/block"
	"github.com/siderolabs/talos/pkg/machinery/cel"
	"github.com/siderolabs/talos/pkg/machinery/cel/celenv"
	"github.com/siderolabs/talos/pkg/machinery/imager/quirks"
)

// xfsLog is the smallest log that mkfs.xfs makes. statfs does not count it.
const xfsLog = 64 << 20

// volume is a system volume that gets a partition.
type volume struct {
	name         string
	provisioning object
}

// kubeletFilesystem provisions the system volumes, and returns the size of the one that holds /var/lib/kubelet.
func (b boot) kubeletFilesystem() (int64, error) {
	var free []uint64
	for _, size := range b.DisksGiB {
		free = append(free, uint64(size)<<30)
	}
	layout := quirks.New(b.Runs).PartitionSizes()
	free[0] -= min(free[0], layout.UKIEFISize()+layout.METASize()+layout.StateSize())
	sizes := map[string]uint64{}
	for _, v := range b.systemVolumes() {
		disk, err := b.pickDisk(v, free, cmp.Or(v.bytes("minSize"), layout.EphemeralMinSize()))
		if err != nil {
			return 0, fmt.Errorf("volume %s: %w", v.name, err)
		}
		if sizes[v.name], err = v.partitionSize(free[disk]); err != nil {
			return 0, fmt.Errorf("volume %s: %w", v.name, err)
		}
		free[disk] -= sizes[v.name]
	}
	return int64(cmp.Or(sizes["KUBELET"], sizes["EPHEMERAL"])) - xfsLog, nil
}

// systemVolumes are in the order of CompareVolumeConfigs: those that grow come last, and small ones first.
func (b boot) systemVolumes() []volume {
	var volumes []volume
	for _, name := range []string{"CRI", "EPHEMERAL", "ETCD", "KUBELET", "LOG"} {
		provisioning := b.config["VolumeConfig/"+name].object("provisioning")
		if name == "EPHEMERAL" || len(provisioning) > 0 && b.release >= 14 {
			volumes = append(volumes, volume{name, provisioning})
		}
	}
	grows := func(v volume) string { return cmp.Or(v.provisioning.text("grow"), fmt.Sprint(v.name == "EPHEMERAL")) }
	wants := func(v volume) uint64 { return cmp.Or(v.bytes("maxSize"), math.MaxUint64) }
	slices.SortStableFunc(volumes, func(a, b volume) int {
		return cmp.Or(cmp.Compare(grows(a), grows(b)), cmp.Compare(wants(a), wants(b)))
	})
	return volumes
}

// bytes is 0 for a percentage, and has no sign.
func (v volume) bytes(field string) uint64 {
	size, _ := humanize.ParseBytes(strings.TrimPrefix(v.provisioning.text(field), "-"))
	return size
}

// pickDisk takes the first disk that matches and has room.
func (b boot) pickDisk(v volume, free []uint64, least uint64) (int, error) {
	selector, err := cel.ParseBooleanExpression(cmp.Or(v.provisioning.text("diskSelector", "match"), "system_disk"), celenv.DiskLocator())
	if err != nil {
		return 0, err
	}
	for i, size := range b.DisksGiB {
		disk := &blockpb.DiskSpec{DevPath: fmt.Sprintf("/dev/vd%c", 'a'+i), Size: uint64(size) << 30, Transport: "virtio"}
		matches, err := selector.EvalBool(celenv.DiskLocator(), map[string]any{"disk": disk, "system_disk": i == 0})
		if err != nil {
			return 0, fmt.Errorf("error evaluating disk locator: %w", err)
		}
		if matches && free[i] >= least {
			return i, nil
		}
	}
	return 0, errors.New("no disks matched for volume")
}

// partitionSize follows ResolveMaxSize and CreatePartition.
func (v volume) partitionSize(available uint64) (uint64, error) {
	text, negative := strings.CutPrefix(v.provisioning.text("maxSize"), "-")
	size := v.bytes("maxSize")
	if number, relative := strings.CutSuffix(text, "%"); relative {
		percent, _ := strconv.ParseFloat(number, 64)
		size = available * uint64(percent) / 100
	}
	if negative {
		if size > available {
			return 0, errors.New("partition size cannot be negative")
		}
		size = available - size
	}
	if size == 0 || size >= available {
		return available, nil
	}
	return size, nil
}
