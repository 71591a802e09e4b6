package clustered

import (
	"fmt"
	"slices"

	"github.com/headroom-oracle/headroom/internal/providerdata"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
	"github.com/headroom-oracle/headroom/oracle/internal/platform/zfs"
)

// LandingsOf returns the platform.Host's Land for a view.
func LandingsOf(view model.HostView) func(model.Shape, *model.NodeView) platform.Landing {
	return site{&view}.land
}

type site struct{ *model.HostView }

func blocked(limit model.Limit, format string, args ...any) platform.Landing {
	return platform.Landing{Limit: limit, Obstacle: fmt.Sprintf(format, args...)}
}

func (s site) land(shape model.Shape, node *model.NodeView) platform.Landing {
	if !node.AnyName && shape.Node != "" && shape.Node != node.Name {
		return blocked(model.LimitClass, "the class is pinned to node %.80q, which the host does not have: name one of %s", shape.Node, s.nodeNames())
	}
	if !node.InAnyGroup && shape.Group != "" && !slices.Contains(node.Groups, shape.Group) {
		return blocked(model.LimitClass, "no node belongs to %.160q, which the class names: check its cluster or resource pool", shape.Group)
	}
	disks, hasTemplate := s.disksOf(shape)
	if !hasTemplate {
		return blocked(model.LimitDisk, "the host has no template %.80q, so the disks are not known: check the name", shape.Template)
	}
	var landing platform.Landing
	for _, disk := range disks {
		storages, obstacle := s.storagesFor(disk, node.Name)
		if obstacle != "" {
			return blocked(model.LimitDisk, "%s", obstacle)
		}
		for _, storage := range storages {
			landing.Disks = append(landing.Disks, model.Disk{Pool: storage.Name, Size: costOn(storage, disk.Size)})
		}
	}
	return landing
}

func (s site) nodeNames() string {
	var names []string
	for _, node := range s.Nodes {
		names = append(names, node.Name)
	}
	return model.Listed(names)
}

// disksOf adds the template's disks and the swap file, which all go where the first disk does.
// The provider only ever enlarges the template's first disk.
func (s site) disksOf(shape model.Shape) (disks []model.Disk, hasTemplate bool) {
	if len(shape.Disks) == 0 {
		return nil, true
	}
	disks = slices.Clone(shape.Disks)
	addBesideFirst := func(size model.Bytes) {
		disk := disks[0]
		disk.Size = size
		disks = append(disks, disk)
	}
	if shape.Template != "" {
		i := slices.IndexFunc(s.Templates, func(t model.Template) bool { return slices.Contains(t.Names, shape.Template) })
		if i < 0 {
			return nil, false
		}
		for n, size := range s.Templates[i].Disks {
			if n == 0 {
				disks[0].Size = max(disks[0].Size, size)
			} else {
				addBesideFirst(size)
			}
		}
	}
	if s.SwapsToDisk {
		addBesideFirst(shape.Memory)
	}
	return disks, true
}

// storagesFor lists those of a node's storages on which a disk may be created.
// The provider takes the first that matches, in an order that changes, so it may be any of them.
func (s site) storagesFor(disk model.Disk, node string) (matches []*model.Storage, obstacle string) {
	var names []string
	for i := range s.Storages {
		storage := &s.Storages[i]
		if !slices.Contains(storage.Nodes, node) {
			continue
		}
		names = append(names, storage.Name)
		switch isMatch, err := isChosen(storage, disk, node); {
		case err != nil:
			return nil, err.Error()
		case isMatch && storage.Problem != "":
			return nil, fmt.Sprintf("a disk may go to storage %s, which %s: mend that, or have the class choose only others", storage.Name, storage.Problem)
		case isMatch:
			matches = append(matches, storage)
		}
	}
	switch {
	case len(matches) > 0:
		return matches, ""
	case disk.Selector != "":
		return nil, fmt.Sprintf("storage_selector %.80q matches no storage: choose among %s", disk.Selector, model.Listed(names))
	default:
		return nil, fmt.Sprintf("there is no storage %.80q: set the class's storage, or the host's defaultPool, to one of %s", disk.Pool, model.Listed(names))
	}
}

func isChosen(storage *model.Storage, disk model.Disk, node string) (bool, error) {
	if storage.AnyName || disk.Selector == "" {
		return storage.AnyName || storage.Name == disk.Pool || slices.Contains(storage.Aliases, disk.Pool), nil
	}
	selector, err := providerdata.CompileSelector(disk.Selector)
	if err != nil {
		return false, err
	}
	isMatch, err := selector.Matches(storage.Name, node, storage.Type, int64(storage.Available))
	if err != nil {
		return false, fmt.Errorf("storage_selector %.80q fails (%.160s): correct it", disk.Selector, err.Error())
	}
	return isMatch, nil
}

// costOn is what a disk takes once it is full, whether the storage is thick or thin.
func costOn(storage *model.Storage, size model.Bytes) model.Bytes {
	if storage.BlockSize > 0 {
		return zfs.Reservation(model.Pool{Vdevs: storage.Vdevs}, size, storage.BlockSize)
	}
	return size.Times(max(storage.Copies, 1))
}
