package fleet

import (
	"context"
	"errors"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/siderolabs/omni/client/pkg/omni/resources/siderolink"

	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/providerdata"
	"github.com/headroom-oracle/headroom/internal/rounds"
)

// sweeper removes what our machines leave behind in Omni.
type sweeper struct {
	cluster *Cluster
	timers  *rounds.Timers
	waits   Waits
	conn    *omniconn.Conn
}

// layers removes the patches and extension lists whose set was never made, or left them behind.
func (s sweeper) layers(ctx context.Context) error {
	var errs []error
	sets := s.cluster.Machines.sets()
	sets[s.cluster.Memo.id()] = true
	sweep := func(h header, r resource.Resource) {
		set := h.labels[omni.LabelMachineSet]
		abandoned := s.cluster.ownership.isLabelledOurs(h) && !h.tearingDown && !sets[set]
		if abandoned && s.timers.Lasted(resource.String(r), s.waits.Leftover) && s.isSurelyGone(ctx, set) {
			errs = append(errs, s.discard(ctx, r, "its set does not exist"))
		}
	}
	for _, p := range s.cluster.fleet.mirror.patches.List() {
		sweep(p.header, omni.NewConfigPatch(p.id))
	}
	for _, list := range s.cluster.fleet.mirror.extensions.List() {
		sweep(list.header, omni.NewExtensionsConfiguration(list.id))
	}
	return errors.Join(errs...)
}

// isSurelyGone asks Omni itself. Taking a live machine's patch would reconfigure it, so a lagging watch is not enough.
func (s sweeper) isSurelyGone(ctx context.Context, set string) bool {
	ctx, cancel := context.WithTimeout(ctx, writeDeadline)
	defer cancel()
	_, err := s.conn.State().Get(ctx, omni.NewMachineSet(set).Metadata())
	return state.IsNotFoundError(err)
}

// unresetLinks ends the wait for a reset that does not happen: Omni resets no machine that is
// disconnected, or that is stuck before it has booted. Without its Link, the VM is simply deleted.
// A ready-made machine is waited for, since without its Link it would be gone from Omni for good.
func (s sweeper) unresetLinks(ctx context.Context) error {
	var errs []error
	mirror, ours := s.cluster.fleet.mirror, s.cluster.Machines.sets()
	for _, link := range mirror.links.List() {
		// The MachineSetNode is gone by now, so only the Link itself names the set.
		name := link.labels[omni.LabelMachineRequestSet]
		set, _ := mirror.sets.Get(name)
		member, _ := mirror.members.Get(link.id)
		awaitsReset := ours[name] && set.tearingDown && member.set == name && !link.tearingDown
		if awaitsReset && s.timers.Lasted("unreset "+link.id, s.waits.Disconnect) {
			errs = append(errs, s.discard(ctx, siderolink.NewLink(link.id, nil), "its machine is being removed, and Omni has not reset it"))
		}
	}
	return errors.Join(errs...)
}

// strayLinks removes the Link of a VM that joined while its set was being torn down.
// A Link cannot carry our labels, so it is known by the name of its request.
func (s sweeper) strayLinks(ctx context.Context) error {
	var errs []error
	mirror := s.cluster.fleet.mirror
	for _, link := range mirror.links.List() {
		request := link.labels[omni.LabelMachineRequest]
		match := ourRequest.FindStringSubmatch(request)
		if match == nil || link.connected || link.tearingDown {
			continue
		}
		set := match[1]
		_, hasSet := mirror.sets.Get(set)
		_, hasRequest := mirror.requests.Get(request)
		_, inCluster := mirror.members.Get(link.id)
		stray := !hasSet && !hasRequest && !inCluster && s.cluster.ownership.couldHaveNamed(set)
		if stray && s.timers.Lasted("link "+link.id, s.waits.Leftover) {
			errs = append(errs, s.discard(ctx, siderolink.NewLink(link.id, nil), "its VM and its set are gone"))
		}
	}
	return errors.Join(errs...)
}

// classes removes the generated classes that no set uses.
func (s sweeper) classes(ctx context.Context) error {
	c := s.cluster
	used := s.latelyWantedClasses()
	for _, set := range c.fleet.mirror.sets.List() {
		used[set.class], used[providerdata.UnpinnedName(set.class)] = true, true
	}
	var errs []error
	for _, class := range c.fleet.Classes() {
		ours := class.Labels[labelOwner] == c.ownership.owner && class.Labels[labelCluster] == c.name
		if ours && !used[class.Name] && s.timers.Lasted("class "+class.Name, s.waits.Leftover) {
			errs = append(errs, s.discard(ctx, omni.NewMachineClass(class.Name), "no set uses it"))
		}
	}
	return errors.Join(errs...)
}

// latelyWantedClasses returns the generated classes whose set may be about to be written, and forgets the others.
func (s sweeper) latelyWantedClasses() map[string]bool {
	s.cluster.mu.Lock()
	defer s.cluster.mu.Unlock()
	wanted := map[string]bool{}
	for name, at := range s.cluster.wanted {
		if time.Since(at) > s.waits.Leftover {
			delete(s.cluster.wanted, name)
		} else {
			wanted[name] = true
		}
	}
	return wanted
}

func (s sweeper) discard(ctx context.Context, r resource.Resource, why string) error {
	if s.cluster.fleet.Observing() {
		s.cluster.log.InfoContext(ctx, "would clean up", "resource", resource.String(r), "why", why)
		return nil
	}
	s.cluster.log.InfoContext(ctx, "cleaning up", "resource", resource.String(r), "why", why)
	return tearDown(ctx, s.conn, r.Metadata())
}
