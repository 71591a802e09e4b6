package fleet

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/siderolabs/omni/client/pkg/omni/resources/siderolink"
)

// sweepLayers removes the patches and extension lists whose set was never made, or left them behind.
func (u *upkeep) sweepLayers(ctx context.Context) error {
	var errs []error
	machines := u.fromSets()
	sweep := func(h header, r resource.Resource) {
		name := h.labels[omni.LabelMachineSet]
		if !u.owns(h) || h.tearingDown || machines[name] != nil || !u.lasted(resource.String(r), u.fleet.waits.Leftover) {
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
		_, inCluster := m.members.Get(link.id)
		if !hasSet && !hasRequest && !inCluster && u.lasted("link "+link.id, u.fleet.waits.Leftover) {
			errs = append(errs, u.discard(ctx, siderolink.NewLink(link.id, nil), "its VM and its set are gone"))
		}
	}
	return errors.Join(errs...)
}

// sweepClasses removes the generated classes that no set uses.
func (u *upkeep) sweepClasses(ctx context.Context) error {
	u.mu.Lock()
	maps.DeleteFunc(u.wanted, func(_ string, at time.Time) bool { return time.Since(at) > u.fleet.waits.Leftover })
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
		if ours && !used[class.Name] && u.lasted("class "+class.Name, u.fleet.waits.Leftover) {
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
