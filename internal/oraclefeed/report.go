package oraclefeed

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/api/headroomv1"
)

// Report is one message of the oracle. It never changes.
type Report struct {
	// Away says why the report is out of date, or is nil.
	Away error

	capacity *headroomv1.Capacity
	classes  map[string]*headroomv1.Fit
	share    *headroomv1.Share
	// debtHosts holds the host of each machine that a debt names, by its set.
	debtHosts map[string]string
	received  time.Time
}

func newReport(message *headroomv1.WatchResponse) Report {
	r := Report{
		capacity:  message.GetCapacity(),
		classes:   map[string]*headroomv1.Fit{},
		share:     message.GetShare(),
		debtHosts: map[string]string{},
		received:  time.Now(),
	}
	for _, fit := range r.capacity.GetClasses() {
		r.classes[fit.GetClass()] = fit
	}
	for _, debt := range r.share.GetDebts() {
		for _, machine := range debt.GetMachines() {
			r.debtHosts[machine.GetSet()] = debt.GetHost()
		}
	}
	return r
}

// Room is the answer for a class.
func (r Report) Room(class string) Room {
	fit, known := r.classes[class]
	problem := r.Away
	if !known && problem == nil {
		problem = fmt.Errorf("the oracle knows no class %q: create that MachineClass in Omni, and check that the oracle watches Omni", class)
	}
	return roomOf(fit).BlockedBy(problem)
}

// Warm is how many machines of each class the cluster is to keep. The caller may change the map.
// While the oracle is away, the answer stands until the report is older than grace.
func (r Report) Warm(grace time.Duration) map[string]int {
	warm := map[string]int{}
	if r.Away != nil && time.Since(r.received) > grace {
		return warm
	}
	for class, count := range r.share.GetWarm() {
		warm[class] = int(count)
	}
	return warm
}

// Owes says whether the cluster must give back the machine of a set. Without reclaim, it owes none.
func (r Report) Owes(set string) bool {
	_, named := r.debtHosts[set]
	return named && r.share.GetReclaim()
}

// CanJudge says whether Owes can be believed for a machine. The oracle names no debts
// on a host whose view is stale or whose provider is offline, so its silence means nothing there.
func (r Report) CanJudge(set, class string) bool {
	fit := r.classes[class]
	if r.Away != nil || r.capacity.GetOmni().GetStale() || fit.GetLimitedBy() == "stale" {
		return false
	}
	// If neither a debt nor the class says where the machine is, it may be on any host.
	host := cmp.Or(r.debtHosts[set], fit.GetHost())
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
