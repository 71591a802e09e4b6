package service

import (
	"fmt"
	"maps"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

// limitStore appears in FitsBy while the store cannot be written.
const limitStore ledger.Limit = "store"

// storedLedger is the ledger, except that nothing fits while no grant could be stored.
// Every face asks through it, so they all agree. Debts stay as the ledger has them.
type storedLedger struct {
	*ledger.Ledger
	// storeFailure is nil while the store works.
	storeFailure error
}

// void makes an answer say that nothing fits. It is limited by "stale", which adapters
// of every release take for "wait": they drain no node for room that could not be granted.
func (l storedLedger) void(fit ledger.Fit) ledger.Fit {
	if l.storeFailure == nil {
		return fit
	}
	if fit.LimitedBy != ledger.LimitStale {
		fit.LastKnownFits = new(fit.Fits)
	}
	fitsBy := map[ledger.Limit]int{ledger.LimitStale: 0, limitStore: 0}
	maps.Copy(fitsBy, fit.FitsBy)
	fit.Fits, fit.FitsBy, fit.LimitedBy, fit.Reason = 0, fitsBy, ledger.LimitStale, l.storeReason()
	return fit
}

func (l storedLedger) storeReason() string {
	return "nothing is granted while the store cannot be written: " + l.storeFailure.Error()
}

func (l storedLedger) Capacity(cluster string, now time.Time) ledger.Capacity {
	capacity := l.Ledger.Capacity(cluster, now)
	if l.storeFailure == nil {
		return capacity
	}
	for i, fit := range capacity.Classes {
		capacity.Classes[i] = l.void(fit)
	}
	capacity.Warnings = append(capacity.Warnings, l.storeReason())
	return capacity
}

func (l storedLedger) Class(name, cluster string, now time.Time) (ledger.Fit, error) {
	fit, err := l.Ledger.Class(name, cluster, now)
	if err != nil {
		return fit, err
	}
	return l.void(fit), nil
}

func (l storedLedger) Shape(host string, shape ledger.Shape, cluster string, now time.Time) (ledger.Fit, error) {
	fit, err := l.Ledger.Shape(host, shape, cluster, now)
	if err != nil {
		return fit, err
	}
	return l.void(fit), nil
}

func (l storedLedger) Explain(class, cluster string, count int, now time.Time) (ledger.Explanation, error) {
	return l.voidExplanation(l.Ledger.Explain(class, cluster, count, now))
}

func (l storedLedger) ExplainShape(host string, shape ledger.Shape, cluster string, now time.Time) (ledger.Explanation, error) {
	return l.voidExplanation(l.Ledger.ExplainShape(host, shape, cluster, now))
}

// voidExplanation leaves out what would have to go, since no removal would help.
func (l storedLedger) voidExplanation(e ledger.Explanation, err error) (ledger.Explanation, error) {
	if err != nil || l.storeFailure == nil {
		return e, err
	}
	return ledger.Explanation{
		Fit: l.void(e.Fit), Count: e.Count, Holders: e.Holders,
		Summary: fmt.Sprintf("There is room for 0 of the %d wanted, because %s.", e.Count, l.storeReason()),
	}, nil
}

func (l storedLedger) Quote(request ledger.Request, now time.Time) (ledger.Reservation, error) {
	if l.storeFailure != nil {
		return ledger.Reservation{}, l.refuse(request, now)
	}
	return l.Ledger.Quote(request, now)
}

func (l storedLedger) Reserve(id string, origin ledger.Origin, request ledger.Request, now time.Time) (ledger.Reservation, error) {
	if l.storeFailure != nil {
		return ledger.Reservation{}, l.refuse(request, now)
	}
	return l.Ledger.Reserve(id, origin, request, now)
}

func (l storedLedger) Renew(r ledger.Reservation, ttl time.Duration, now time.Time) (ledger.Reservation, error) {
	if l.storeFailure != nil {
		return ledger.Reservation{}, storeRefusal(l.storeFailure)
	}
	return l.Ledger.Renew(r, ttl, now)
}

// refuse blames the store, unless the request names no class.
func (l storedLedger) refuse(request ledger.Request, now time.Time) error {
	fit, err := l.Class(request.Class, request.Cluster, now)
	if err != nil {
		return err
	}
	refusal := storeRefusal(l.storeFailure)
	refusal.Fit = &fit
	return refusal
}
