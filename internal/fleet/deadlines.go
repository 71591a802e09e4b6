package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/siderolabs/omni/client/pkg/omni/resources/siderolink"
	corev1 "k8s.io/api/core/v1"
)

// Every state of a machine but "ready, with a Node" has an end:
//
//	never joined              removed after Timeouts.Join
//	joined, and has no Node   removed after Timeouts.Join
//	has a Node, is not ready  reported after Timeouts.Join, since it may hold pods and come back
//	leaving, and not reset    its Link is removed after Timeouts.Disconnect
//	leaving                   reported after Timeouts.Removal

// nodeCheckInterval is the longest time between two lists of the Nodes.
const nodeCheckInterval = 10 * time.Second

// nodeList is the last attempt to list the Nodes.
type nodeList struct {
	nodes []corev1.Node
	err   error
	at    time.Time
}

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
		if machine.Overdue && !machine.Removing && canTell && u.lasted("unjoined "+machine.Name, u.fleet.Leftover()) {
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
	var (
		errs    []error
		listErr error
	)
	for _, machine := range u.Machines() {
		if !machine.Joined || machine.Removing {
			continue
		}
		var nodes []corev1.Node
		condition := "nodeless " + machine.Name
		if nodes, listErr = u.recentNodes(ctx); listErr != nil {
			u.pause(condition)
		} else if !u.hasNode(machine, nodes) && u.lasted(condition, time.Duration(u.fleet.opts.Timeouts.Join)) {
			errs = append(errs, u.giveUp(ctx, machine, "it has had no Node for %s"))
		}
	}
	return errors.Join(append(errs, listErr)...)
}

func (u *upkeep) recentNodes(ctx context.Context) ([]corev1.Node, error) {
	if time.Since(u.nodes.at) >= min(nodeCheckInterval, u.fleet.Leftover()) {
		nodes, err := u.listNodes(ctx)
		u.nodes = nodeList{nodes, err, time.Now()}
	}
	return u.nodes.nodes, u.nodes.err
}

// giveUp removes a machine unless it has a Node after all. why has a verb for Timeouts.Join.
func (u *upkeep) giveUp(ctx context.Context, machine Machine, why string) error {
	err := u.Cancel(ctx, machine.Name, fmt.Sprintf(why, time.Duration(u.fleet.opts.Timeouts.Join)))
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
		if awaitsReset && u.lasted("unreset "+link.id, time.Duration(u.fleet.opts.Timeouts.Disconnect)) {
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
	join, removal := time.Duration(u.fleet.opts.Timeouts.Join), time.Duration(u.fleet.opts.Timeouts.Removal)
	switch {
	case m.Removing && u.held("removing "+m.Name) >= removal:
		return fmt.Sprintf("its removal has not ended after %s: check that its provider runs, or that a ready-made machine is switched on", removal)
	case m.Removing:
		return ""
	case m.Failure != "":
		return m.Failure
	case m.configError != "":
		return m.configError
	case m.Overdue:
		return fmt.Sprintf("it did not join within %s: see its console and its log in Omni", join)
	case m.ready && u.nodes.nodes != nil && !u.hasNode(m, u.nodes.nodes) && u.held("elsewhere "+m.Name) >= join:
		return "Omni says that its Node is Ready, and this Kubernetes has no such Node: check the adapter's kubeconfig"
	case m.Joined && !m.ready && u.held("unready "+m.Name) >= join:
		return fmt.Sprintf("it has not been ready for %s: start it again, or have its autoscaler remove it", join)
	}
	return ""
}
