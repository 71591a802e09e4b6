package history

import (
	"maps"
	"slices"
	"time"
)

// SampleInterval is the time that one sample stands for.
const SampleInterval = 5 * time.Minute

// Usage is the last day's samples, oldest first.
type Usage struct {
	Samples []Sample
	// GivenBack is the GiB-hours by which the clusters stayed under their own peaks of that day.
	GivenBack float64
}

// Sample keeps the first sample of each interval. Later ones can only lower its caches, so that no dip is lost.
func (l *Log) Sample(s Sample) {
	s.At = s.At.Truncate(SampleInterval)
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := len(l.samples); n > 0 && s.At.Equal(l.samples[n-1].At) {
		l.samples[n-1].Caches = lowest(l.samples[n-1].Caches, s.Caches)
		return
	}
	l.samples = append(slices.DeleteFunc(l.samples, func(old Sample) bool {
		return s.At.Sub(old.At) >= 24*time.Hour || !old.At.Before(s.At)
	}), s)
	// The one before is stored again, since its caches are final now.
	l.unsavedSamples = max(l.unsavedSamples+1, 2)
}

// lowest takes for each host the cache that stands lower against its floor. It changes neither map.
func lowest(first, later map[string]Cache) map[string]Cache {
	merged := make(map[string]Cache, len(first))
	maps.Copy(merged, first)
	for host, cache := range later {
		if known, isKnown := merged[host]; !isKnown || cache.ARC-cache.Floor < known.ARC-known.Floor {
			merged[host] = cache
		}
	}
	return merged
}

// Usage counts nothing for a time without a sample.
func (l *Log) Usage() Usage {
	l.mu.Lock()
	u := Usage{Samples: slices.Clone(l.samples)}
	l.mu.Unlock()
	peaks := map[string]int64{}
	for _, s := range u.Samples {
		for cluster, memory := range s.Memory {
			peaks[cluster] = max(peaks[cluster], memory)
		}
	}
	for _, s := range u.Samples {
		for cluster, peak := range peaks {
			u.GivenBack += float64(peak-s.Memory[cluster]) / (1 << 30) * SampleInterval.Hours()
		}
	}
	return u
}
