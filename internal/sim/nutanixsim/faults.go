package nutanixsim

import (
	"net/http"
	"slices"
)

// faults are guarded by the Prism's lock.
type faults struct {
	hidden     []string
	throttled  int
	retryAfter string
	intercept  func(http.ResponseWriter, *http.Request) bool
	calls      []string
}

// Hide scopes the login's role, so that lists leave out the clusters, hosts, containers and VMs of these names.
// Their totals shrink too, and nothing says so. Each call replaces the last.
func (p *Prism) Hide(names ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hidden = names
}

func (p *Prism) shows(name string) bool { return !slices.Contains(p.hidden, name) }

// Throttle answers the next calls with 429, as the rate limit does.
func (p *Prism) Throttle(calls int, retryAfter string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.throttled, p.retryAfter = calls, retryAfter
}

// Intercept shows each call to a function first, which says whether it has answered it. The function may change the Prism.
func (p *Prism) Intercept(answers func(http.ResponseWriter, *http.Request) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = answers
}

// TakeCalls returns the method and path of each call since the last time.
func (p *Prism) TakeCalls() (calls []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	calls, p.calls = p.calls, nil
	return calls
}
