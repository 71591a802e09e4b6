package omnisim

import (
	"context"
	"errors"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/state"
)

// Omni's names for the owners and finalizers that clients can see.
const (
	setController           = "MachineSetController"
	setStatusController     = "MachineSetStatusController"
	nodeController          = "MachineSetNodeController"
	sizeController          = "MachineProvisionController"
	requestController       = "MachineRequestSetStatusController"
	cleanupController       = "MachineRequestStatusCleanupController"
	requestStatusController = "ClusterMachineRequestStatusController"
	clusterController       = "ClusterController"
	configVersionController = "ClusterConfigVersionController"
	machineController       = "MachineController"
	machineStatusController = "MachineStatusController"
	memberStatusController  = "ClusterMachineStatusController"
	identityController      = "ClusterMachineIdentityController"
	providerController      = "InfraProviderCombinedStatusController"
)

// coalesce is the least time between two passes of a loop, so that a burst of changes costs one.
const coalesce = 2 * time.Millisecond

func (o *Omni) startLoops() {
	immediate := func(Delays) time.Duration { return 0 }
	o.loop((*pass).sizeRequestSets, func(d Delays) time.Duration { return d.SizeLoop })
	o.loop((*pass).fillRequestSets, func(d Delays) time.Duration { return d.RequestLoop })
	o.loop((*pass).fillSets, func(d Delays) time.Duration { return d.NodeLoop })
	o.loop((*pass).reportStatuses, func(d Delays) time.Duration { return d.StatusLoop })
	o.loop((*pass).destroyTornDown, func(d Delays) time.Duration { return d.DestroyLoop })
	o.loop((*pass).cascadeTeardowns, immediate)
	o.loop((*pass).trackMachines, immediate)
	o.loop((*pass).joinAndReset, immediate)
}

// loop runs reconcile after each change to anything, on a goroutine of its own.
func (o *Omni) loop(reconcile func(*pass), delay func(Delays) time.Duration) {
	o.tasks.Go(func() {
		for o.wait(o.ctx, time.Now(), func() time.Duration { return max(delay(o.Delays()), coalesce) }) {
			changed := o.journal.changed.next()
			p := &pass{Omni: o}
			reconcile(p)
			var due <-chan time.Time
			if !p.revisit.IsZero() {
				due = time.After(time.Until(p.revisit))
			}
			select {
			case <-changed:
			case <-due:
			case <-o.ctx.Done():
			}
		}
	})
}

// pass is one run of one loop. A write that loses a race is not retried: the change
// that beat it starts another pass.
type pass struct {
	*Omni
	revisit time.Time
}

// elapsed tells whether delay has passed since start, and if not, books a pass for then.
func (p *pass) elapsed(start time.Time, delay time.Duration) bool {
	due := start.Add(delay)
	if !time.Now().Before(due) {
		return true
	}
	if p.revisit.IsZero() || due.Before(p.revisit) {
		p.revisit = due
	}
	return false
}

func (p *pass) succeeded(err error) bool {
	if err != nil && !state.IsNotFoundError(err) && !state.IsConflictError(err) && !errors.Is(err, context.Canceled) {
		p.log.Error("a loop of the simulated Omni failed", "error", err)
	}
	return err == nil
}

func (p *pass) create(r resource.Resource, owner string) bool {
	return p.succeeded(p.store.Create(p.ctx, r, state.WithCreateOwner(owner)))
}

// put creates the resource, or gives the stored one its labels and spec.
func (p *pass) put(r resource.Resource, owner string) {
	stored := p.journal.get(r.Metadata())
	if stored == nil {
		p.create(r, owner)
		return
	}
	labels := *r.Metadata().Labels()
	*r.Metadata() = *stored.Metadata()
	*r.Metadata().Labels() = labels
	if !tearingDown(stored) && !resource.Equal(stored, r) {
		p.succeeded(p.store.Update(p.ctx, r, state.WithUpdateOwner(stored.Metadata().Owner())))
	}
}

// hold puts a finalizer on a running resource and tells whether it is there.
func (p *pass) hold(r resource.Resource, finalizer string) bool {
	if r.Metadata().Finalizers().Has(finalizer) {
		return true
	}
	if tearingDown(r) {
		return false
	}
	held := r.DeepCopy()
	held.Metadata().Finalizers().Add(finalizer)
	return p.succeeded(p.store.Update(p.ctx, held, state.WithUpdateOwner(r.Metadata().Owner())))
}

func (p *pass) release(r resource.Resource, finalizer string) {
	if r.Metadata().Finalizers().Has(finalizer) {
		p.succeeded(p.store.RemoveFinalizer(p.ctx, r.Metadata(), finalizer))
	}
}

// teardown starts the removal of a resource, if it exists, and tells whether it is gone.
func (p *pass) teardown(ptr resource.Pointer) (gone bool) {
	stored := p.journal.get(ptr)
	if stored != nil && !tearingDown(stored) {
		_, err := p.store.Teardown(p.ctx, ptr, state.WithTeardownOwner(stored.Metadata().Owner()))
		p.succeeded(err)
	}
	return stored == nil
}

// remove tears a resource down, destroys it if no finalizer holds it, and tells whether it is gone.
func (p *pass) remove(ptr resource.Pointer) (gone bool) {
	p.teardown(ptr)
	stored := p.journal.get(ptr)
	if stored == nil {
		return true
	}
	return stored.Metadata().Finalizers().Empty() &&
		p.succeeded(p.store.Destroy(p.ctx, ptr, state.WithDestroyOwner(stored.Metadata().Owner())))
}

// each applies teardown or remove to every resource and tells whether all are gone.
func each[T resource.Resource](resources []T, action func(resource.Pointer) bool) (gone bool) {
	gone = true
	for _, r := range resources {
		gone = action(r.Metadata()) && gone
	}
	return gone
}

func copyLabels(to, from resource.Resource, keys ...string) {
	for _, key := range keys {
		if value, ok := from.Metadata().Labels().Get(key); ok {
			to.Metadata().Labels().Set(key, value)
		}
	}
}

func olderFirst(a, b resource.Resource) int {
	return a.Metadata().Created().Compare(b.Metadata().Created())
}
