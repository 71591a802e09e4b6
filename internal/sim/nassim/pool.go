package nassim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Layout is the kind of a vdev.
type Layout string

// The layouts, as pool.query names them.
const (
	Stripe Layout = "DISK"
	Mirror Layout = "MIRROR"
	RAIDZ1 Layout = "RAIDZ1"
	RAIDZ2 Layout = "RAIDZ2"
	RAIDZ3 Layout = "RAIDZ3"
)

// Health is the status of a pool.
type Health string

// A degraded pool still takes writes. The datasets of an offline one vanish from queries.
const (
	Online   Health = "ONLINE"
	Degraded Health = "DEGRADED"
	Faulted  Health = "FAULTED"
	Offline  Health = "OFFLINE"
)

// Vdev is one data vdev.
type Vdev struct {
	Layout Layout
	Width  int // disks; default the fewest that TrueNAS accepts for the layout
	Ashift int // log2 of the sector size; default 12
}

// Pool is a ZFS pool with its root dataset.
type Pool struct {
	Name   string
	Size   int64  // usable: the root dataset's used + available. The raw size follows from Vdevs.
	Used   int64  // data in the root dataset itself
	Vdevs  []Vdev // default one two-way mirror
	Health Health // default Online
}

type pool struct {
	Pool
	id      int
	freeing int64
}

func (p *pool) writable() bool { return p.Health == Online || p.Health == Degraded }

func (n *NAS) addPool(spec Pool) error {
	if !datasetNamePattern.MatchString(spec.Name) || strings.Contains(spec.Name, "/") || n.poolOf(spec.Name) != nil {
		return fmt.Errorf("pool %q needs a unique name without a slash", spec.Name)
	}
	if spec.Size <= 0 || spec.Used < 0 || spec.Used > spec.Size {
		return fmt.Errorf("pool %q needs a Size above 0 and a Used within it", spec.Name)
	}
	spec.Health, spec.Vdevs = cmp.Or(spec.Health, Online), slices.Clone(spec.Vdevs)
	if len(spec.Vdevs) == 0 {
		spec.Vdevs = []Vdev{{Layout: Mirror}}
	}
	for i, vdev := range spec.Vdevs {
		fewest := map[Layout]int{Stripe: 1, Mirror: 2, RAIDZ1: 3, RAIDZ2: 4, RAIDZ3: 5}[vdev.Layout]
		vdev.Width, vdev.Ashift = cmp.Or(vdev.Width, fewest), cmp.Or(vdev.Ashift, 12)
		if fewest == 0 || vdev.Width < fewest || vdev.Ashift < 9 || vdev.Ashift > 16 {
			return fmt.Errorf("pool %q: ZFS has no %d-wide %q vdev with ashift %d", spec.Name, vdev.Width, vdev.Layout, vdev.Ashift)
		}
		spec.Vdevs[i] = vdev
	}
	n.pools = append(n.pools, &pool{Pool: spec, id: len(n.pools) + 1})
	n.datasets[spec.Name] = &dataset{name: spec.Name, data: spec.Used}
	return nil
}

func (n *NAS) poolOf(datasetName string) *pool {
	name, _, _ := strings.Cut(datasetName, "/")
	if i := slices.IndexFunc(n.pools, func(p *pool) bool { return p.Name == name }); i >= 0 {
		return n.pools[i]
	}
	return nil
}

// SetPoolHealth changes a pool's status.
func (n *NAS) SetPoolHealth(name string, health Health) error {
	return n.change("pool.update", name, func() *Error {
		p := n.poolOf(name)
		if p == nil {
			return refuse(ENOENT, "Pool %s does not exist", name)
		}
		p.Health = health
		n.publish(event{Msg: "changed", Collection: "pool.query", ID: p.id, Fields: n.poolRow(p)})
		return nil
	})
}

func (v Vdev) parity() int { return map[Layout]int{RAIDZ1: 1, RAIDZ2: 2, RAIDZ3: 3}[v.Layout] }

// sectorsFor lays a block out on a raidz vdev stripe by stripe, and counts its sectors with parity and padding.
func (v Vdev) sectorsFor(block int64) int64 {
	parity := int64(v.parity())
	var sectors int64
	for data := (block-1)>>v.Ashift + 1; data > 0; {
		stripe := min(data, int64(v.Width)-parity)
		sectors += stripe + parity
		data -= stripe
	}
	for sectors%(parity+1) != 0 {
		sectors++
	}
	return sectors
}

// footprint is what a zvol of this size is charged once every block of it is written.
func (p *pool) footprint(size, blockSize int64) int64 {
	const (
		accountingBlock  = 128 * KiB // ZFS prices raidz space as if every block had this size
		pointersPerBlock = 1024
		indirectBlock    = 2 * 128 * KiB // metadata is stored twice
		fixedBlocks      = 7
	)
	blocks := size / blockSize
	var data int64
	for _, vdev := range p.Vdevs {
		if vdev.parity() > 0 {
			// ZFS divides in units of 512 bytes, and rounds down before it multiplies.
			raw := blocks * (vdev.sectorsFor(blockSize) << vdev.Ashift)
			data = max(data, raw/(vdev.sectorsFor(accountingBlock)<<vdev.Ashift/512)*(accountingBlock/512))
		}
	}
	metadata := int64(fixedBlocks)
	for level := blocks; level > 1; {
		level = (level + pointersPerBlock - 1) / pointersPerBlock
		metadata += level
	}
	return cmp.Or(data, size) + metadata*indirectBlock
}

// raw converts usable bytes to the ones that zpool counts, which include raidz parity.
func (p *pool) raw(usable int64) int64 {
	vdev := p.Vdevs[0]
	if vdev.parity() == 0 {
		return usable
	}
	return usable / int64(vdev.Width-vdev.parity()) * int64(vdev.Width)
}
