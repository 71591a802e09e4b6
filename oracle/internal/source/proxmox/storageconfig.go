package proxmox

import (
	"cmp"
	"slices"
	"strings"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform/zfs"
)

// These are the types of storage with rules of their own. Any other is taken to hold thin disks among other files.
const (
	lvm          = "lvm"
	lvmThin      = "lvmthin"
	zfsPool      = "zfspool"
	zfsOverISCSI = "zfs"
	rbd          = "rbd"
	directory    = "dir"
)

const (
	lvmExtent = 4 * model.MiB
	// defaultBlockSize is that of a zvol since OpenZFS 2.2.
	defaultBlockSize = 16 * model.KiB
)

// storageConfig is an entry of the cluster's storage.cfg.
type storageConfig struct {
	Storage, Type                   string
	Pool, VGName, ThinPool, MonHost text
	Path, MountPoint, BlockSize     text
	Disable, Sparse                 number
}

func (c storageConfig) isZFS() bool { return c.Type == zfsPool || c.Type == zfsOverISCSI }

// blockSize is 0 unless VMs' disks are zvols.
func (c storageConfig) blockSize() model.Bytes {
	if !c.isZFS() {
		return 0
	}
	size, _ := parseSize(string(c.BlockSize))
	return cmp.Or(size, defaultBlockSize)
}

// whenFull is the most that a disk can take, and isThick says that it took that as it was made.
func (c storageConfig) whenFull(kind string, size model.Bytes, vdevs []model.Vdev) (full model.Bytes, isThick bool) {
	switch {
	case c.Type == lvm || c.Type == lvmThin:
		return lvmExtent.Times(int64(model.CeilDiv(size, lvmExtent))), c.Type == lvm
	case c.isZFS() && kind == virtualMachine:
		return zfs.Reservation(model.Pool{Vdevs: vdevs}, size, c.blockSize()), c.Sparse == 0
	default:
		return size, c.Type == "iscsi" || c.Type == "iscsidirect"
	}
}

// place says where the disks lie, as a path whose start is the pool that gives the room. It is empty where that is not known.
func (c storageConfig) place() string {
	switch c.Type {
	case zfsPool:
		return "zfs " + string(c.Pool)
	case lvm:
		return "lvm " + string(c.VGName)
	case lvmThin:
		return "lvm " + string(c.VGName+" "+c.ThinPool)
	case rbd:
		return "ceph " + strings.TrimSpace(string(cmp.Or(c.Pool, rbd)+" "+c.MonHost))
	default:
		return ""
	}
}

// backing names the pool that gives the room. A directory has one if it lies on the ZFS pool of one of the node's other storages.
func (c storageConfig) backing(others []storageConfig) string {
	place := c.place()
	for _, other := range others {
		if c.Type == directory && other.Type == zfsPool && other.poolHolds(string(c.Path)) {
			place = other.place()
		}
	}
	pool, _, _ := strings.Cut(place, "/")
	return pool
}

// poolHolds goes by where ZFS mounts a pool, and by where Proxmox's installer puts the storage `local`.
func (c storageConfig) poolHolds(path string) bool {
	pool := zfs.PoolOf(string(c.Pool))
	return isWithin(path, "/"+pool) || c.MountPoint != "" && isWithin(path, string(c.MountPoint)) || pool == "rpool" && path == "/var/lib/vz"
}

// holdsOnlyDisks says that the storage's used space can be taken for what its own disks have written.
// That is not so for a filesystem or the root of a ZFS pool, which may hold anything.
func (c storageConfig) holdsOnlyDisks(others []storageConfig) bool {
	place := c.place()
	if place == "" || c.Type == zfsPool && !strings.Contains(place, "/") {
		return false
	}
	return !slices.ContainsFunc(others, func(other storageConfig) bool {
		return other.Storage != c.Storage && isWithin(other.place(), place)
	})
}
