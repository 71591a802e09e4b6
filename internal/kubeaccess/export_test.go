package kubeaccess

import "time"

// Age makes the token that is held seem older.
func (a *Access) Age(by time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.heldAt = a.heldAt.Add(-by)
}
