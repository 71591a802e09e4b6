package oraclefeed

import (
	"cmp"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/api/headroomv1"
)

// Debt says when and for whom one machine must go.
type Debt struct {
	// Remaining is the time from now until it is due. It is not positive once it is due, or if the oracle names no time.
	Remaining time.Duration
	// Purpose is in words that can follow "for".
	Purpose string
}

// earliestDebts returns the debt that counts for each machine, by its set.
func earliestDebts(share *headroomv1.Share) map[string]*headroomv1.Debt {
	earliest := map[string]*headroomv1.Debt{}
	for _, debt := range share.GetDebts() {
		for _, machine := range debt.GetMachines() {
			other, named := earliest[machine.GetSet()]
			if !named || debt.GetRemaining().AsDuration() < other.GetRemaining().AsDuration() {
				earliest[machine.GetSet()] = debt
			}
		}
	}
	return earliest
}

// Debt says whether the cluster must give back the machine of a set. Without reclaim, it owes none.
// It counts down on this process's monotonic clock, so the oracle's clock may differ.
func (r Report) Debt(set string) (debt Debt, owed bool) {
	told, named := r.debts[set]
	if !named || !r.share.GetReclaim() {
		return Debt{}, false
	}
	return Debt{
		Remaining: told.GetRemaining().AsDuration() - time.Since(r.received),
		Purpose:   cmp.Or(told.GetPurpose(), "another cluster's guarantee"),
	}, true
}

// CanJudge says whether Debt can be believed for a machine. The oracle names no debts
// on a host whose view is stale or whose provider is offline, so its silence means nothing there.
// A ready-made machine is on no host, and depends only on the oracle's view of Omni.
func (r Report) CanJudge(set, class string) bool {
	if r.Away != nil || r.capacity.GetOmni().GetStale() {
		return false
	}
	fit := r.classes[class]
	debt, named := r.debts[set]
	switch {
	case named && debt.GetHost() == "", !named && fit.GetReadyMade():
		return true
	case fit.GetLimitedBy() == "stale":
		return false
	}
	// If neither a debt nor the class says where the machine is, it may be on any host.
	host := cmp.Or(debt.GetHost(), fit.GetHost())
	mayBeOn := func(name string) bool { return name != "" && (name == host || host == "") }

	stale := slices.ContainsFunc(r.capacity.GetHosts(), func(h *headroomv1.Host) bool {
		return mayBeOn(h.GetName()) && h.GetFreshness().GetStale()
	})
	offline := slices.ContainsFunc(r.capacity.GetClasses(), func(other *headroomv1.Fit) bool {
		_, limitedByProvider := other.GetFitsBy()["provider"]
		return mayBeOn(other.GetHost()) && limitedByProvider
	})
	return !stale && !offline
}
