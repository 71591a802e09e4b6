package truenas

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
)

// maxVCPUs is the most that TrueNAS gives one VM.
const maxVCPUs = 255

func (n *node) Obstacles(shape model.Shape, interfaces []string) platform.Obstacles {
	obstacles := platform.Obstacles{Disk: n.disksProblem(shape.Disks), Network: n.interfacesProblem(interfaces)}
	// The provider counts in whole MiB.
	if largest := model.Scale(n.view.Memory/model.MiB, 80, 100) * model.MiB; shape.Memory > largest {
		obstacles.Memory = fmt.Sprintf("the provider builds no VM over 80%% of the host's RAM (%s), and this one has %s", largest, shape.Memory)
	}
	if shape.CPUs > maxVCPUs {
		obstacles.CPU = fmt.Sprintf("each VM needs %d vCPUs and TrueNAS allows at most %d", shape.CPUs, maxVCPUs)
	}
	return obstacles
}

// disksProblem says why the provider could not create these disks however much space there were, if it could not.
func (n *node) disksProblem(disks []model.Disk) string {
	for i, disk := range disks {
		if problem := cmp.Or(n.locationProblem(disk), n.nameProblem(disk), n.ancestryProblem(disk, disks[:i])); problem != "" {
			return problem
		}
	}
	return ""
}

func (n *node) poolProblem(name string) string {
	root, isListed := n.storage.Datasets[name]
	if !isListed {
		root.Problem = "TrueNAS does not list its root dataset"
	}
	return cmp.Or(n.storage.Pools[name].Problem, root.Problem)
}

// locationProblem checks the disk's pool, and the datasets above it that exist.
func (n *node) locationProblem(disk model.Disk) string {
	pool, ok := n.storage.Pools[disk.Pool]
	if !ok {
		return fmt.Sprintf("host %s has no pool %q: set the class's pool, or the host's defaultPool, to one of %s",
			n.cfg.Name, disk.Pool, model.Listed(slices.Sorted(maps.Keys(n.storage.Pools))))
	}
	if problem := n.poolProblem(pool.Name); problem != "" {
		return fmt.Sprintf("pool %s is unusable: %s; mend that in TrueNAS, or give the class another pool", pool.Name, problem)
	}
	for dataset := range n.storage.Ancestors(ParentOf(disk)) {
		if dataset.Problem != "" {
			return fmt.Sprintf("dataset %s is unusable: %s; mend that in TrueNAS, or give the class another dataset_prefix", dataset.Name, dataset.Problem)
		}
	}
	return ""
}

// nameProblem checks what TrueNAS asks of a new dataset's name.
func (n *node) nameProblem(disk model.Disk) string {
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
	if strings.HasPrefix(n.view.Version, "25.04") {
		longest = 200
	}
	if len(ParentOf(disk)+"/x") > longest {
		return fmt.Sprintf("the names of zvols under dataset_prefix %.40q would be longer than the %d characters that TrueNAS allows: shorten it", disk.Prefix, longest)
	}
	return ""
}

// ancestryProblem checks that the datasets above the disk exist or will be made. For each
// disk in turn, the provider makes only the last element of its prefix and its own datasets in that.
func (n *node) ancestryProblem(disk model.Disk, earlier []model.Disk) string {
	base := baseOf(disk)
	needed := []string{path.Dir(base), base, ParentOf(disk)}
	if isRootDisk := len(earlier) == 0; isRootDisk {
		needed = append(needed, path.Join(base, isoDataset))
	}
	for _, name := range needed {
		if _, isZvol := n.storage.Zvols[name]; isZvol {
			return fmt.Sprintf("%s is a zvol, and the provider needs a filesystem there: rename it, or give the class another dataset_prefix", name)
		}
	}
	if base == disk.Pool {
		return ""
	}
	above := path.Dir(base)
	_, exists := n.storage.Datasets[above]
	madeEarlier := slices.ContainsFunc(earlier, func(other model.Disk) bool { return baseOf(other) == above || ParentOf(other) == above })
	if exists || madeEarlier {
		return ""
	}
	return fmt.Sprintf("dataset %s does not exist, and the provider creates only the last element of dataset_prefix %q: create %s in TrueNAS",
		above, disk.Prefix, above)
}

// interfacesProblem names a network interface that the host lacks. A VM that is to be attached to it never reaches Omni.
func (n *node) interfacesProblem(names []string) string {
	if len(n.view.Interfaces) == 0 {
		return ""
	}
	for _, name := range names {
		if !slices.Contains(n.view.Interfaces, name) {
			return fmt.Sprintf("host %s has no interface %.80q that a VM can be attached to: set the class's network_interface to one of %s",
				n.cfg.Name, name, model.Listed(n.view.Interfaces))
		}
	}
	return ""
}
