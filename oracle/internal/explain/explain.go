// Package explain looks ahead: it says why machines do not fit, when they will, and how the week's guarantees add up.
//
// It works on a ledger.State, which never changes, so it needs no lock however long it takes.
package explain

import (
	"cmp"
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
	return explain(state, fit, cluster, count, now), nil
}

// Shape answers for one VM of a shape that is no class. The error is a *model.Refusal.
func Shape(state *ledger.State, host string, shape model.Shape, cluster string, now time.Time) (model.Explanation, error) {
	fit, err := state.FitShape(host, shape, cluster, now)
	if err != nil {
		return model.Explanation{}, err
	}
	return explain(state, fit, cluster, 1, now), nil
}

// question is a wish for machines that do not fit on their node.
type question struct {
	state *ledger.State
	node  ledger.Node
	// asker is the cluster, and may be empty.
	asker string
	fit   model.Fit
	count int
	now   time.Time
}

func explain(state *ledger.State, fit model.Fit, cluster string, count int, now time.Time) model.Explanation {
	e := model.Explanation{Fit: fit, Count: count}
	node, isOnHost := state.LandingNode(fit.Host)
	if isOnHost && node.Book.IsRead() {
		e.Holders = holders(node)
	}
	if state.StoreFailure() != nil {
		e.Summary = fmt.Sprintf("There is room for 0 of the %d wanted, because %s.", count, fit.Reason)
		return e
	}

	sentences := []string{headline(fit, count)}
	roomWouldNotHelp := fit.TooLarge || slices.Contains([]model.Limit{model.LimitStale, model.LimitProvider, model.LimitClass}, fit.LimitedBy)
	if isOnHost && fit.Fits < count && !roomWouldNotHelp {
		q := question{state: state, node: node, asker: cluster, fit: fit, count: count, now: now}
		occupancy := node.Occupancy()
		if fit.LimitedBy != model.LimitFrozen {
			sentences = append(sentences, q.explainRoom(&e, occupancy)...)
		}
		sentences = append(sentences, q.explainWhen(&e, occupancy))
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

// holders adds up the charges of each cluster, and lists by itself what belongs to none. The largest come first.
func holders(node ledger.Node) (list []model.Holder) {
	type holding struct {
		room     model.Room
		machines int
	}
	byHolder := map[model.Holder]*holding{}
	for charge := range node.Book.Charges() {
		holder := model.Holder{Name: cmp.Or(charge.Cluster, charge.Name), IsCluster: charge.Cluster != ""}
		if byHolder[holder] == nil {
			byHolder[holder] = &holding{}
		}
		held := byHolder[holder]
		held.room.Add(node.Book.SizeOfEach(charge).Times(charge.Count))
		held.machines += charge.Count
	}
	for holder, held := range byHolder {
		holder.Machines, holder.Amount = held.machines, held.room.Amount()
		list = append(list, holder)
	}
	slices.SortFunc(list, func(a, b model.Holder) int {
		return cmp.Or(cmp.Compare(b.Memory, a.Memory), cmp.Compare(a.Name, b.Name))
	})
	return list
}
