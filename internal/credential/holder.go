package credential

import (
	"context"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/internal/sleep"
)

const (
	// lookInterval is the time between two rounds.
	lookInterval = time.Second
	trialTimeout = 30 * time.Second
)

// Kind describes one sort of credential. All but its Name may be left out.
type Kind[T any] struct {
	// Name and Advice are as in a Status.
	Name, Advice string
	Expiry       func(T) Expiry
	// Try returns nil if a new value works. Its error must not quote the value.
	Try func(context.Context, T) error
	// RetryAfter is the least time between two trials of one value.
	RetryAfter time.Duration
	// Use is called with each new value, once Get returns it.
	Use func(T)
}

// Holder has the value that is in use. A new value replaces it only once that has been seen to work,
// and is tried until then. So a successor may be put in place before the other side knows it.
// A Holder is safe for concurrent use, except for Look and Run.
type Holder[T any] struct {
	kind Kind[T]
	// files is nil if new values come through Offer.
	files *files[T]

	mu      sync.Mutex
	inUse   T
	expiry  Expiry
	offered *offer[T]
	refused string
}

type offer[T any] struct {
	value   T
	triedAt time.Time
}

// Hold starts with a value, which it does not try.
func Hold[T any](kind Kind[T], first T) *Holder[T] {
	h := &Holder[T]{kind: kind, inUse: first}
	h.expiry = h.expiryOf(first)
	return h
}

func (h *Holder[T]) expiryOf(value T) Expiry {
	if h.kind.Expiry == nil {
		return Expiry{}
	}
	return h.kind.Expiry(value)
}

// Get returns the value that is in use.
func (h *Holder[T]) Get() T {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.inUse
}

// Status describes the value that is in use.
func (h *Holder[T]) Status() Status {
	h.mu.Lock()
	defer h.mu.Unlock()
	return Status{Name: h.kind.Name, Expiry: h.expiry, Advice: h.kind.Advice, Refused: h.refused}
}

// Offer names the value that is wanted from now on. It must be plain data. It may be the one in use, which withdraws any other.
func (h *Holder[T]) Offer(value T) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case reflect.DeepEqual(value, h.inUse):
		h.offered, h.refused = nil, ""
	case h.offered == nil || !reflect.DeepEqual(value, h.offered.value):
		h.offered = &offer[T]{value: value}
	}
}

// Run takes up new values until ctx ends.
func (h *Holder[T]) Run(ctx context.Context, log *slog.Logger) {
	for sleep.For(ctx, lookInterval) {
		h.Look(ctx, log)
	}
}

// Look makes one round.
func (h *Holder[T]) Look(ctx context.Context, log *slog.Logger) {
	if h.files != nil && h.files.haveChanged() {
		h.readFiles(log)
	}
	h.mu.Lock()
	offered := h.offered
	h.mu.Unlock()
	if offered == nil || time.Since(offered.triedAt) < h.kind.RetryAfter {
		return
	}
	err := h.try(ctx, offered.value)
	if offered.triedAt = time.Now(); ctx.Err() != nil {
		return
	}
	if h.settle(offered, err, log) && h.kind.Use != nil {
		h.kind.Use(offered.value)
	}
}

func (h *Holder[T]) readFiles(log *slog.Logger) {
	value, err := h.files.read()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.offered = nil; err != nil {
		h.refuse(err, log)
		return
	}
	h.offered = &offer[T]{value: value}
}

func (h *Holder[T]) try(ctx context.Context, value T) error {
	if err := h.expiryOf(value).Check(time.Now()); err != nil || h.kind.Try == nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	return h.kind.Try(ctx, value)
}

// settle acts on the outcome of a trial, and says whether the value is now in use.
func (h *Holder[T]) settle(tried *offer[T], err error, log *slog.Logger) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.offered != tried: // Another value was offered meanwhile.
		return false
	case err != nil:
		h.refuse(err, log)
		return false
	}
	h.inUse, h.expiry, h.offered, h.refused = tried.value, h.expiryOf(tried.value), nil, ""
	log.Info("a new credential is in use", "credential", h.kind.Name)
	return true
}

// refuse needs the lock.
func (h *Holder[T]) refuse(err error, log *slog.Logger) {
	if why := err.Error(); why != h.refused {
		h.refused = why
		log.Warn("a new credential was refused, and the one before stays in use", "credential", h.kind.Name, "error", err)
	}
}
