package zfs

import (
	"iter"
	"strings"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Storage finds the pools, filesystems and zvols of one read by their names.
type Storage struct {
	Pools    map[string]model.Pool
	Datasets map[string]model.Dataset
	Zvols    map[string]model.Zvol
}

// Index returns the storage of a view.
func Index(view model.HostView) Storage {
	s := Storage{
		Pools:    make(map[string]model.Pool, len(view.Pools)),
		Datasets: make(map[string]model.Dataset, len(view.Datasets)),
		Zvols:    make(map[string]model.Zvol, len(view.Zvols)),
	}
	for _, pool := range view.Pools {
		s.Pools[pool.Name] = pool
	}
	for _, dataset := range view.Datasets {
		s.Datasets[dataset.Name] = dataset
	}
	for _, zvol := range view.Zvols {
		s.Zvols[zvol.Name] = zvol
	}
	return s
}

// PoolOf is the pool in which a dataset lies.
func PoolOf(dataset string) string {
	pool, _, _ := strings.Cut(dataset, "/")
	return pool
}

// Ancestors yields the filesystems that exist at or above a name, the nearest first.
func (s Storage) Ancestors(name string) iter.Seq[model.Dataset] {
	return func(yield func(model.Dataset) bool) {
		for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '/') {
			if dataset, exists := s.Datasets[name[:end]]; exists && !yield(dataset) {
				return
			}
		}
	}
}

// GrowthOf is what a zvol may still take, beyond what ZFS has set aside for it.
func (s Storage) GrowthOf(zvol model.Zvol) model.Bytes {
	whenFull := Reservation(s.Pools[PoolOf(zvol.Name)], zvol.Size, zvol.BlockSize)
	taken := model.Sum(max(zvol.Reserved, zvol.Written))
	return max(0, whenFull-taken)
}
