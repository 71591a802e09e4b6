package truenas

import (
	"fmt"
	"path"
	"strings"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// The provider keeps its zvols and its Talos images in these datasets, below a disk's pool and dataset_prefix.
const (
	zvolDataset = "omni-vms"
	isoDataset  = "talos-iso"
)

// IsProviderZvol says whether a zvol of this name lies where the provider keeps its own.
func IsProviderZvol(name string) bool { return path.Base(path.Dir(name)) == zvolDataset }

// baseOf is the dataset that a disk's pool and dataset_prefix name.
func baseOf(disk model.Disk) string { return path.Join(disk.Pool, disk.Prefix) }

// ParentOf is the dataset in which the provider would create a disk.
// It and its ancestors are the only filesystems whose space the disk depends on.
func ParentOf(disk model.Disk) string { return path.Join(disk.Pool, disk.Prefix, zvolDataset) }

// vmName is the name that the provider derives from an ID.
func vmName(id string) string {
	words := strings.FieldsFunc(id, func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9')
	})
	return "omni_" + strings.Join(words, "_")
}

// zvolName is the last element of the zvol that the provider makes for the nth disk of a request. The root disk is the 0th.
func zvolName(request string, n int) string {
	if n == 0 {
		return request
	}
	return fmt.Sprintf("%s-disk-%d", request, n)
}
