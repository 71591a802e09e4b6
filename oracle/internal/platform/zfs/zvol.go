// Package zfs is the arithmetic of ZFS, for every platform that keeps its disks there.
package zfs

import (
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

const (
	// recordSize is the block size at which ZFS states a raidz pool's space.
	recordSize = 128 * model.KiB
	// pointersPerBlock is how many blocks one indirect block refers to.
	pointersPerBlock = 1024
	// indirectBlock is what ZFS reserves for one: two copies of 128 KiB.
	indirectBlock = 256 * model.KiB
	// fixedIndirectBlocks are reserved for every zvol, whatever its size.
	fixedIndirectBlocks = 7
)

// defaultBlockSize is the volblocksize of a new zvol.
func defaultBlockSize(p model.Pool) model.Bytes {
	if slices.ContainsFunc(p.Vdevs, func(v model.Vdev) bool { return v.DRAID }) {
		return 128 * model.KiB
	}
	return 16 * model.KiB
}

// Reservation is the space that a thick zvol takes from the pool: its data on
// the least efficient vdev, and its metadata. A blockSize of 0 is the default.
func Reservation(p model.Pool, size, blockSize model.Bytes) model.Bytes {
	if blockSize <= 0 || blockSize > 16*model.MiB {
		blockSize = defaultBlockSize(p)
	}
	blocks := int64(model.CeilDiv(model.Sum(size), blockSize))
	data := model.Times(blockSize, blocks)
	for _, vdev := range p.Vdevs {
		if vdev.Parity > 0 && vdev.Width > vdev.Parity {
			raw := model.Times(allocated(vdev, blockSize), blocks)
			data = max(data, model.Scale(raw, int64(recordSize), int64(allocated(vdev, recordSize))))
		}
	}
	indirect := int64(fixedIndirectBlocks)
	for n := blocks; n > 1; {
		n = model.CeilDiv(n, pointersPerBlock)
		indirect += n
	}
	return model.Sum(data, model.Times(indirectBlock, indirect))
}

// allocated is the raw space of one block, with parity and padding.
func allocated(v model.Vdev, block model.Bytes) model.Bytes {
	sector := v.Sector
	if sector <= 0 || sector > recordSize {
		sector = 4 * model.KiB
	}
	width, parity := min(v.Width, 1024), min(v.Parity, 3)
	sectors := int64(model.CeilDiv(block, sector))
	rows := model.CeilDiv(sectors, width-parity)
	if v.DRAID {
		return model.Times(sector, rows*width)
	}
	return model.Times(sector, model.CeilDiv(sectors+parity*rows, parity+1)*(parity+1))
}
