package omnisim

import (
	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/siderolabs/omni/client/pkg/omni/resources/siderolink"
)

// cascadeTeardowns passes a teardown on to what depends on the resource.
func (p *pass) cascadeTeardowns() {
	for _, cluster := range all[*omni.Cluster](p.journal) {
		id := cluster.Metadata().ID()
		if p.hold(cluster, clusterController) && tearingDown(cluster) &&
			each(groupBy[*omni.MachineSet](p.journal, omni.LabelCluster)[id], p.teardown) && p.removeLayers(omni.LabelCluster, id) &&
			p.remove(omni.NewClusterConfigVersion(id).Metadata()) && p.remove(omni.NewClusterUUID(id).Metadata()) {
			p.release(cluster, clusterController)
		}
	}
	for _, set := range all[*omni.MachineSet](p.journal) {
		if p.hold(set, setController) && tearingDown(set) && p.removeLayers(omni.LabelMachineSet, set.Metadata().ID()) {
			p.release(set, setController)
		}
	}
	for _, status := range all[*infra.MachineRequestStatus](p.journal) {
		if p.hold(status, cleanupController) && tearingDown(status) && p.retire(status.TypedSpec().Value.Id) {
			p.release(status, cleanupController)
		}
	}
}

// removeLayers removes the patches and extension lists that carry a label.
func (p *pass) removeLayers(key, value string) (gone bool) {
	patches := each(groupBy[*omni.ConfigPatch](p.journal, key)[value], p.remove)
	extensions := each(groupBy[*omni.ExtensionsConfiguration](p.journal, key)[value], p.remove)
	return patches && extensions
}

// retire takes a machine out of its cluster and only then out of Omni. Until it is
// done the provider does not delete the VM.
func (p *pass) retire(uuid string) (gone bool) {
	return p.leaveCluster(uuid) && p.teardown(linkPointer(uuid))
}

func (p *pass) leaveCluster(uuid string) (gone bool) {
	if node := find[*omni.MachineSetNode](p.journal, uuid); node != nil {
		p.teardown(node.Metadata())
		return false
	}
	return find[*omni.ClusterMachine](p.journal, uuid) == nil
}

// destroyTornDown finishes the removal of what users may tear down.
func (p *pass) destroyTornDown() {
	for _, k := range p.journal.kinds() {
		if exposureOf(k.typ) < removable {
			continue
		}
		for _, r := range p.journal.list(k) {
			if tearingDown(r) && r.Metadata().Owner() == "" {
				p.remove(r.Metadata())
			}
		}
	}
}

func linkPointer(uuid string) resource.Pointer {
	k := kindFor[*siderolink.Link]()
	return resource.NewMetadata(k.namespace, k.typ, uuid, resource.VersionUndefined)
}

// linked tells whether a machine has a Link that is not being removed.
func (o *Omni) linked(uuid string) bool {
	link := find[*siderolink.Link](o.journal, uuid)
	return link != nil && !tearingDown(link)
}
