package fleet

import (
	"context"
	"errors"
	"fmt"

	"github.com/headroom-oracle/headroom/internal/rounds"
)

// deadlines remove the machines that are of no use. With the sweeper and the stuck report,
// they give an end to every state of a machine but "ready, with a Node":
//
//	never joined              removed after Waits.Join
//	joined, and has no Node   removed after Waits.Join
//	has a Node, is not ready  reported after Waits.Join, since it may hold pods and come back
//	leaving, and not reset    its Link is removed after Waits.Disconnect
//	leaving                   reported after Waits.Removal
type deadlines struct {
	cluster *Cluster
	timers  *rounds.Timers
	waits   Waits
}

// endUnjoined is needed because Omni retries for ever, and meanwhile holds the cluster's upgrades.
func (d deadlines) endUnjoined(ctx context.Context) error {
	var errs []error
	for _, m := range d.cluster.Machines.List() {
		// Only Kubernetes can tell that a machine with a node name never registered.
		canTell := m.NodeName == "" || d.cluster.kube != nil
		if !m.Overdue || m.Removing || !canTell {
			continue
		}
		if d.timers.Lasted("unjoined "+m.Name, d.waits.GiveUp) {
			err := d.cluster.Remover.Cancel(ctx, m.Name, fmt.Sprintf("it did not join within %s", d.waits.Join))
			errs = append(errs, unlessRefused(err))
		}
	}
	return errors.Join(errs...)
}

// endNodeless removes the machines whose Node was deleted. A kubelet registers only when it starts.
func (d deadlines) endNodeless(ctx context.Context) error {
	if d.cluster.kube == nil {
		return nil
	}
	var errs []error
	nodes, readErr := d.cluster.Identity.RecentNodes()
	for _, m := range d.cluster.Machines.List() {
		condition := "nodeless " + m.Name
		switch {
		case !m.Joined || m.Removing:
		case readErr != nil:
			d.timers.Pause(condition)
		case d.cluster.Machines.nodes.mayHaveNode(m, nodes):
		case d.timers.Lasted(condition, d.waits.Join):
			err := d.cluster.Remover.Cancel(ctx, m.Name, fmt.Sprintf("it has had no Node for %s", d.waits.Join))
			errs = append(errs, unlessRefused(err))
		}
	}
	return errors.Join(append(errs, readErr)...)
}

// unlessRefused drops the errors of Cancel that are no failure: the machine has a Node after all, or the adapter only observes.
func unlessRefused(err error) error {
	if errors.Is(err, ErrJoined) || errors.Is(err, ErrObserving) {
		return nil
	}
	return err
}
