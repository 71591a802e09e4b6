package oraclefeed

import (
	"fmt"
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
	// debts holds the earliest debt that names each machine, by its set.
	debts    map[string]*headroomv1.Debt
	received time.Time
}

func newReport(message *headroomv1.WatchResponse) Report {
	r := Report{
		capacity: message.GetCapacity(),
		classes:  map[string]*headroomv1.Fit{},
		share:    message.GetShare(),
		debts:    earliestDebts(message.GetShare()),
		received: time.Now(),
	}
	for _, fit := range r.capacity.GetClasses() {
		r.classes[fit.GetClass()] = fit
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

// HostSize is a host's logical cores and all its memory. They are zero if the oracle has never read the host.
func (r Report) HostSize(name string) (cores, memory int64) {
	for _, host := range r.capacity.GetHosts() {
		if host.GetName() == name {
			return host.GetCpu().GetCores(), host.GetMemory().GetTotal()
		}
	}
	return 0, 0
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
