package provider

import (
	"sync"
	"time"
)

// cooldowns make an instance type unavailable after a failure. Karpenter has no back-off of its own.
type cooldowns struct {
	mu     sync.Mutex
	byType map[string]cooldown
}

type cooldown struct {
	until  time.Time
	reason string
}

func (c *cooldowns) start(instanceType string, d time.Duration, reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byType == nil {
		c.byType = map[string]cooldown{}
	}
	c.byType[instanceType] = cooldown{time.Now().Add(d), "its last machine failed: " + reason}
}

// reason is empty for a type that may be tried.
func (c *cooldowns) reason(instanceType string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry := c.byType[instanceType]; time.Now().Before(entry.until) {
		return entry.reason
	}
	return ""
}
