package provider

import (
	"slices"
	"sync"
	"time"
)

// unmetLifetime ends a placeholder that no autoscaler came to delete.
const unmetLifetime = 3 * time.Minute

// unmet holds placeholders for the machines of a request that did not fit. IncreaseSize
// cannot succeed in part, so they count in the target, as failed, until they are deleted.
type unmet struct {
	mu   sync.Mutex
	list []placeholder
}

type placeholder struct {
	name, group, reason string
	since               time.Time
}

func (u *unmet) add(group, reason string, names []string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, name := range names {
		u.list = append(u.list, placeholder{name, group, reason, time.Now()})
	}
}

func (u *unmet) where(match func(placeholder) bool) []placeholder {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.list = slices.DeleteFunc(u.list, func(p placeholder) bool { return time.Since(p.since) > unmetLifetime })
	return slices.DeleteFunc(slices.Clone(u.list), func(p placeholder) bool { return !match(p) })
}

func (u *unmet) of(group string) []placeholder {
	return u.where(func(p placeholder) bool { return p.group == group })
}

func (u *unmet) drop(name string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.list = slices.DeleteFunc(u.list, func(p placeholder) bool { return p.name == name })
}
