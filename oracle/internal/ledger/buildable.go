package ledger

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// isoDataset is the dataset in which the provider keeps Talos images, beside the root disk's ZvolDataset.
const isoDataset = "talos-iso"

// disksProblem says why the provider could not create these disks however much space there were, if it could not.
func (h *host) disksProblem(disks []Disk) string {
	for i, disk := range disks {
		if problem := h.locationProblem(disk); problem != "" {
			return problem
		}
		if problem := h.nameProblem(disk); problem != "" {
			return problem
		}
		if problem := h.ancestryProblem(disk, disks[:i]); problem != "" {
			return problem
		}
	}
	return ""
}

// locationProblem checks the disk's pool, and the datasets above it that exist.
func (h *host) locationProblem(disk Disk) string {
	pool, ok := h.storage.pools[disk.Pool]
	if !ok {
		return fmt.Sprintf("host %s has no pool %q: set the class's pool, or the host's defaultPool, to one of %s",
			h.cfg.Name, disk.Pool, listed(slices.Sorted(maps.Keys(h.storage.pools))))
	}
	if problem := h.poolProblem(pool); problem != "" {
		return fmt.Sprintf("pool %s is unusable: %s; mend that in TrueNAS, or give the class another pool", pool.Name, problem)
	}
	for dataset := range h.storage.ancestors(disk.parent()) {
		if dataset.Problem != "" {
			return fmt.Sprintf("dataset %s is unusable: %s; mend that in TrueNAS, or give the class another dataset_prefix", dataset.Name, dataset.Problem)
		}
	}
	return ""
}

// nameProblem checks what TrueNAS asks of a new dataset's name.
func (h *host) nameProblem(disk Disk) string {
	if disk.Prefix == "" {
		return ""
	}
	// TrueNAS looks for its own names anywhere in a path, and ignores what follows them.
	for _, reserved := range []string{"ix-apps", "ix-applications", ".system", ".ix-virt"} {
		if strings.Contains("/"+disk.Prefix, "/"+reserved) {
			return fmt.Sprintf("TrueNAS keeps dataset names that start with %s for itself: choose another dataset_prefix than %.80q", reserved, disk.Prefix)
		}
	}
	longest := 255
	if strings.HasPrefix(h.view.Version, "25.04") {
		longest = 200
	}
	if len(disk.parent()+"/x") > longest {
		return fmt.Sprintf("the names of zvols under dataset_prefix %.40q would be longer than the %d characters that TrueNAS allows: shorten it", disk.Prefix, longest)
	}
	return ""
}

// ancestryProblem checks that the datasets above the disk exist or will be made. For each
// disk in turn, the provider makes only the last element of its prefix and its own datasets in that.
func (h *host) ancestryProblem(disk Disk, earlier []Disk) string {
	base := disk.base()
	needed := []string{path.Dir(base), base, disk.parent()}
	if isRootDisk := len(earlier) == 0; isRootDisk {
		needed = append(needed, path.Join(base, isoDataset))
	}
	for _, name := range needed {
		if _, isZvol := h.storage.zvols[name]; isZvol {
			return fmt.Sprintf("%s is a zvol, and the provider needs a filesystem there: rename it, or give the class another dataset_prefix", name)
		}
	}
	if base == disk.Pool {
		return ""
	}
	above := path.Dir(base)
	_, exists := h.storage.datasets[above]
	madeEarlier := slices.ContainsFunc(earlier, func(other Disk) bool { return other.base() == above || other.parent() == above })
	if exists || madeEarlier {
		return ""
	}
	return fmt.Sprintf("dataset %s does not exist, and the provider creates only the last element of dataset_prefix %q: create %s in TrueNAS",
		above, disk.Prefix, above)
}

// interfacesProblem names a network interface that the host lacks. A VM that is to be attached to it never reaches Omni.
func (h *host) interfacesProblem(names []string) string {
	if len(h.view.Interfaces) == 0 {
		return ""
	}
	for _, name := range names {
		if !slices.Contains(h.view.Interfaces, name) {
			return fmt.Sprintf("host %s has no interface %.80q that a VM can be attached to: set the class's network_interface to one of %s",
				h.cfg.Name, name, listed(h.view.Interfaces))
		}
	}
	return ""
}

// DiskParents names the datasets of a host in which its classes and reservations build, whether they exist or not.
// They and their ancestors are the only filesystems whose space a class's answer depends on.
func (l *Ledger) DiskParents(hostName string) []string {
	h := l.hosts[hostName]
	parents := map[string]bool{}
	note := func(shape Shape) {
		for _, disk := range h.resolve(shape).Disks {
			parents[disk.parent()] = true
		}
	}
	for _, class := range l.classes {
		if class.ProviderID == h.cfg.ProviderID {
			note(class.Shape)
		}
	}
	for _, hold := range h.alike {
		note(hold.Shape)
	}
	return slices.Sorted(maps.Keys(parents))
}
