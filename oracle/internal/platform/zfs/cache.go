package zfs

import "github.com/headroom-oracle/headroom/oracle/internal/model"

// KeptFree is the RAM that must be free for the ARC to reach its floor and stay there.
// ZFS grows the cache only while a 32nd of its size is free, on top of what it always keeps.
func KeptFree(cfg model.HostConfig, view model.HostView) model.Bytes {
	if hasZFS := view.KeptFree > 0; !hasZFS {
		return 0
	}
	return model.Sum(view.KeptFree, cfg.ARCFloor.Of(view.Memory)/32)
}
