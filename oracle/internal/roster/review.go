package roster

import (
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// longestPause is the most time between two reviews of an oracle that has been running throughout.
const longestPause = SilentAfter / 2

// Review returns the adapters that have just fallen silent, and drops those that nobody misses.
// omni is nil unless there is a fresh view. Without one, every adapter that has been heard is missed.
func (r *Roster) Review(omni *model.OmniView, now time.Time) (fallenSilent []Adapter) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now.Sub(r.reviewedAt) > longestPause {
		r.listeningSince = now
	}
	r.reviewedAt = now
	wanting := clustersThatWantOne(omni)
	for cluster := range wanting {
		r.find(cluster, now)
	}
	for _, cluster := range slices.Sorted(maps.Keys(r.adapters)) {
		a := r.adapters[cluster]
		isOverdue := min(now.Sub(a.HeardAt), now.Sub(a.awaitedSince), now.Sub(r.listeningSince)) >= SilentAfter
		switch {
		case a.State == Heard && !isOverdue:
		case omni != nil && !wanting[cluster] && !a.isMissedAnyway(omni):
			delete(r.adapters, cluster)
			r.unsaved = true
		case isOverdue && (a.State == Heard || a.State == Awaited):
			a.mute(Silent)
			fallenSilent, r.unsaved = append(fallenSilent, *a), true
		}
	}
	return fallenSilent
}

// clustersThatWantOne are those with the annotation, or with machines that an adapter made.
func clustersThatWantOne(omni *model.OmniView) map[string]bool {
	wanting := map[string]bool{}
	if omni == nil {
		return wanting
	}
	for _, cluster := range omni.Autoscaled {
		wanting[cluster] = true
	}
	for _, set := range omni.Sets {
		if _, exists := omni.Clusters[set.Cluster]; exists && set.ByAdapter && !set.TearingDown {
			wanting[set.Cluster] = true
		}
	}
	return wanting
}

// isMissedAnyway says that the adapter was set up for a cluster that still exists, though Omni shows no sign of it.
func (a *Adapter) isMissedAnyway(omni *model.OmniView) bool {
	_, exists := omni.Clusters[a.Cluster]
	return exists && !a.HeardAt.IsZero() && !a.ByAnnotation && a.State != Stopped
}
