package replace

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/internal/oraclefeed"
)

// stage is how far a plan has come.
type stage string

const (
	idle stage = ""
	// asking waits for the oracle to say that it keeps the room. Nothing has changed yet, so Omni has no record of it.
	asking   stage = "asking"
	draining stage = "draining"
	// starting waits for room, and orders the new machine.
	starting stage = "starting"
	// joining waits until the new machine's Node is ready.
	joining stage = "joining"
	// stopped replaces nothing more, since a new machine has failed.
	stopped stage = "stopped"
)

// plan is the replacement of one machine. Later releases must be able to read its JSON.
type plan struct {
	Stage stage  `json:"stage"`
	Old   string `json:"old"`
	// Why is in words that can follow "because".
	Why string `json:"why"`
	// Swap says that the old machine is underused, and not outdated.
	Swap        bool `json:"swap,omitempty"`
	RemoveFirst bool `json:"removeFirst,omitempty"`
	// Newest is when the cluster's newest machine was made, as of the start of the plan.
	Newest time.Time `json:"newest"`

	// These describe the new machine. New is its set, once that exists.
	Kind   KindID `json:"kind"`
	Host   string `json:"host,omitempty"`
	Recipe string `json:"recipe"`
	Ticket string `json:"ticket"`
	New    string `json:"new,omitempty"`

	// Failure is why the plan has stopped.
	Failure string `json:"failure,omitempty"`

	// expected is the Node that the new machine will be. A restart loses it.
	expected *corev1.Node
}

func (p plan) at(next stage) plan {
	p.Stage = next
	return p
}

func (p plan) isSaved() bool { return p.Stage != idle && p.Stage != asking }

func (p plan) isUnderWay() bool { return p.Stage != idle && p.Stage != stopped }

func (p plan) request() oraclefeed.Replacement {
	if !p.RemoveFirst || !p.isUnderWay() || p.New != "" {
		return oraclefeed.Replacement{}
	}
	return oraclefeed.Replacement{Set: p.Old, Class: p.Kind.Class, Resized: p.Kind.Resized}
}

func (p plan) stageCondition() string { return string(p.Stage) + " " + p.Ticket }
func (p plan) doubtCondition() string { return "in doubt while " + p.stageCondition() }

// current returns the plan. It is not known until Omni has been read.
func (r *Replacer) current() (p plan, known bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.loaded {
		return r.plan, true
	}
	text, err := r.parts.Cluster.Memo.Read()
	if err != nil {
		return plan{}, false
	}
	// An observer must not take up the plan of the adapter that acts.
	if text != "" && !r.parts.Cluster.Fleet().Observing() {
		r.plan = decode(text)
	}
	r.loaded = true
	return r.plan, true
}

// decode takes a record that it cannot read for a stop, since that is what it may have been.
func decode(text string) (p plan) {
	err := json.Unmarshal([]byte(text), &p)
	switch p.Stage {
	case draining, starting, joining, stopped:
		if err == nil {
			return p
		}
	}
	return plan{Stage: stopped, Failure: "the record of the last replacement in Omni cannot be read"}
}

// save moves on to the next plan, but only once Omni has it.
func (r *Replacer) save(ctx context.Context, next plan) error {
	before, _ := r.current()
	var text []byte
	if next.isSaved() {
		text, _ = json.Marshal(next) // It holds only text, numbers and flags.
	}
	if next.isSaved() || before.isSaved() {
		if err := r.parts.Cluster.Memo.Write(ctx, string(text)); err != nil {
			return fmt.Errorf("note the replacement in Omni: %w", err)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if next.request() != before.request() {
		r.verdict = oraclefeed.Verdict{}
	}
	r.plan = next
	return nil
}
