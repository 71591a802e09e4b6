package zfs

import (
	"math"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// KeptFree is the RAM that must be free for the ARC to reach its floor and stay there.
// ZFS grows the cache only while a 32nd of its size is free, on top of what it always keeps.
func KeptFree(cfg model.HostConfig, view model.HostView) model.Bytes {
	if hasZFS := view.KeptFree > 0; !hasZFS {
		return 0
	}
	return model.Sum(view.KeptFree, cfg.ARCFloor.Of(view.Memory)/32)
}

// DefaultKeptFree is the RAM that OpenZFS keeps free unless zfs_arc_sys_free is set, which neither TrueNAS nor Proxmox does:
// a 32nd of RAM, and 7.5 times the kernel's watermark of 4 × √(RAM in KiB) KiB, which stops at 256 MiB.
func DefaultKeptFree(memory model.Bytes) model.Bytes {
	watermark := model.KiB.Times(int64(4 * math.Sqrt(float64(memory/model.KiB))))
	return memory/32 + min(watermark, 256*model.MiB)*15/2
}
