package providerkit

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Step is a point in a provider's work. Delays, pauses and injected failures come just before it.
type Step string

// Faults lets a test delay, pause and fail a provider's steps. The zero value lets everything pass.
type Faults struct {
	Delays map[Step]time.Duration

	mu       sync.Mutex
	rules    []*rule
	failures []Failure
}

// Failure is one failed attempt to provision or deprovision a request.
type Failure struct {
	RequestID string
	Err       error
}

// rule fails requests at a step if it has an error, and else holds them until it is lifted.
type rule struct {
	step   Step
	match  func(requestID string) bool
	err    error
	lifted chan struct{}
	held   []string
}

// Fail makes the requests that match (nil: all) fail at a step with err, until heal is called.
func (f *Faults) Fail(step Step, match func(requestID string) bool, err error) (heal func()) {
	return f.addRule(&rule{step: step, match: match, err: err})
}

// Pause holds every request at a step until resume is called. Each takes up one of the provider's workers.
func (f *Faults) Pause(step Step) (resume func()) { return f.addRule(&rule{step: step}) }

// Paused lists the requests that are being held at a step.
func (f *Faults) Paused(step Step) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	var held []string
	for _, r := range f.rules {
		if r.step == step {
			held = append(held, r.held...)
		}
	}
	return held
}

// Failures lists every failed attempt so far, oldest first.
func (f *Faults) Failures() []Failure {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.failures)
}

func (f *Faults) locked(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

func (f *Faults) addRule(r *rule) (lift func()) {
	r.lifted = make(chan struct{})
	f.locked(func() { f.rules = append(f.rules, r) })
	return sync.OnceFunc(func() {
		f.locked(func() { f.rules = slices.DeleteFunc(f.rules, func(other *rule) bool { return other == r }) })
		close(r.lifted)
	})
}

// Reach brings a request to a step, through its delay and rules.
func (f *Faults) Reach(ctx context.Context, step Step, requestID string) error {
	select {
	case <-time.After(f.Delays[step]):
	case <-ctx.Done():
	}
	var rules []*rule
	f.locked(func() { rules = slices.Clone(f.rules) })
	for _, r := range rules {
		if r.step != step || r.match != nil && !r.match(requestID) {
			continue
		}
		if r.err != nil {
			return r.err
		}
		f.locked(func() { r.held = append(r.held, requestID) })
		select {
		case <-r.lifted:
		case <-ctx.Done():
		}
		f.locked(func() { r.held = slices.DeleteFunc(r.held, func(id string) bool { return id == requestID }) })
	}
	return ctx.Err()
}

// Record notes a failure, unless it only comes from stopping the provider.
func (f *Faults) Record(ctx context.Context, requestID string, err error) error {
	if err != nil && ctx.Err() == nil {
		f.locked(func() { f.failures = append(f.failures, Failure{RequestID: requestID, Err: err}) })
	}
	return err
}
