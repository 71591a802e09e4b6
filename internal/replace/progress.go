package replace

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/internal/oraclefeed"
)

// This file is what the other parts of an adapter need to know of the plan.

// Progress is the replacement that is under way. The zero value is none.
type Progress struct {
	// Old and New are sets, which the autoscaler must leave alone. New is empty until it exists.
	Old, New string
	// Request must be in every report of demand, or the oracle lets go of the room.
	Request oraclefeed.Replacement
	// Expected, if set, is the Node that the kept room is for. Pods that wait for it are no demand.
	Expected *corev1.Node
}

// Involves says whether a machine is the old one or the new one.
func (p Progress) Involves(set string) bool { return set != "" && (set == p.Old || set == p.New) }

// Progress answers from memory. It is right from the moment that Omni has been read, even before the first round.
func (r *Replacer) Progress() Progress {
	p, _ := r.current()
	if !p.isUnderWay() {
		return Progress{}
	}
	progress := Progress{Old: p.Old, New: p.New, Request: p.request()}
	if p.RemoveFirst && p.isSaved() && p.New == "" {
		progress.Expected = p.expected
	}
	return progress
}

// Heard takes the oracle's answer to a Request.
func (r *Replacer) Heard(request oraclefeed.Replacement, verdict oraclefeed.Verdict) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if request == r.plan.request() {
		r.verdict = verdict
	}
}

func (r *Replacer) lastVerdict() oraclefeed.Verdict {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.verdict
}

// LeftForOthers is the room that the autoscaler may use. It has none on a host where an old machine has made way for a new one.
// The oracle keeps that room for the whole cluster, so the autoscaler could spend it on another kind of machine.
func (r *Replacer) LeftForOthers(room oraclefeed.Room) oraclefeed.Room {
	if p, _ := r.current(); p.Host == room.Host && room.Fits > 0 && r.awaitsGrant(p) {
		room.Fits, room.Reason = 0, "the room is kept for the machine that replaces "+p.Old
	}
	return room
}

// awaitsGrant says that the old machine is leaving or gone, and that the new one does not exist yet.
// After a restart, that may be so before any round has moved the plan on.
func (r *Replacer) awaitsGrant(p plan) bool {
	if !p.RemoveFirst || p.Stage != draining {
		return p.RemoveFirst && p.Stage == starting
	}
	old, exists := r.parts.Cluster.Machines.Get(p.Old)
	return !exists || old.Removing
}
