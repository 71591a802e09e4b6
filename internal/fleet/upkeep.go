package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/siderolabs/omni/client/pkg/omni/resources/siderolink"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headroom-oracle/headroom/internal/omniconn"
)

const upkeepInterval = time.Second

// upkeep is the clean-up of one cluster. Its timers live in memory: a restart only makes it wait longer.
type upkeep struct {
	*Cluster
	conn *omniconn.Conn
	// since is when each condition was first seen; still holds those seen in this round.
	since, still map[string]time.Time
	// logged keeps a lasting failure from filling the log.
	logged string
}

func (c *Cluster) keepUp(ctx context.Context) {
	u := upkeep{Cluster: c}
	for sleep(ctx, upkeepInterval) {
		c.catchUp()
		u.since, u.still = u.still, map[string]time.Time{}
		var err error
		if u.conn, err = c.writer(); err == nil {
			err = errors.Join(u.markJoined(ctx), u.giveUpOnStuck(ctx), u.unlinkDisconnected(ctx), u.sweepLayers(ctx), u.sweepLinks(ctx), u.sweepClasses(ctx))
		} else if _, fleetErr := c.fleet.writer(); fleetErr != nil {
			continue
		}
		switch {
		case err == nil:
			u.logged = ""
		case err.Error() != u.logged && ctx.Err() == nil:
			u.logged = err.Error()
			c.log.Warn("the cluster cannot be looked after; trying again", "error", err)
		}
	}
}

// lasted says whether a condition has been seen in every round for d. It then starts again.
func (u *upkeep) lasted(condition string, d time.Duration) bool {
	since, ok := u.since[condition]
	if ok && time.Since(since) >= d {
		return true
	}
	if !ok {
		since = time.Now()
	}
	u.still[condition] = since
	return false
}

// markJoined records a join in Omni, so that after a restart a rebooting node is not taken for a stuck one.
func (u *upkeep) markJoined(ctx context.Context) error {
	var errs []error
	for _, machine := range u.Machines() {
		if !machine.Joined || machine.Removing || has(machine.Annotations, annotationJoined) || u.fleet.opts.Observe {
			continue
		}
		bounded, cancel := context.WithTimeout(ctx, writeDeadline)
		_, err := safe.StateUpdateWithConflicts(bounded, u.conn.State(), omni.NewMachineSet(machine.Name).Metadata(), func(r *omni.MachineSet) error {
			r.Metadata().Annotations().Set(annotationJoined, "")
			return nil
		})
		cancel()
		if !state.IsNotFoundError(err) {
			errs = append(errs, u.conn.Explain(err))
		}
	}
	return errors.Join(errs...)
}

// giveUpOnStuck is needed because Omni retries for ever, and meanwhile holds the cluster's upgrades.
func (u *upkeep) giveUpOnStuck(ctx context.Context) error {
	var errs []error
	for _, machine := range u.Machines() {
		// Only Kubernetes can tell that a machine with a node name never registered.
		sure := machine.NodeName == "" || u.kube != nil
		if machine.Overdue && !machine.Removing && sure && u.lasted("stuck "+machine.Name, u.fleet.Leftover()) {
			err := u.Cancel(ctx, machine.Name, fmt.Sprintf("it did not join within %s", time.Duration(u.fleet.opts.Timeouts.Join)))
			if !errors.Is(err, ErrJoined) && !errors.Is(err, ErrObserving) {
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}

// lookForNodes notes the machines that Kubernetes has a Node for.
func (c *Cluster) lookForNodes(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, writeDeadline)
	defer cancel()
	nodes, err := c.kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("list nodes: %w", err)
	}
	for _, node := range nodes.Items {
		c.MachineOfNode(node.Name, node.Spec.ProviderID)
	}
	return nil
}

// unlinkDisconnected ends the wait for a reset that cannot happen.
func (u *upkeep) unlinkDisconnected(ctx context.Context) error {
	var errs []error
	m := u.fleet.mirror
	for _, node := range m.setNodes.List() {
		s, _ := m.sets.Get(node.labels[omni.LabelMachineSet])
		link, linked := m.links.Get(node.id)
		if u.owns(s.header) && s.tearingDown && linked && !link.connected && !link.tearingDown &&
			u.lasted("disconnected "+node.id, time.Duration(u.fleet.opts.Timeouts.Disconnect)) {
			errs = append(errs, u.discard(ctx, siderolink.NewLink(node.id, nil), "its machine is being removed and does not answer"))
		}
	}
	return errors.Join(errs...)
}

// sweepLayers removes the patches and extension lists whose set was never made, or left them behind.
func (u *upkeep) sweepLayers(ctx context.Context) error {
	var errs []error
	machines := u.fromSets()
	sweep := func(h header, r resource.Resource) {
		name := h.labels[omni.LabelMachineSet]
		if !u.owns(h) || h.tearingDown || machines[name] != nil || !u.lasted(resource.String(r), u.fleet.Leftover()) {
			return
		}
		// Taking a live machine's patch would reconfigure it, so a lagging watch is not enough.
		bounded, cancel := context.WithTimeout(ctx, writeDeadline)
		defer cancel()
		if _, err := u.conn.State().Get(bounded, omni.NewMachineSet(name).Metadata()); state.IsNotFoundError(err) {
			errs = append(errs, u.discard(ctx, r, "its set does not exist"))
		}
	}
	for _, p := range u.fleet.mirror.patches.List() {
		sweep(p.header, omni.NewConfigPatch(p.id))
	}
	for _, list := range u.fleet.mirror.extensions.List() {
		sweep(list.header, omni.NewExtensionsConfiguration(list.id))
	}
	return errors.Join(errs...)
}

// sweepLinks removes the Link of a VM that joined while its set was being torn down.
// A Link cannot carry our labels, so it is known by the name of its request.
func (u *upkeep) sweepLinks(ctx context.Context) error {
	var errs []error
	m := u.fleet.mirror
	for _, link := range m.links.List() {
		request := link.labels[omni.LabelMachineRequest]
		match := ourRequest.FindStringSubmatch(request)
		if match == nil || link.connected || link.tearingDown || !u.couldHaveNamed(match[1]) {
			continue
		}
		_, hasSet := m.sets.Get(match[1])
		_, hasRequest := m.requests.Get(request)
		_, inCluster := m.setNodes.Get(link.id)
		if !hasSet && !hasRequest && !inCluster && u.lasted("link "+link.id, u.fleet.Leftover()) {
			errs = append(errs, u.discard(ctx, siderolink.NewLink(link.id, nil), "its VM and its set are gone"))
		}
	}
	return errors.Join(errs...)
}

// sweepClasses removes the generated classes that no set uses.
func (u *upkeep) sweepClasses(ctx context.Context) error {
	u.mu.Lock()
	maps.DeleteFunc(u.wanted, func(_ string, at time.Time) bool { return time.Since(at) > u.fleet.Leftover() })
	used := map[string]bool{}
	for name := range u.wanted {
		used[name] = true
	}
	u.mu.Unlock()
	for _, s := range u.fleet.mirror.sets.List() {
		used[s.class] = true
	}
	var errs []error
	for _, class := range u.fleet.mirror.classes.List() {
		ours := class.Labels[labelOwner] == u.fleet.opts.Owner && class.Labels[labelCluster] == u.name
		if ours && !used[class.Name] && u.lasted("class "+class.Name, u.fleet.Leftover()) {
			errs = append(errs, u.discard(ctx, omni.NewMachineClass(class.Name), "no set uses it"))
		}
	}
	return errors.Join(errs...)
}

func (u *upkeep) discard(ctx context.Context, r resource.Resource, why string) error {
	if u.fleet.opts.Observe {
		u.log.InfoContext(ctx, "would clean up", "resource", resource.String(r), "why", why)
		return nil
	}
	u.log.InfoContext(ctx, "cleaning up", "resource", resource.String(r), "why", why)
	return tearDown(ctx, u.conn, r.Metadata())
}
