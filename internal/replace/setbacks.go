package replace

import (
	"context"
	"maps"
	"time"

	"github.com/headroom-oracle/headroom/internal/fleet"
)

// mostDoublings bounds the growth of the wait between two tries at one machine.
const mostDoublings = 6

// setback is why one machine has not been replaced.
type setback struct {
	why              string
	triedAt, retryAt time.Time
	// costlyTries counts the tries that have cordoned its node or started a machine.
	costlyTries int
}

// setbacks let the other machines go first. A restart forgets them, so each machine is tried again.
type setbacks map[string]setback

func (s setbacks) isDue(machine string) bool { return !time.Now().Before(s[machine].retryAt) }

// noteTry puts a machine at the end of the queue. After a costly try it also waits, twice as long each time.
func (s setbacks) noteTry(machine string, costly bool, retry time.Duration) {
	one := s[machine]
	one.triedAt = time.Now()
	if costly {
		one.retryAt = one.triedAt.Add(retry << min(one.costlyTries, mostDoublings))
		one.costlyTries++
	}
	s[machine] = one
}

func (s setbacks) forgetGone(now situation) {
	maps.DeleteFunc(s, func(name string, _ setback) bool {
		_, exists := now.machine(name)
		return !exists
	})
}

// noteStays logs why a machine is not replaced, if that is news. An empty reason forgets the last.
func (r *Replacer) noteStays(ctx context.Context, m fleet.Machine, why string) {
	one := r.setbacks[m.Name]
	if why != "" && why != one.why {
		r.parts.Log.InfoContext(ctx, "a machine is not replaced for now", "machine", m.Name, "node", m.NodeName, "why", why)
	}
	one.why = why
	r.setbacks[m.Name] = one
}
