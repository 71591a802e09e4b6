package nassim

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
)

const largestZvol = 1 << 55

// Zvol is a ZFS volume.
type Zvol struct {
	Name       string
	Size       int64
	BlockSize  int64 // default 16 KiB
	Sparse     bool
	Encrypted  bool
	Written    int64 // space that its data takes
	Properties map[string]string
	Instance   string // the Incus guest that has it; a root disk is named POOL/.ix-virt/virtual-machines/GUEST.block
	Reserved   int64  // its refreservation, which the host works out
}

func (n *NAS) newVolume(spec Zvol) (*dataset, *Error) {
	blockSize := cmp.Or(spec.BlockSize, 16*KiB)
	switch {
	case n.datasets[spec.Name] != nil:
		return nil, refuse(EEXIST, "Path %s already exists", spec.Name)
	case blockSize < 512 || blockSize > 128*KiB || bits.OnesCount64(uint64(blockSize)) != 1:
		return nil, invalid("pool_dataset_create.volblocksize", "The block size must be a power of two from 512 to 128K")
	case spec.Size <= 0 || spec.Size > largestZvol || spec.Size%blockSize != 0:
		return nil, invalid("pool_dataset_create.volsize", "Volume size should be a multiple of volume block size")
	}
	footprint := n.poolOf(spec.Name).footprint(spec.Size, blockSize)
	d := &dataset{
		name: spec.Name, volsize: spec.Size, blockSize: blockSize, data: max(0, min(spec.Written, footprint)),
		encrypted: spec.Encrypted, properties: maps.Clone(spec.Properties), instance: spec.Instance,
	}
	switch {
	case spec.Sparse:
	case n.cfg.Release == Release26:
		d.refreservation = spec.Size
	default:
		d.refreservation = footprint
	}
	return d, nil
}

// CreateZvol makes a zvol under an existing parent. TrueNAS refuses one above 80% of the parent's
// available space, sparse or not, and ZFS one whose reservation does not fit. What other sparse zvols may grow does not count.
func (n *NAS) CreateZvol(spec Zvol) error {
	return n.change("pool.dataset.create", spec.Name, func() *Error {
		parent, err := n.parentFor(spec.Name)
		if err != nil {
			return err
		}
		d, err := n.newVolume(spec)
		if err != nil {
			return err
		}
		if float64(spec.Size) > float64(n.available(parent, usage{}))*0.8 {
			return invalid("pool_dataset_create.volsize", "It is not recommended to use more than 80%% of your available space for VOLUME")
		}
		if d.used() > n.room(parent, usage{}) {
			return refuse(ENOSPC, "cannot create '%s': out of space", spec.Name)
		}
		n.link(d)
		n.publishDataset("added", d)
		return nil
	})
}

// FillZvols writes every block of every zvol, and fails with ENOSPC at the first that finds no room.
func (n *NAS) FillZvols() error {
	for _, zvol := range n.Zvols() {
		if err := n.Write(zvol.Name, largestZvol); err != nil {
			return err
		}
	}
	return nil
}

// Zvols lists the zvols by name.
func (n *NAS) Zvols() []Zvol {
	n.mu.Lock()
	defer n.mu.Unlock()
	var zvols []Zvol
	for _, name := range slices.Sorted(maps.Keys(n.datasets)) {
		if d := n.datasets[name]; d.isVolume() {
			zvols = append(zvols, Zvol{
				Name: name, Size: d.volsize, BlockSize: d.blockSize, Sparse: d.refreservation == 0, Encrypted: d.encrypted,
				Written: d.data, Properties: maps.Clone(d.properties), Reserved: d.refreservation, Instance: d.instance,
			})
		}
	}
	return zvols
}
