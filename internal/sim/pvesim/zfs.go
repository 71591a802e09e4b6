package pvesim

import "cmp"

const (
	sector           = 4 * KiB
	defaultZvolBlock = 16 * KiB
	recordSize       = 128 * KiB // ZFS counts a raidz pool's space as if all blocks had this size
	indirectBlock    = 128 * KiB
	pointersPerBlock = 1024
)

var parityOf = map[string]int64{"raidz1": 1, "raidz2": 2, "raidz3": 3}

// zvolFootprint is what ZFS reserves for a thick zvol: its data on the least thrifty vdev, and its metadata.
func zvolFootprint(size, blockSize int64, vdevs []Vdev) int64 {
	blockSize = cmp.Or(blockSize, defaultZvolBlock)
	blocks := divideUp(roundUp(size, MiB), blockSize)

	var data int64
	for _, vdev := range vdevs {
		if parityOf[vdev.Kind] > 0 && vdev.Class == "" {
			data = max(data, blocks*vdev.sectorsFor(blockSize)*recordSize/vdev.sectorsFor(recordSize))
		}
	}
	data = cmp.Or(data, blocks*blockSize)

	// Seven blocks lead to the volume's tree of pointers, and all metadata is kept twice.
	metadata := int64(7)
	for level := blocks; level > 1; {
		level = divideUp(level, pointersPerBlock)
		metadata += level
	}
	return data + 2*metadata*indirectBlock
}

// sectorsFor counts the data, parity and padding sectors of one block on a raidz vdev.
func (v Vdev) sectorsFor(blockSize int64) int64 {
	parity := parityOf[v.Kind]
	data := divideUp(blockSize, sector)
	rows := divideUp(data, max(1, int64(v.Disks)-parity))
	return roundUp(data+rows*parity, parity+1)
}
