package ledger

import "slices"

const (
	// recordSize is the block size at which ZFS states a raidz pool's space.
	recordSize = 128 * KiB
	// pointersPerBlock is how many blocks one indirect block refers to.
	pointersPerBlock = 1024
	// indirectBlock is what ZFS reserves for one: two copies of 128 KiB.
	indirectBlock = 256 * KiB
	// fixedIndirectBlocks are reserved for every zvol, whatever its size.
	fixedIndirectBlocks = 7
)

// defaultBlockSize is the volblocksize that TrueNAS gives a new zvol.
func (p Pool) defaultBlockSize() Bytes {
	if slices.ContainsFunc(p.Vdevs, func(v Vdev) bool { return v.DRAID }) {
		return 128 * KiB
	}
	return 16 * KiB
}

// reservation is the space that a thick zvol takes from the pool: its data on
// the least efficient vdev, and its metadata. A blockSize of 0 is the default.
func (p Pool) reservation(size, blockSize Bytes) Bytes {
	if blockSize <= 0 || blockSize > 16*MiB {
		blockSize = p.defaultBlockSize()
	}
	blocks := int64(ceilDiv(sum(size), blockSize))
	data := times(blockSize, blocks)
	for _, vdev := range p.Vdevs {
		if vdev.Parity > 0 && vdev.Width > vdev.Parity {
			raw := times(vdev.allocated(blockSize), blocks)
			data = max(data, scale(raw, int64(recordSize), int64(vdev.allocated(recordSize))))
		}
	}
	indirect := int64(fixedIndirectBlocks)
	for n := blocks; n > 1; {
		n = ceilDiv(n, pointersPerBlock)
		indirect += n
	}
	return sum(data, times(indirectBlock, indirect))
}

// allocated is the raw space of one block, with parity and padding.
func (v Vdev) allocated(block Bytes) Bytes {
	sector := v.Sector
	if sector <= 0 || sector > recordSize {
		sector = 4 * KiB
	}
	width, parity := min(v.Width, 1024), min(v.Parity, 3)
	sectors := int64(ceilDiv(block, sector))
	rows := ceilDiv(sectors, width-parity)
	if v.DRAID {
		return times(sector, rows*width)
	}
	return times(sector, ceilDiv(sectors+parity*rows, parity+1)*(parity+1))
}
