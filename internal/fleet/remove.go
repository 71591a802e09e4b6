package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"go.opentelemetry.io/otel"

	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

// ErrJoined is the refusal of Cancel to remove a machine that has a Node.
var ErrJoined = errors.New("it has joined the cluster")

// Remover takes machines out of a cluster. It drains nothing, and needs no oracle.
type Remover struct{ cluster *Cluster }

// Remove starts the teardown of one machine. It succeeds for a machine that is already going or gone. why is for the log.
func (r Remover) Remove(ctx context.Context, name, why string) error {
	c := r.cluster
	ctx, span := otel.Tracer(scope).Start(ctx, "fleet.Remove")
	defer span.End()
	if err := c.Current(); err != nil {
		return err
	}
	machine, ok := c.Machines.Get(name)
	if !ok || machine.Removing {
		return nil
	}
	conn, err := c.writer()
	switch {
	case err != nil:
		return err
	case machine.Pinned != "":
		return fmt.Errorf("machine %s stays, because %s", name, machine.Pinned)
	case c.fleet.Observing():
		c.log.InfoContext(ctx, "would remove a machine", "machine", name, "why", why)
		return ErrObserving
	}
	// Its patches go at once, and only its labels then show that it is ours.
	if machine.unlabelled {
		if err := c.Sets.relabel(ctx, machine); err != nil {
			return fmt.Errorf("remove machine %s: %w", name, err)
		}
	}
	if err := tearDown(ctx, conn, omni.NewMachineSet(name).Metadata()); err != nil {
		return fmt.Errorf("remove machine %s: %w", name, err)
	}
	c.notes.change(name, func(n *note) { n.removed = true })
	c.fleet.counters.removed.Add(ctx, 1, ofGroup(c.name, machine.Group))
	c.log.InfoContext(ctx, "removing a machine", "group", machine.Group, "machine", name, "node", machine.NodeName, "why", why)
	return nil
}

// Cancel is Remove for a machine that is believed to have no Node. It fails with ErrJoined if it may have one.
func (r Remover) Cancel(ctx context.Context, name, why string) error {
	if machine, ok := r.cluster.Machines.Get(name); ok && !machine.Removing {
		if err := r.checkHasNoNode(ctx, machine); err != nil {
			return fmt.Errorf("machine %s stays, because %w", name, err)
		}
	}
	return r.Remove(ctx, name, why)
}

func (r Remover) checkHasNoNode(ctx context.Context, machine Machine) error {
	inventory := r.cluster.Machines
	// Talos calls a machine ready only while it sees its own Node Ready, whatever another Kubernetes shows.
	if machine.ready {
		return ErrJoined
	}
	if inventory.hearsay != nil {
		if machine.Joined && !inventory.hearsay.noteMissed(machine.Name) {
			return ErrJoined
		}
		return nil
	}
	nodes, err := r.cluster.Identity.FreshNodes(ctx)
	if err != nil {
		return err
	}
	unjoined := slices.DeleteFunc(inventory.List(), func(m Machine) bool { return m.Joined })
	for _, node := range nodes {
		inventory.noteJoin(unjoined, node.Name, node.Spec.ProviderID)
	}
	if inventory.nodes.mayHaveNode(machine, nodes) {
		return ErrJoined
	}
	return nil
}

// tearDown leaves the rest to Omni, which destroys a resource once nothing holds it.
func tearDown(ctx context.Context, conn *omniconn.Conn, target resource.Pointer) error {
	ctx, cancel := context.WithTimeout(ctx, writeDeadline)
	defer cancel()
	for {
		_, err := conn.State().Teardown(ctx, target)
		if !state.IsNotFoundError(err) {
			return conn.Explain(err)
		}
		// Teardown may read from Omni's cache, which can lack a new resource. Destroy goes to the
		// store, and fails for one that is in use.
		if err = conn.State().Destroy(ctx, target); err == nil || state.IsNotFoundError(err) {
			return nil
		}
		if !sleep.For(ctx, retryInterval/10) {
			return conn.Explain(err)
		}
	}
}
