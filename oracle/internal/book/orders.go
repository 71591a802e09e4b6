package book

import (
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
)

// droppedOrder is an order that is gone from Omni. The node's view may be older than
// the VM that was built for it, so it stays charged until a read that began after it was dropped.
type droppedOrder struct {
	platform.Order
	at time.Time
}

// AwaitsRead says that a new read would free the room of orders that Omni has dropped.
func (b *Book) AwaitsRead() bool { return len(b.dropped) > 0 }

// WithOrders replaces what Omni wants here. The orders that have gone stay charged until the next read,
// and so do those in alsoDropped, which may have come and gone without being seen.
func (b *Book) WithOrders(orders, alsoDropped []platform.Order, now time.Time) *Book {
	next := *b
	next.orders, next.dropped = orders, slices.Clip(b.dropped)
	for _, order := range slices.Concat(alsoDropped, ordersGone(b.orders, orders)) {
		order.State = model.MachineDropped
		next.dropped = append(next.dropped, droppedOrder{order, now})
	}
	return next.recounted()
}

// ordersGone returns what was ordered before, and is not now.
// An unfilled unit of a set has not gone if a new request of that set has taken its place.
func ordersGone(before, now []platform.Order) (gone []platform.Order) {
	requests := map[string]bool{}
	// successors counts, for each set, the machines that can stand for a unit which was unfilled.
	successors := map[string]int{}
	for _, order := range now {
		requests[order.Request] = true
		successors[order.Set] += order.Count
	}
	for _, old := range before {
		switch {
		case old.Request == "":
		case requests[old.Request]:
			successors[old.Set]--
		default:
			gone = append(gone, old)
		}
	}
	for _, old := range before {
		if old.Request == "" && old.Count > successors[old.Set] {
			old.Count -= successors[old.Set]
			gone = append(gone, old)
		}
	}
	return gone
}
