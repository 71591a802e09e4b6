package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/siderolabs/omni/client/pkg/omni/resources/siderolink"
)

// Every state of a machine but "ready, with a Node" has an end:
//
//	never joined              removed after Waits.Join
//	joined, and has no Node   removed after Waits.Join
//	has a Node, is not ready  reported after Waits.Join, since it may hold pods and come back
//	leaving, and not reset    its Link is removed after Waits.Disconnect
//	leaving                   reported after Waits.Removal

// extendJoins gives the machines that have not joined more time, for a while in which Omni could not help them.
func (c *Cluster) extendJoins(by time.Duration) {
	machines := c.Machines()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, machine := range machines {
		if !machine.Joined {
			c.unwatched[machine.Name] += by
		}
	}
}

// giveUpOnUnjoined is needed because Omni retries for ever, and meanwhile holds the cluster's upgrades.
func (u *upkeep) giveUpOnUnjoined(ctx context.Context) error {
	var errs []error
	for _, machine := range u.Machines() {
		// Only Kubernetes can tell that a machine with a node name never registered.
		canTell := machine.NodeName == "" || u.kube != nil
		if machine.Overdue && !machine.Removing && canTell && u.lasted("unjoined "+machine.Name, u.fleet.waits.GiveUp) {
			errs = append(errs, u.giveUp(ctx, machine, "it did not join within %s"))
		}
	}
	return errors.Join(errs...)
}

// giveUpOnNodeless removes the machines whose Node was deleted. A kubelet registers only when it starts.
func (u *upkeep) giveUpOnNodeless(ctx context.Context) error {
	if u.kube == nil {
		return nil
	}
	var errs []error
	nodes, listErr := u.recentNodes()
	for _, machine := range u.Machines() {
		condition := "nodeless " + machine.Name
		switch {
		case !machine.Joined || machine.Removing:
		case listErr != nil:
			u.pause(condition)
		case !u.hasNode(machine, nodes) && u.lasted(condition, u.fleet.waits.Join):
			errs = append(errs, u.giveUp(ctx, machine, "it has had no Node for %s"))
		}
	}
	return errors.Join(append(errs, listErr)...)
}

// giveUp removes a machine unless it has a Node after all. why has a verb for Waits.Join.
func (u *upkeep) giveUp(ctx context.Context, machine Machine, why string) error {
	err := u.Cancel(ctx, machine.Name, fmt.Sprintf(why, u.fleet.waits.Join))
	return ignoring(ignoring(err, ErrJoined), ErrObserving)
}

// unlinkUnreset ends the wait for a reset that does not happen: Omni resets no machine that is
// disconnected, or that is stuck before it has booted. Without its Link, the VM is simply deleted.
// A ready-made machine is waited for, since without its Link it would be gone from Omni for good.
func (u *upkeep) unlinkUnreset(ctx context.Context) error {
	var errs []error
	machines := u.fromSets()
	for _, link := range u.fleet.mirror.links.List() {
		// The MachineSetNode is gone by now, so only the Link itself names the set.
		name := link.labels[omni.LabelMachineRequestSet]
		s, _ := u.fleet.mirror.sets.Get(name)
		member, _ := u.fleet.mirror.members.Get(link.id)
		awaitsReset := machines[name] != nil && s.tearingDown && member.set == name && !link.tearingDown
		if awaitsReset && u.lasted("unreset "+link.id, u.fleet.waits.Disconnect) {
			errs = append(errs, u.discard(ctx, siderolink.NewLink(link.id, nil), "its machine is being removed, and Omni has not reset it"))
		}
	}
	return errors.Join(errs...)
}

// reportStuck logs each machine that needs a person, once for each cause.
func (u *upkeep) reportStuck(ctx context.Context) {
	stuck := map[string]bool{}
	for _, machine := range u.Machines() {
		why := u.whyStuck(machine)
		stuck[machine.Name] = why != ""
		if why != "" && u.isNew("stuck "+machine.Name+": "+why) {
			u.log.WarnContext(ctx, "a machine is stuck", "machine", machine.Name, "node", machine.NodeName, "why", why)
		}
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.stuck = stuck
}

func (u *upkeep) whyStuck(m Machine) string {
	join, removal := u.fleet.waits.Join, u.fleet.waits.Removal
	nodes, _ := u.recentNodes()
	switch {
	case m.Removing && u.held("removing "+m.Name) >= removal:
		return fmt.Sprintf("its removal has not ended after %s: check that its provider runs, or that a ready-made machine is switched on", removal)
	case m.Removing:
		return ""
	case u.keptOrphans[m.Name]:
		return "it has no NodeClaim, as happens after a restore, and stays since its Node may hold pods: drain and delete the Node to let it go"
	case m.Failure != "":
		return m.Failure
	case m.configError != "":
		return m.configError
	case m.Overdue:
		return fmt.Sprintf("it did not join within %s: see its console and its log in Omni", join)
	case m.ready && len(nodes) > 0 && !u.hasNode(m, nodes) && u.held("elsewhere "+m.Name) >= join:
		return "Omni says that its Node is Ready, and this Kubernetes has no such Node: check the adapter's kubeconfig"
	case m.Joined && !m.ready && u.held("unready "+m.Name) >= join:
		return fmt.Sprintf("it has not been ready for %s: start it again, or have its autoscaler remove it", join)
	}
	return ""
}
