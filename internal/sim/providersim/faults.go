package providersim

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Step is a point in the provider's work. Delays, pauses and injected failures come just before it.
type Step string

// The steps of provisioning and then of deprovisioning, in order. The pre-checks run between the first two.
const (
	StepUploadISO   Step = "uploadISO"
	StepRootZvol    Step = "rootZvol"
	StepCreateVM    Step = "createVM"
	StepExtraZvol   Step = "extraZvol" // once for each additional disk
	StepStartVM     Step = "startVM"
	StepHealthCheck Step = "healthCheck"

	StepStopVM      Step = "stopVM"
	StepDeleteVM    Step = "deleteVM"
	StepDeleteZvols Step = "deleteZvols"
)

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
func (p *Provider) Fail(step Step, match func(requestID string) bool, err error) (heal func()) {
	return p.addRule(&rule{step: step, match: match, err: err})
}

// Pause holds every request at a step until resume is called. Each takes up one of Config.Concurrency.
func (p *Provider) Pause(step Step) (resume func()) { return p.addRule(&rule{step: step}) }

// Paused lists the requests that are being held at a step.
func (p *Provider) Paused(step Step) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var held []string
	for _, r := range p.rules {
		if r.step == step {
			held = append(held, r.held...)
		}
	}
	return held
}

// Failures lists every failed attempt so far, oldest first.
func (p *Provider) Failures() []Failure {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.failures)
}

func (p *Provider) locked(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}

func (p *Provider) addRule(r *rule) (lift func()) {
	r.lifted = make(chan struct{})
	p.locked(func() { p.rules = append(p.rules, r) })
	return sync.OnceFunc(func() {
		p.locked(func() { p.rules = slices.DeleteFunc(p.rules, func(other *rule) bool { return other == r }) })
		close(r.lifted)
	})
}

// reach brings a request to a step, through its delay and rules.
func (p *Provider) reach(ctx context.Context, step Step, requestID string) error {
	select {
	case <-time.After(p.cfg.Delays[step]):
	case <-ctx.Done():
	}
	var rules []*rule
	p.locked(func() { rules = slices.Clone(p.rules) })
	for _, r := range rules {
		if r.step != step || r.match != nil && !r.match(requestID) {
			continue
		}
		if r.err != nil {
			return r.err
		}
		p.locked(func() { r.held = append(r.held, requestID) })
		select {
		case <-r.lifted:
		case <-ctx.Done():
		}
		p.locked(func() { r.held = slices.DeleteFunc(r.held, func(id string) bool { return id == requestID }) })
	}
	return ctx.Err()
}

// record notes a failure, unless it only comes from stopping the provider.
func (p *Provider) record(ctx context.Context, requestID string, err error) error {
	if err != nil && ctx.Err() == nil {
		p.locked(func() { p.failures = append(p.failures, Failure{RequestID: requestID, Err: err}) })
	}
	return err
}
