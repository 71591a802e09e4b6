package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
)

// omniState is what the ledger knows of Omni.
type omniState struct {
	view   model.OmniView
	isRead bool
	// failure says why Omni could not be read since, if it could not.
	failure string
	// sets are the view's, by their IDs. clusters are those that have a set.
	sets     map[string]*model.Set
	clusters map[string]bool
	// trustedFrom is the earliest bootstrap that must show every write made on
	// the grants of a store that was lost, or during a suspend. awaited says which it was.
	trustedFrom time.Time
	awaited     string
	// rejoined is when the view became whole after a start or a gap. A machine
	// may have come and gone unseen before then, so older reads of hosts are void.
	rejoined time.Time
	// promised keeps what was reserved for a set until the set has a request,
	// because the watch of classes can lag behind the watch of sets.
	promised map[string]placement
	// awaySince has, for each ready-made machine that is neither available nor in a set, when it was first seen so.
	awaySince map[string]time.Time
	// unlimited are the classes of which some set takes every machine.
	unlimited []string
}

func (o *omniState) isTrusted() bool { return o.isRead && !o.view.Bootstrapped.Before(o.trustedFrom) }

func (o *omniState) shows(set string) bool { return o.sets[set] != nil }

func (o *omniState) take(view model.OmniView, now time.Time) {
	followsGap := view.AfterGap && !view.Bootstrapped.Equal(o.view.Bootstrapped)
	if followsGap || !o.isTrusted() {
		o.rejoined = now
	}
	o.view, o.isRead, o.failure = view, true, ""
	o.sets, o.clusters = make(map[string]*model.Set, len(view.Sets)), map[string]bool{}
	o.unlimited = nil
	for i, set := range view.Sets {
		if set.Unlimited && !set.TearingDown {
			o.unlimited = append(o.unlimited, set.Class)
		}
		o.sets[set.ID] = &view.Sets[i]
		o.clusters[set.Cluster] = true
	}
	awaySince := map[string]time.Time{}
	for _, machine := range view.ReadyMade {
		if !machine.Available && !o.shows(machine.Set) {
			awaySince[machine.ID] = cmp.Or(o.awaySince[machine.ID], view.AsOf)
		}
	}
	o.awaySince = awaySince
}

// keepPromises adds what was reserved for the sets that have just appeared, and forgets what is no longer needed.
func (o *omniState) keepPromises(appeared map[string]placement) {
	promised := map[string]placement{}
	maps.Copy(promised, o.promised)
	maps.Copy(promised, appeared)
	maps.DeleteFunc(promised, func(set string, _ placement) bool { return !o.shows(set) })
	for _, request := range o.view.Requests {
		if !request.TearingDown {
			delete(promised, request.Set)
		}
	}
	o.promised = promised
}

// ObserveOmni takes a view of Omni, and returns the reservations that it changed.
// A machine moves from held to pending within this one call.
func (l *Ledger) ObserveOmni(view model.OmniView, now time.Time) (changed []model.Reservation) {
	s := l.next()
	if !s.omni.isTrusted() && showsAdapters(view) {
		s.omni.awaitEarlierWrites(l.storeCreated, settleAfterWriters(s.cfg.Settle))
	}
	s.omni.take(view, now)

	appeared, unseenOrders := map[string]placement{}, map[string][]platform.Order{}
	for stored := range s.reservations.byID.Values() {
		if stored.Kind != model.KindMachines {
			continue
		}
		r := *stored
		for _, name := range r.Unseen {
			if s.catalog.hosts[r.Host] != nil && s.omni.shows(name) {
				promised := placement{r.Host, r.Shape}
				promised.shape.Node = cmp.Or(r.NodeOf(name), r.Shape.Node)
				appeared[name] = promised
			}
		}
		r.Unseen = slices.DeleteFunc(slices.Clone(r.Unseen), s.omni.shows)
		switch isHeld := r.State == model.StateHeld; {
		case isHeld && len(r.Unseen) == 0:
			r.State, r.EndedAt = model.StateFulfilled, now
		case !isHeld && len(r.Unseen) > 0 && !view.Bootstrapped.Before(s.settledAt(&r)):
			// No write can create these sets any more. But one may have come and gone between two watches, and left a VM.
			for _, charge := range s.catalog.chargesOf(&r) {
				unseenOrders[charge.Host] = append(unseenOrders[charge.Host], platform.Order{Machine: charge.Machine})
			}
			r.Unseen = nil
		}
		if len(r.Unseen) != len(stored.Unseen) {
			changed = append(changed, r)
		}
	}
	s.record(changed...)
	s.omni.keepPromises(appeared)
	s.rebuild(unseenOrders, now)
	return changed
}

// FailOmni notes why Omni cannot be read, for answers to quote.
func (l *Ledger) FailOmni(reason string) { l.next().omni.failure = reason }

// AwaitsOmni says that Omni is a source and has not been read, so it may yet bring classes and clusters.
func (s *State) AwaitsOmni() bool { return s.cfg.Omni && !s.omni.isRead }

// OmniLacks says that Omni is a source, and has no set of a cluster.
func (s *State) OmniLacks(cluster string) bool { return s.cfg.Omni && !s.omni.clusters[cluster] }

func (o *omniState) reportsOffline(providerID string) bool {
	isOnline, isKnown := o.view.Providers[providerID]
	return isKnown && !isOnline
}
