package vsphere

import (
	"cmp"
	"fmt"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// defaultVSANCopies is that of vSAN's default storage policy, which mirrors each disk.
const defaultVSANCopies = 2

// viewOf takes 0 for vsanCopies where the configuration does not say.
func viewOf(all *inventory, vsanCopies int64) model.HostView {
	nodeNames, storageNames := all.nodeNames(), all.storageNames()
	guests, uncounted := all.guests(nodeNames, storageNames)
	view := model.HostView{
		Nodes: all.nodes(nodeNames), VMs: guests, Templates: all.templates(), SwapsToDisk: true,
		Storages: all.storages(nodeNames, storageNames, cmp.Or(vsanCopies, defaultVSANCopies)),
	}
	warn := func(format string, names []string) {
		if len(names) > 0 {
			view.Warnings = append(view.Warnings, fmt.Sprintf(format, model.Listed(names)))
		}
	}
	warn("vCenter does not say how large or where some VMs are (%s), so their memory is not counted: repair them, or remove them from the inventory", uncounted)
	warn("some resource pools have a memory limit (%s), which is not counted: keep the machines in them below it with a quota", all.limitedPools())
	if vsanCopies == 0 {
		warn("vSAN is taken to store each disk twice (%s): set vsanCopies to what your storage policy needs", all.vsanDatastores(storageNames))
	}
	return view
}

// limitedPools leaves out each cluster's root pool, whose limit is only the cluster's size.
func (all *inventory) limitedPools() (names []string) {
	for _, id := range inOrder(all, all.pools) {
		if p := all.pools[id]; p.memoryLimit > 0 && all.entities[id].parent != p.cluster {
			names = append(names, all.name(id))
		}
	}
	return names
}

func (all *inventory) vsanDatastores(storageNames map[ref]string) (names []string) {
	for _, id := range inOrder(all, all.datastores) {
		if all.datastores[id].isVSAN() {
			names = append(names, storageNames[id])
		}
	}
	return names
}
