package vsphere

import (
	"context"
	"fmt"
	"slices"

	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/types"
)

// readPrivilege is what the role Read-only grants. Without it, a login may still see an object's name.
const readPrivilege = "System.Read"

const grantAdvice = "give it the role Read-only on the vCenter itself, with \"Propagate to children\", and remove any No access role below"

// hiddenError says that the login is shown only a part of the inventory.
type hiddenError struct{ user, what string }

func (e hiddenError) Error() string {
	return fmt.Sprintf("%s may not read %s, and hidden VMs would look like free room: %s", e.user, e.what, grantAdvice)
}

// checkRights fails unless the login may read all that can hold a VM, and all that it has only heard of.
func (s *session) checkRights(ctx context.Context, all *inventory) error {
	doubtful := slices.Concat([]ref{all.root}, all.containers(), all.unlisted())
	reply, err := call(ctx, s.client, methods.HasPrivilegeOnEntities, types.HasPrivilegeOnEntities{
		This: *s.service.AuthorizationManager, Entity: doubtful, SessionId: s.key, PrivId: []string{readPrivilege},
	})
	if err != nil {
		return err
	}
	mayRead := map[ref]bool{}
	for _, answer := range reply.Returnval {
		mayRead[answer.Entity] = slices.ContainsFunc(answer.PrivAvailability, func(p types.PrivilegeAvailability) bool {
			return p.PrivId == readPrivilege && p.IsGranted
		})
	}
	for _, id := range doubtful {
		if !mayRead[id] {
			return hiddenError{user: s.login.User, what: all.describe(id)}
		}
	}
	if len(all.hosts) == 0 {
		return fmt.Errorf("vCenter shows %s no ESXi host: if it has one, %s", s.login.User, grantAdvice)
	}
	return nil
}

// containers are all the objects but VMs and datastores, whose properties vCenter refuses by itself.
func (all *inventory) containers() []ref {
	return slices.DeleteFunc(inOrder(all, all.entities), func(id ref) bool { return id.Type == "VirtualMachine" || id.Type == "Datastore" })
}

// unlisted are the objects that others refer to, and that the read did not bring. Each is either hidden or new.
func (all *inventory) unlisted() (named []ref) {
	for _, id := range inOrder(all, all.datacenters) {
		folders := all.datacenters[id]
		named = append(named, folders.hostFolder, folders.vmFolder, folders.datastoreFolder)
	}
	for _, id := range inOrder(all, all.clusters) {
		named = append(named, all.clusters[id].hosts...)
	}
	for _, id := range inOrder(all, all.hosts) {
		named = append(named, all.hosts[id].vms...)
	}
	return slices.DeleteFunc(named, func(id ref) bool {
		_, isListed := all.entities[id]
		return isListed || id == ref{}
	})
}
