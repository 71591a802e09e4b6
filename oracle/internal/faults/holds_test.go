package faults

import (
	"fmt"
	"maps"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// hold is room that a person has been promised.
type hold struct {
	cluster, class string
	each           size
	count          int
	// until is by the oracle's wall clock.
	until time.Time
}

func (h hold) size() size { return h.each.times(h.count) }

func (w *world) expireHolds() {
	now := w.oracle.wall()
	maps.DeleteFunc(w.holds, func(_ string, h hold) bool { return !now.Before(h.until) })
}

func (w *world) takeHold(cluster, class string, ttl time.Duration) {
	o, id := w.oracle, fmt.Sprint("hold-", w.step)
	request := model.Request{Class: class, Cluster: cluster, Count: 1 + w.random.IntN(3), MinCount: 1, TTL: ttl}
	if o.asleep() {
		return
	}
	r, err := o.reserve(id, request)
	if err != nil {
		return
	}
	w.count("holds", cluster, r.Count, class, ttl)
	w.holds[id] = hold{cluster: cluster, class: class, each: sizeOfShape(r.Shape), count: r.Count, until: o.wall().Add(ttl)}
	w.checkGuaranteesKept(cluster, time.Now(), w.holds[id].until)
}

func (w *world) renewHold(ttl time.Duration) {
	o := w.oracle
	id, ok := pick(w, sortedKeys(w.holds))
	if !ok || o.asleep() {
		return
	}
	if err := o.renew(id, ttl); err != nil {
		w.count("refused renewals")
		return
	}
	w.count("renewals")
	h := w.holds[id]
	wouldHaveEnded := h.until
	h.until = o.wall().Add(ttl)
	w.holds[id] = h
	w.checkGuaranteesKept(h.cluster, wouldHaveEnded, h.until)
}

func (w *world) releaseHold() {
	if id, ok := pick(w, sortedKeys(w.holds)); ok && !w.oracle.asleep() {
		delete(w.holds, id)
		w.oracle.release(id)
	}
}
