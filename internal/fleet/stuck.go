package fleet

import (
	"context"
	"fmt"

	"github.com/headroom-oracle/headroom/internal/rounds"
)

// stuckReport finds the machines that need a person.
type stuckReport struct {
	cluster     *Cluster
	timers      *rounds.Timers
	keptOrphans map[string]bool
}

// update marks each stuck machine for the metrics, and logs it once for each cause.
func (r stuckReport) update(ctx context.Context) {
	for _, m := range r.cluster.Machines.List() {
		why := r.whyStuck(m)
		r.cluster.notes.change(m.Name, func(n *note) { n.stuck = why != "" })
		if why != "" && r.timers.IsNew("stuck "+m.Name+": "+why) {
			r.cluster.log.WarnContext(ctx, "a machine is stuck", "machine", m.Name, "node", m.NodeName, "why", why)
		}
	}
}

func (r stuckReport) whyStuck(m Machine) string {
	waits := r.cluster.fleet.opts.Waits
	nodes, _ := r.cluster.Identity.RecentNodes()
	readyWithoutNode := m.ready && len(nodes) > 0 && !r.cluster.Machines.nodes.mayHaveNode(m, nodes)
	switch {
	case m.Removing && r.timers.Held("removing "+m.Name) >= waits.Removal:
		return fmt.Sprintf("its removal has not ended after %s: check that its provider runs, or that a ready-made machine is switched on", waits.Removal)
	case m.Removing:
		return ""
	case r.keptOrphans[m.Name]:
		return "it has no NodeClaim, as happens after a restore, and stays since its Node may hold pods: drain and delete the Node to let it go"
	case m.Failure != "":
		return m.Failure
	case m.configError != "":
		return m.configError
	case m.Overdue:
		return fmt.Sprintf("it did not join within %s: see its console and its log in Omni", waits.Join)
	case readyWithoutNode && r.timers.Held("ready without a Node "+m.Name) >= waits.Join:
		return "Omni says that its Node is Ready, and this Kubernetes has no such Node: check the adapter's kubeconfig"
	case m.Joined && !m.ready && r.timers.Held("unready "+m.Name) >= waits.Join:
		return fmt.Sprintf("it has not been ready for %s: start it again, or have its autoscaler remove it", waits.Join)
	}
	return ""
}
