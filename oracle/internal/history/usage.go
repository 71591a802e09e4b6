package history

import (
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

// Sample keeps the first sample of each interval.
func (l *Log) Sample(s Sample) {
	s.At = s.At.Truncate(SampleInterval)
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := len(l.samples); n > 0 && s.At.Equal(l.samples[n-1].At) {
		return
	}
	l.samples = append(slices.DeleteFunc(l.samples, func(old Sample) bool {
		return s.At.Sub(old.At) >= 24*time.Hour || !old.At.Before(s.At)
	}), s)
	l.unsavedSamples++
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
