package provider

import (
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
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

// cooldownKey is the same for all sizes of a base. Otherwise a failure would be met with ever larger VMs, and no pause.
func cooldownKey(t v1alpha1.InstanceType) string {
	if t.Sized {
		return "sizes of " + t.Class
	}
	return t.Name
}

func (c *cooldowns) start(t v1alpha1.InstanceType, d time.Duration, reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byType == nil {
		c.byType = map[string]cooldown{}
	}
	c.byType[cooldownKey(t)] = cooldown{time.Now().Add(d), "its last machine failed: " + reason}
}

// reason is empty for a type that may be tried.
func (c *cooldowns) reason(t v1alpha1.InstanceType) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry := c.byType[cooldownKey(t)]; time.Now().Before(entry.until) {
		return entry.reason
	}
	return ""
}
