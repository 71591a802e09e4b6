package handover

import (
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/headroom-oracle/headroom/internal/fleet"
)

// mostDoublings bounds the growth of the wait between two tries at a node that is blocked each time.
const mostDoublings = 3

// failure is why a machine's last drain ended.
type failure struct {
	why string
	// obstacle is set if it ended before its first eviction.
	obstacle obstacle
	retryAt  time.Time
}

// failures keep the machines whose drains have failed, so that the oracle asks for others.
type failures struct {
	// retry is the least time for which they stay.
	retry     time.Duration
	byMachine map[string]failure
	latest    time.Time

	// These two last until the cluster owes nothing.
	timesBlocked map[string]int
	// wary holds the machines from which pods have been, or would be, evicted in vain.
	wary map[string]bool
}

func newFailures(retry time.Duration) failures {
	return failures{retry: retry, byMachine: map[string]failure{}, timesBlocked: map[string]int{}, wary: map[string]bool{}}
}

// reason is empty for a machine that may be tried.
func (f *failures) reason(machine string) string { return f.byMachine[machine].why }

func (f *failures) isWaryOf(machine string) bool { return f.wary[machine] }

// add notes a drain that has failed.
func (f *failures) add(machine string, d *drain) {
	f.latest = time.Now()
	blocker, blocked := errors.AsType[obstacle](d.failed)
	f.wary[machine] = f.wary[machine] || d.inVain || blocker.byLonghorn
	if !blocked {
		f.byMachine[machine] = failure{why: fmt.Sprintf("its last drain failed: %.250s", d.failed.Error())}
		return
	}
	wait := f.retry << min(f.timesBlocked[machine], mostDoublings)
	f.timesBlocked[machine]++
	f.byMachine[machine] = failure{why: blocker.why, obstacle: blocker, retryAt: f.latest.Add(wait)}
}

// forgetOld must be called only while no drain runs. It forgets nothing soon after any failure.
// Otherwise two stuck machines could take turns for ever, and a third would never be tried.
func (f *failures) forgetOld() {
	if time.Since(f.latest) > f.retry {
		maps.DeleteFunc(f.byMachine, func(_ string, one failure) bool { return time.Now().After(one.retryAt) })
	}
}

// forgetLifted forgets the obstacles that have gone even without a cordon.
func (f *failures) forgetLifted(machines []fleet.Machine, running workloads) {
	for _, m := range machines {
		was := f.byMachine[m.Name].obstacle
		if !was.blocks() {
			continue
		}
		// Longhorn keeps every node that is not cordoned, so its budget counts only if it was the obstacle.
		if is := running.on(m.NodeName).obstacle(f.wary[m.Name]); !is.blocks() || is.byLonghorn && !was.byLonghorn {
			delete(f.byMachine, m.Name)
		}
	}
}

// forgetDebt lets the next debt start afresh.
func (f *failures) forgetDebt() {
	clear(f.timesBlocked)
	clear(f.wary)
}
