package ledger

import "cmp"

// filling counts the requests of one set.
type filling struct{ running, all int }

// orders works out what Omni wants of each host.
func (l *Ledger) orders() map[*host][]order {
	orders := map[*host][]order{}
	filled := map[string]filling{}
	for _, request := range l.omni.view.Requests {
		f := filled[request.Set]
		f.all++
		if !request.TearingDown {
			f.running++
			delete(l.omni.promised, request.Set)
		}
		filled[request.Set] = f
		if h := l.byProvider[request.ProviderID]; h != nil {
			orders[h] = append(orders[h], l.requestOrder(h, request))
		}
	}

	derived := make(map[string]RequestSet, len(l.omni.view.RequestSets))
	addUnfilled := func(set Set, requestSet RequestSet) {
		count := max(set.Count, requestSet.Count) - filled[set.ID].running
		if set.TearingDown {
			count = max(set.Count, requestSet.Count) - filled[set.ID].all
		}
		if count <= 0 {
			return
		}
		for _, p := range l.setPlacements(set, requestSet) {
			orders[p.host] = append(orders[p.host], order{Machine: set.row(p, count)})
		}
	}
	for _, requestSet := range l.omni.view.RequestSets {
		if l.omni.shows(requestSet.ID) {
			derived[requestSet.ID] = requestSet
		} else {
			addUnfilled(Set{ID: requestSet.ID, TearingDown: requestSet.TearingDown, Created: requestSet.Created}, requestSet)
		}
	}
	for _, set := range l.omni.view.Sets {
		addUnfilled(set, derived[set.ID])
	}
	return orders
}

func (l *Ledger) requestOrder(h *host, request MachineRequest) order {
	set := l.omni.sets[request.Set]
	shape := request.Shape
	if shape.Memory == 0 {
		shape = l.classes[set.Class].orderedShape()
	}
	row := set.row(placement{h, h.resolve(shape)}, 1)
	row.Name, row.Set, row.Request = request.ID, request.Set, request.ID
	row.Since, row.Error = cmp.Or(request.Created, set.Created), request.Error
	switch {
	case request.TearingDown || set.TearingDown:
		row.State = MachineRemoving
	case request.Failed:
		row.State = MachineFailed
	default:
		row.State = MachineProvisioning
	}
	return order{Machine: row, uuid: request.UUID}
}

// setPlacements says where, and how large, a set's next machine may be built.
// Omni copies the class to the request set and that to the request, so after
// an edit either version may be the one.
func (l *Ledger) setPlacements(set Set, requestSet RequestSet) []placement {
	class := l.classes[set.Class]
	return widest(
		l.place(class.ProviderID, class.orderedShape()),
		l.place(requestSet.ProviderID, requestSet.Shape),
		l.omni.promised[set.ID],
	)
}

// place returns the zero placement for a provider that is not ours.
func (l *Ledger) place(providerID string, shape Shape) placement {
	if h := l.byProvider[providerID]; h != nil {
		return placement{h, h.resolve(shape)}
	}
	return placement{}
}

// widest keeps, for each host, a shape with room for any of its candidates.
func widest(candidates ...placement) []placement {
	var kept []placement
next:
	for _, candidate := range candidates {
		if candidate.host == nil || candidate.shape.Memory == 0 {
			continue
		}
		for i := range kept {
			if kept[i].host == candidate.host {
				kept[i].shape = kept[i].shape.larger(candidate.shape)
				continue next
			}
		}
		kept = append(kept, candidate)
	}
	return kept
}

// row describes count machines that the set wants.
func (s Set) row(p placement, count int) Machine {
	row := Machine{
		Name: s.ID, Line: LinePending, State: MachineWanted, Count: count, Shape: p.shape,
		Cluster: s.Cluster, ControlPlane: s.ControlPlane, Class: s.Class, Set: s.ID, Since: s.Created, Removable: s.Removable,
	}
	if p.host != nil {
		row.Host = p.host.cfg.Name
	}
	if s.TearingDown {
		row.State = MachineRemoving
	}
	return row
}
