package ledger

import (
	"iter"
	"path"
	"strings"
)

// ZvolDataset is the dataset in which the provider keeps its zvols.
const ZvolDataset = "omni-vms"

// IsProviderZvol says whether a zvol of this name lies where the provider keeps its own.
func IsProviderZvol(name string) bool { return path.Base(path.Dir(name)) == ZvolDataset }

// storage indexes the pools, filesystems and zvols of a HostView.
type storage struct {
	pools    map[string]Pool
	datasets map[string]Dataset
	zvols    map[string]Zvol
	// built holds the last elements of the names of the provider's zvols.
	built map[string]bool
	// growth is worked out anew whenever the host's VMs or Omni's orders change.
	growth growthBook
}

func newStorage(view HostView) storage {
	s := storage{
		pools:    make(map[string]Pool, len(view.Pools)),
		datasets: make(map[string]Dataset, len(view.Datasets)),
		zvols:    make(map[string]Zvol, len(view.Zvols)),
		built:    map[string]bool{},
	}
	for _, pool := range view.Pools {
		s.pools[pool.Name] = pool
	}
	for _, dataset := range view.Datasets {
		s.datasets[dataset.Name] = dataset
	}
	for _, zvol := range view.Zvols {
		s.zvols[zvol.Name] = zvol
		if IsProviderZvol(zvol.Name) {
			s.built[path.Base(zvol.Name)] = true
		}
	}
	return s
}

// base is the dataset that the disk's pool and dataset_prefix name.
func (d Disk) base() string { return path.Join(d.Pool, d.Prefix) }

// parent is the dataset in which the provider would create the disk.
func (d Disk) parent() string { return path.Join(d.Pool, d.Prefix, ZvolDataset) }

// ancestors yields the filesystems that exist at or above name, nearest first.
func (s storage) ancestors(name string) iter.Seq[Dataset] {
	return func(yield func(Dataset) bool) {
		for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '/') {
			if dataset, ok := s.datasets[name[:end]]; ok && !yield(dataset) {
				return
			}
		}
	}
}

// cost returns the space that a new disk reserves, and the slack that must be
// left after it: TrueNAS refuses a zvol over 80% of what is available.
func (s storage) cost(disk Disk) (reserved, slack Bytes) {
	if s.pools[disk.Pool].Plain {
		return disk.Size, 0
	}
	reserved = s.pools[disk.Pool].reservation(disk.Size, 0)
	return reserved, sum(sum(disk.Size, ceilDiv(sum(disk.Size), 4)) - reserved)
}

// unbuilt returns those disks of a request that have no zvol yet.
func (s storage) unbuilt(request string, disks []Disk) []Disk {
	if request == "" {
		return disks
	}
	var missing []Disk
	for n, disk := range disks {
		if !s.built[zvolName(request, n)] {
			missing = append(missing, disk)
		}
	}
	return missing
}

// disks describes the named zvols, for display.
func (s storage) disks(names []string) []Disk {
	var disks []Disk
	for _, name := range names {
		if zvol, ok := s.zvols[name]; ok {
			pool, _, _ := strings.Cut(name, "/")
			disks = append(disks, Disk{Pool: pool, Size: zvol.Size})
		}
	}
	return disks
}
