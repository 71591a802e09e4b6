package provider

import (
	"slices"
	"sync"
	"time"
)

// placeholderLifetime ends a placeholder that no autoscaler came to delete.
const placeholderLifetime = 3 * time.Minute

// placeholders stand in for the machines of a request that did not fit. IncreaseSize
// cannot succeed in part, so they count in the target, as failed, until they are deleted.
type placeholders struct {
	mu   sync.Mutex
	list []placeholder
}

type placeholder struct {
	name, group, reason string
	since               time.Time
}

func (ps *placeholders) add(group, reason string, names []string) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, name := range names {
		ps.list = append(ps.list, placeholder{name, group, reason, time.Now()})
	}
}

func (ps *placeholders) where(match func(placeholder) bool) []placeholder {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.list = slices.DeleteFunc(ps.list, func(p placeholder) bool { return time.Since(p.since) > placeholderLifetime })
	return slices.DeleteFunc(slices.Clone(ps.list), func(p placeholder) bool { return !match(p) })
}

func (ps *placeholders) of(group string) []placeholder {
	return ps.where(func(p placeholder) bool { return p.group == group })
}

func (ps *placeholders) drop(name string) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.list = slices.DeleteFunc(ps.list, func(p placeholder) bool { return p.name == name })
}
