package fleet

import (
	"context"
	"errors"
	"fmt"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"go.opentelemetry.io/otel"

	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

// ErrJoined is the refusal of Cancel to remove a machine that has a Node.
var ErrJoined = errors.New("it has joined the cluster")

// Remove starts the teardown of one machine, without a drain. It needs no oracle,
// and succeeds for a machine that is already going or gone. why is for the log.
func (c *Cluster) Remove(ctx context.Context, name, why string) error {
	ctx, span := otel.Tracer(scope).Start(ctx, "fleet.Remove")
	defer span.End()
	if err := c.Current(); err != nil {
		return err
	}
	machine, ok := c.Machine(name)
	if !ok || machine.Removing {
		return nil
	}
	conn, err := c.writer()
	switch {
	case err != nil:
		return err
	case machine.Pinned != "":
		return fmt.Errorf("machine %s stays, because %s", name, machine.Pinned)
	case c.fleet.opts.Observe:
		c.log.InfoContext(ctx, "would remove a machine", "machine", name, "why", why)
		return ErrObserving
	}
	// Its patches go at once, and only its labels then show that it is ours.
	if machine.unlabelled {
		if err := c.relabel(ctx, machine); err != nil {
			return fmt.Errorf("remove machine %s: %w", name, err)
		}
	}
	if err := tearDown(ctx, conn, omni.NewMachineSet(name).Metadata()); err != nil {
		return fmt.Errorf("remove machine %s: %w", name, err)
	}
	c.mu.Lock()
	c.removed[name] = true
	c.mu.Unlock()
	c.count(ctx, c.fleet.counters.removed, machine.Group, 1)
	c.log.InfoContext(ctx, "removing a machine", "group", machine.Group, "machine", name, "node", machine.NodeName, "why", why)
	return nil
}

// Cancel is Remove for a machine that is believed to have no Node. It fails with ErrJoined if it may have one.
func (c *Cluster) Cancel(ctx context.Context, name, why string) error {
	if machine, ok := c.Machine(name); ok && !machine.Removing {
		if err := c.checkNodeless(ctx, machine); err != nil {
			return fmt.Errorf("machine %s stays, because %w", name, err)
		}
	}
	return c.Remove(ctx, name, why)
}

func (c *Cluster) checkNodeless(ctx context.Context, machine Machine) error {
	// Talos calls a machine ready only while it sees its own Node Ready, whatever another Kubernetes shows.
	if machine.ready {
		return ErrJoined
	}
	if c.kube == nil {
		if machine.Joined && !c.keepsMissing(machine.Name) {
			return ErrJoined
		}
		return nil
	}
	nodes, err := c.listNodes(ctx)
	if err != nil {
		return err
	}
	if err := c.checkNodes(nodes); err != nil {
		return err
	}
	if c.noteJoins(nodes); c.hasNode(machine, nodes) {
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
