package ledger

import (
	"cmp"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
)

// requestCount counts the requests of one set.
type requestCount struct{ staying, all int }

// orders works out what Omni wants of each host: its requests, and the units of sets that no request fills yet.
func (o *omniState) orders(c *catalog) map[string][]platform.Order {
	orders := map[string][]platform.Order{}
	requests := map[string]requestCount{}
	for _, request := range o.view.Requests {
		count := requests[request.Set]
		count.all++
		if !request.TearingDown {
			count.staying++
		}
		requests[request.Set] = count
		if host := c.hostOf[request.ProviderID]; host != nil {
			orders[host.Name] = append(orders[host.Name], o.orderOf(request, c))
		}
	}

	addUnfilled := func(set model.Set, requestSet model.RequestSet) {
		// A request that is leaving gets a successor, unless its whole set is.
		filled := requests[set.ID].staying
		if set.TearingDown {
			filled = requests[set.ID].all
		}
		unfilled := max(set.Count, requestSet.Count) - filled
		if unfilled <= 0 {
			return
		}
		for _, p := range o.placeSet(set, requestSet, c) {
			orders[p.host] = append(orders[p.host], platform.Order{Machine: c.rowOnHost(set, p, unfilled)})
		}
	}
	requestSetOf := make(map[string]model.RequestSet, len(o.view.RequestSets))
	for _, requestSet := range o.view.RequestSets {
		if o.shows(requestSet.ID) {
			requestSetOf[requestSet.ID] = requestSet
		} else {
			addUnfilled(model.Set{ID: requestSet.ID, TearingDown: requestSet.TearingDown, Created: requestSet.Created}, requestSet)
		}
	}
	for _, set := range o.view.Sets {
		addUnfilled(set, requestSetOf[set.ID])
	}
	return orders
}

func (o *omniState) orderOf(request model.MachineRequest, c *catalog) platform.Order {
	var set model.Set
	if o.shows(request.Set) {
		set = *o.sets[request.Set]
	}
	shape := request.Shape
	if couldNotBeRead := shape.Memory == 0; couldNotBeRead {
		shape = c.classes[set.Class].OrderedShape()
	}
	row := c.rowOnHost(set, c.place(request.ProviderID, shape), 1)
	row.Name, row.Set, row.Request = request.ID, request.Set, request.ID
	row.Since = cmp.Or(request.Created, set.Created)
	row.Error = request.Error
	switch {
	case request.TearingDown || set.TearingDown:
		row.State = model.MachineRemoving
	case request.Failed:
		row.State = model.MachineFailed
	default:
		row.State = model.MachineProvisioning
	}
	return platform.Order{Machine: row, UUID: request.UUID}
}

// placeSet says where, and how large, a set's next machine may be built. Omni copies the class
// to the request set and that to the request, so after an edit either version may be the one.
func (o *omniState) placeSet(set model.Set, requestSet model.RequestSet, c *catalog) []placement {
	class := c.classes[set.Class]
	return largestOnEachHost(
		c.place(class.ProviderID, class.OrderedShape()),
		c.place(requestSet.ProviderID, requestSet.Shape),
		o.promised[set.ID],
	)
}

// rowOnHost is rowOfSet, in which a pinned copy of a class goes by that class's name.
func (c *catalog) rowOnHost(set model.Set, p placement, count int) model.Machine {
	set.Class = cmp.Or(c.classes[set.Class].PinOf, set.Class)
	return rowOfSet(set, p, count)
}

// rowOfSet describes count machines that a set wants.
func rowOfSet(set model.Set, p placement, count int) model.Machine {
	row := model.Machine{
		Name: set.ID, Host: p.host, Line: model.LinePending, State: model.MachineWanted, Count: count, Shape: p.shape,
		Cluster: set.Cluster, ControlPlane: set.ControlPlane, Class: set.Class, Set: set.ID, Since: set.Created,
		Removable: set.Removable, Stays: set.Stays, Outdated: set.Outdated, Handover: set.Handover,
	}
	if set.TearingDown {
		row.State = model.MachineRemoving
	}
	return row
}
