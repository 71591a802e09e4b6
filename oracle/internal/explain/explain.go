// Package explain looks ahead: it says why machines do not fit, when they will, and how the week's guarantees add up.
//
// It works on a ledger.State, which never changes, so it needs no lock however long it takes.
package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Class answers for count machines of a class. The error is a *model.Refusal.
func Class(state *ledger.State, class, cluster string, count int, now time.Time) (model.Explanation, error) {
	if err := (model.Request{Count: count, MinCount: count, TTL: model.DefaultTTL}).CheckAmounts(); err != nil {
		return model.Explanation{}, err
	}
	fit, err := state.FitClass(class, cluster, now)
	if err != nil {
		return model.Explanation{}, err
	}
	return Fit(state, fit, cluster, count, now), nil
}

// Shape answers for one VM of a shape that is no class. The error is a *model.Refusal.
func Shape(state *ledger.State, host string, shape model.Shape, cluster string, now time.Time) (model.Explanation, error) {
	fit, err := state.FitShape(host, shape, cluster, now)
	if err != nil {
		return model.Explanation{}, err
	}
	return Fit(state, fit, cluster, 1, now), nil
}

// question is a wish for machines that do not fit.
type question struct {
	state   *ledger.State
	commons ledger.Commons
	// asker is the cluster, and may be empty.
	asker string
	fit   model.Fit
	count int
	now   time.Time
}

// Fit answers for count machines of a class or shape, given how many of them this state lets the cluster have.
func Fit(state *ledger.State, fit model.Fit, cluster string, count int, now time.Time) model.Explanation {
	e := model.Explanation{Fit: fit, Count: count}
	commons, isKnown := state.CommonsOf(fit)
	if host, isHost := commons.(ledger.OnHost); isKnown && !isHost {
		e.Holders = readyMadeHolders(commons, fit)
	} else if isKnown && host.Book.IsRead() {
		e.Holders = hostHolders(host)
	}
	if state.StoreFailure() != nil {
		e.Summary = fmt.Sprintf("There is room for 0 of the %d wanted, because %s.", count, fit.Reason)
		return e
	}

	sentences := []string{headline(fit, count)}
	roomWouldNotHelp := fit.TooLarge || slices.Contains([]model.Limit{model.LimitStale, model.LimitProvider, model.LimitClass}, fit.LimitedBy)
	if isKnown && fit.Fits < count && !roomWouldNotHelp {
		waiting, isAssumed := state.Waiting(cluster, fit, count, now)
		commons, _ = waiting.CommonsOf(fit)
		q := question{state: waiting, commons: commons, asker: cluster, fit: fit, count: count, now: now}
		occupancy := commons.Occupancy()
		if fit.LimitedBy != model.LimitFrozen {
			sentences = append(sentences, q.explainRoom(&e, occupancy)...)
		}
		sentences = append(sentences, q.explainWhen(&e, occupancy)...)
		if isAssumed && !e.MoreAt.IsZero() {
			sentences = append(sentences, fmt.Sprintf("That assumes that cluster %s reports this demand, as its adapter does while pods wait.", cluster))
		}
	}
	e.Summary = strings.Join(sentences, " ")
	return e
}

func headline(fit model.Fit, count int) string {
	what := "Class " + fit.Class
	if fit.Class == "" {
		what = fmt.Sprintf("A VM with %d vCPUs and %s", fit.Shape.CPUs, fit.Shape.Memory)
	}
	if fit.Fits >= count {
		return fmt.Sprintf("%s has room for %d, and %d wanted.", what, fit.Fits, count)
	}
	return fmt.Sprintf("%s has room for %d of the %d wanted, limited by %s: %s.", what, fit.Fits, count, fit.LimitedBy, fit.Reason)
}
