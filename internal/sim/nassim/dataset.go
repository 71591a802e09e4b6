package nassim

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

var datasetNamePattern = regexp.MustCompile(`^[\w.: -]+(/[\w.: -]+)*$`)

// Dataset is a ZFS filesystem.
type Dataset struct {
	Name       string
	Used       int64 // its own data, without children
	Quota      int64 // limits it and its descendants
	RefQuota   int64 // limits its own data, and lowers the space that it reports
	Locked     bool  // encrypted, with its key unloaded; so are its descendants
	ReadOnly   bool  // so are its descendants
	Properties map[string]string
}

// dataset is a filesystem, or a zvol if it has a volsize.
type dataset struct {
	name            string
	children        []*dataset
	data            int64
	quota, refquota int64
	encrypted       bool
	locked          bool
	readOnly        bool
	properties      map[string]string

	volsize, blockSize, refreservation int64
	instance                           string
}

func (d *dataset) isVolume() bool { return d.volsize > 0 }

// sum adds up a figure over d and its descendants.
func (d *dataset) sum(of func(*dataset) int64) int64 {
	total := of(d)
	for _, child := range d.children {
		total += child.sum(of)
	}
	return total
}

func (d *dataset) used() int64 { return usage{}.of(d) }

// usage remembers what datasets use, so that one reply adds up each tree once. It holds only until the next change.
type usage map[*dataset]int64

func (u usage) of(d *dataset) int64 {
	if used, known := u[d]; known {
		return used
	}
	used := max(d.data, d.refreservation)
	if len(d.children) == 0 {
		return used
	}
	for _, child := range d.children {
		used += u.of(child)
	}
	u[d] = used
	return used
}

func (d *dataset) unusedReservation() int64 { return max(0, d.refreservation-d.data) }

// lineage is d and its ancestors, nearest first.
func (n *NAS) lineage(d *dataset) []*dataset {
	line := []*dataset{d}
	for name := d.name; strings.Contains(name, "/"); {
		name = path.Dir(name)
		line = append(line, n.datasets[name])
	}
	return line
}

// room is what d and its descendants may still take from the pool.
func (n *NAS) room(d *dataset, used usage) int64 {
	p := n.poolOf(d.name)
	room := p.Size - p.freeing - used.of(n.datasets[p.Name])
	for _, ancestor := range n.lineage(d) {
		if ancestor.quota > 0 {
			room = min(room, ancestor.quota-used.of(ancestor))
		}
	}
	return max(0, room)
}

// available is the ZFS property of that name.
func (n *NAS) available(d *dataset, used usage) int64 {
	available := n.room(d, used) + d.unusedReservation()
	if d.refquota > 0 {
		return max(0, min(available, d.refquota-d.data))
	}
	return available
}

func (n *NAS) isReadOnly(d *dataset) bool {
	return slices.ContainsFunc(n.lineage(d), func(d *dataset) bool { return d.readOnly })
}

func (n *NAS) isLocked(d *dataset) bool {
	return slices.ContainsFunc(n.lineage(d), func(d *dataset) bool { return d.locked })
}

func (n *NAS) usable(d *dataset) bool { return n.poolOf(d.name).writable() && !n.isLocked(d) }

func (n *NAS) populateStorage() error {
	for _, spec := range n.cfg.Pools {
		if err := n.addPool(spec); err != nil {
			return err
		}
	}
	for _, spec := range n.cfg.Datasets {
		d, err := n.ensureFilesystem(spec.Name)
		if err != nil {
			return err
		}
		d.configure(spec)
	}
	for _, spec := range n.cfg.Zvols {
		if _, err := n.ensureFilesystem(path.Dir(spec.Name)); err != nil {
			return fmt.Errorf("zvol %q: %w", spec.Name, err)
		}
		d, err := n.newVolume(spec)
		if err != nil {
			return fmt.Errorf("zvol %q: %w", spec.Name, err)
		}
		n.link(d)
	}
	for _, p := range n.pools {
		if used := n.datasets[p.Name].used(); used > p.Size {
			return fmt.Errorf("pool %q has %d bytes but its datasets and zvols take %d: raise its Size", p.Name, p.Size, used)
		}
	}
	return nil
}

func (n *NAS) ensureFilesystem(name string) (*dataset, error) {
	if d := n.datasets[name]; d != nil && !d.isVolume() {
		return d, nil
	}
	if !datasetNamePattern.MatchString(name) || n.poolOf(name) == nil || n.datasets[name] != nil {
		return nil, fmt.Errorf("%q is not the name of a filesystem on one of the pools", name)
	}
	if _, err := n.ensureFilesystem(path.Dir(name)); err != nil {
		return nil, err
	}
	d := &dataset{name: name}
	n.link(d)
	return d, nil
}

func (d *dataset) configure(spec Dataset) {
	if spec.Used > 0 {
		d.data = spec.Used
	}
	d.quota, d.refquota, d.properties = spec.Quota, spec.RefQuota, maps.Clone(spec.Properties)
	d.locked, d.encrypted = spec.Locked, d.encrypted || spec.Locked
	d.readOnly = spec.ReadOnly
}

func (n *NAS) link(d *dataset) {
	parent := n.datasets[path.Dir(d.name)]
	parent.children = append(parent.children, d)
	n.datasets[d.name] = d
}

// parentFor checks that a dataset of this name can be made now, in the order of pool.dataset.create.
func (n *NAS) parentFor(name string) (*dataset, *Error) {
	const field = "pool_dataset_create.name"
	longest := 255
	if n.cfg.Release == Release2504 {
		longest = 200
	}
	parent := n.datasets[path.Dir(name)]
	switch {
	case !datasetNamePattern.MatchString(name) || len(name) > longest:
		return nil, invalid(field, "Invalid dataset name")
	case n.hidden(name):
		return nil, invalid(field, "'%s' is using system internal managed dataset. Please specify a different parent.", name)
	case parent == nil || n.hidden(parent.name):
		return nil, invalid(field, "Parent dataset (%s) does not exist.", path.Dir(name))
	case n.isReadOnly(parent):
		return nil, invalid("pool_dataset_create.readonly", "Turn off readonly mode on %s to create %s", parent.name, name)
	case parent.isVolume():
		return nil, invalid(field, "%s: parent may not be a ZFS volume", parent.name)
	case n.datasets[name] != nil:
		return nil, &Error{Errno: EEXIST, Field: field, Reason: "Path " + name + " already exists"}
	case !n.poolOf(name).writable():
		return nil, refuse(EFAULT, "Pool %s is %s", n.poolOf(name).Name, n.poolOf(name).Health)
	case n.isLocked(parent):
		return nil, invalid(field, "%s must be unlocked to create %s.", parent.name, name)
	}
	return parent, nil
}

// CreateDataset makes a filesystem under an existing parent.
func (n *NAS) CreateDataset(spec Dataset) error {
	return n.change("pool.dataset.create", spec.Name, func() *Error { return n.createDataset(spec) })
}

// EnsureDataset is CreateDataset, but leaves an existing dataset as it is and counts that as no refusal.
func (n *NAS) EnsureDataset(spec Dataset) error {
	return n.change("pool.dataset.create", spec.Name, func() *Error {
		if err := n.createDataset(spec); err != nil && err.Errno != EEXIST {
			return err
		}
		return nil
	})
}

func (n *NAS) createDataset(spec Dataset) *Error {
	parent, err := n.parentFor(spec.Name)
	if err != nil {
		return err
	}
	if spec.Used > n.room(parent, usage{}) {
		return outOfSpace(spec.Name)
	}
	d := &dataset{name: spec.Name}
	d.configure(spec)
	n.link(d)
	n.publishDataset("added", d)
	return nil
}

func outOfSpace(name string) *Error {
	return refuse(ENOSPC, "cannot write to '%s': out of space", name)
}

func (n *NAS) changeDataset(method, name string, apply func(*dataset) *Error) error {
	return n.change(method, name, func() *Error {
		d := n.datasets[name]
		if d == nil {
			return refuse(ENOENT, "Dataset %s does not exist", name)
		}
		return apply(d)
	})
}

// UpdateDataset replaces a filesystem's quotas, lock and properties, and its data if Used is set.
func (n *NAS) UpdateDataset(spec Dataset) error {
	return n.changeDataset("pool.dataset.update", spec.Name, func(d *dataset) *Error {
		if d.isVolume() {
			return invalid("pool_dataset_update", "%s is a zvol", d.name)
		}
		if spec.Used-d.data > n.room(d, usage{}) {
			return outOfSpace(d.name)
		}
		d.configure(spec)
		n.publishDataset("changed", d)
		return nil
	})
}

// Write adds data to a filesystem or zvol, or removes some if size is negative. No event tells of it.
func (n *NAS) Write(name string, size int64) error {
	return n.changeDataset("write", name, func(d *dataset) *Error { return n.write(d, size) })
}

func (n *NAS) write(d *dataset, size int64) *Error {
	if d.isVolume() {
		size = min(size, n.poolOf(d.name).footprint(d.volsize, d.blockSize)-d.data)
	}
	if size > n.available(d, usage{}) {
		return outOfSpace(d.name)
	}
	d.data = max(0, d.data+size)
	return nil
}

// DeleteDataset destroys a zvol or a filesystem without children. Its data is returned after Config.FreeDelay.
func (n *NAS) DeleteDataset(name string) error {
	return n.changeDataset("pool.dataset.delete", name, func(d *dataset) *Error {
		inUse := slices.ContainsFunc(n.vms, func(vm *VM) bool { return vm.State.active() && slices.Contains(vm.Disks, name) })
		p := n.poolOf(name)
		if inUse || len(d.children) > 0 || name == p.Name {
			return refuse(EBUSY, "cannot destroy '%s': dataset is busy", name)
		}
		parent := n.datasets[path.Dir(name)]
		parent.children = slices.DeleteFunc(parent.children, func(child *dataset) bool { return child == d })
		delete(n.datasets, name)
		if n.cfg.FreeDelay > 0 {
			p.freeing += d.data
			time.AfterFunc(n.cfg.FreeDelay, func() { n.locked(func() { p.freeing -= d.data }) })
		}
		n.publishDestroyed(name)
		return nil
	})
}

// PruneSnapshots destroys snapshots of a dataset. They take no space here, but TrueNAS tells of each as of a removed dataset.
func (n *NAS) PruneSnapshots(name string, snapshots ...string) error {
	return n.changeDataset("pool.snapshot.delete", name, func(*dataset) *Error {
		for _, snapshot := range snapshots {
			n.publishDestroyed(name + "@" + snapshot)
		}
		return nil
	})
}

func (n *NAS) publishDestroyed(name string) {
	if !n.hidden(name) {
		n.publish(event{Msg: "removed", Collection: "pool.dataset.query", ID: name})
	}
}

// Space is a dataset's used and available, as ZFS reports them.
type Space struct{ Used, Available int64 }

// Space measures a filesystem, a zvol or a pool's root. It reports false if there is none, or its pool is offline.
func (n *NAS) Space(name string) (Space, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	d := n.datasets[name]
	if d == nil || n.poolOf(name).Health == Offline {
		return Space{}, false
	}
	return Space{Used: d.used(), Available: n.available(d, usage{})}, true
}
