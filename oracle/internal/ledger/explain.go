package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// mostProjections bounds the search for when more will fit.
const mostProjections = 100

// Explanation says why a number of machines do not fit, and what would change that.
type Explanation struct {
	Fit   Fit
	Count int
	// Shortfall is the room that is missing, others' guarantees included.
	Shortfall Amount
	// Holders are those with room on the host, the largest first.
	Holders []Holder
	// WouldHaveToGo is a small set of machines, none guaranteed, whose room would do. It is empty if there is none.
	WouldHaveToGo []Machine
	// MoreAt is when, within a week, MoreFits machines will fit by what is already known. It is zero for never.
	MoreAt   time.Time
	MoreFits int
	// Summary is all this in a few sentences.
	Summary string
}

// Holder is a cluster, or a VM or reservation that belongs to none.
type Holder struct {
	Name      string
	IsCluster bool
	Machines  int
	Amount
}

// Explain answers for count machines of a class. The error is a *Refusal.
func (l *Ledger) Explain(class, cluster string, count int, now time.Time) (Explanation, error) {
	if err := (Request{Count: count, MinCount: count, TTL: DefaultTTL}).checkAmounts(); err != nil {
		return Explanation{}, err
	}
	fit, err := l.Class(class, cluster, now)
	if err != nil {
		return Explanation{}, err
	}
	return l.explain(fit, cluster, count, now), nil
}

// ExplainShape is Explain for one VM of a shape that is no class.
func (l *Ledger) ExplainShape(host string, shape Shape, cluster string, now time.Time) (Explanation, error) {
	fit, err := l.Shape(host, shape, cluster, now)
	if err != nil {
		return Explanation{}, err
	}
	return l.explain(fit, cluster, 1, now), nil
}

func (l *Ledger) explain(fit Fit, cluster string, count int, now time.Time) Explanation {
	e := Explanation{Fit: fit, Count: count}
	what := "Class " + fit.Class
	if fit.Class == "" {
		what = fmt.Sprintf("A VM with %d vCPUs and %s", fit.Shape.CPUs, fit.Shape.Memory)
	}
	sentences := []string{fmt.Sprintf("%s has room for %d of the %d wanted, limited by %s: %s.", what, fit.Fits, count, fit.LimitedBy, fit.Reason)}
	if fit.Fits >= count {
		sentences[0] = fmt.Sprintf("%s has room for %d, and %d wanted.", what, fit.Fits, count)
	}
	h := l.hosts[fit.Host]
	if h != nil && h.read {
		e.Holders = h.holders()
	}
	if h != nil && fit.Fits < count && !fit.TooLarge && !slices.Contains([]Limit{LimitStale, LimitProvider, LimitClass}, fit.LimitedBy) {
		if fit.LimitedBy != LimitFrozen {
			sentences = append(sentences, l.explainRoom(&e, h, cluster, now)...)
		}
		sentences = append(sentences, l.explainWhen(&e, h, cluster, now))
	}
	e.Summary = strings.Join(sentences, " ")
	return e
}

func (h *host) holders() []Holder {
	type key struct{ cluster, name string }
	rooms, counts := map[key]room{}, map[key]int{}
	for row := range h.rows() {
		k := key{cluster: row.Cluster}
		if row.Cluster == "" {
			k.name = row.Name
		}
		rooms[k], counts[k] = rooms[k].plus(h.roomOf(row.Shape, row.Count)), counts[k]+row.Count
	}
	var holders []Holder
	for k, r := range rooms {
		holders = append(holders, Holder{cmp.Or(k.cluster, k.name), k.cluster != "", counts[k], r.amount()})
	}
	slices.SortFunc(holders, func(a, b Holder) int { return cmp.Or(cmp.Compare(b.Memory, a.Memory), cmp.Compare(a.Name, b.Name)) })
	return holders
}

func (l *Ledger) explainRoom(e *Explanation, h *host, cluster string, now time.Time) (sentences []string) {
	z, wanted := l.horizon(now), h.roomOf(e.Fit.Shape, e.Count)
	current, use := z.moments[0].stakeOf(h, cluster), h.total.use[cluster]
	if current.limit != nil && h.roomOfAll(current.limit).beyond(use).holds(wanted, LimitMemory, LimitCPU) == 0 {
		return []string{"Only a higher limit, or fewer machines of its own, would help."}
	}
	short := l.shortfall(z, h, wanted, cluster)
	canBeFreed := true
	if len(short) > 0 {
		e.Shortfall = short.amount()
		e.WouldHaveToGo, canBeFreed = l.leastToGo(z, h, wanted, cluster)
		sentences = append(sentences, fmt.Sprintf("Host %s is short of %s.", h.cfg.Name, short))
	}
	var holders, names []string
	for _, holder := range e.Holders[:min(len(e.Holders), 3)] {
		holders = append(holders, fmt.Sprintf("%s (%s)", holder.Name, holder.Memory))
	}
	if len(holders) > 0 {
		sentences = append(sentences, "The largest holders are "+listed(holders)+".")
	}
	for _, m := range e.WouldHaveToGo {
		names = append(names, m.Name)
	}
	if len(names) > 0 {
		sentences = append(sentences, h.explainRemoval(e, listed(names)))
	}
	if len(short) == 0 {
		sentences = append(sentences, "The host's budget has the room, so no machine is named: it is the limit above that must lift.")
	}
	if !canBeFreed {
		sentences = append(sentences, "No removal would be enough, short of a control plane, a guaranteed machine or the asker's own: "+
			"ask for less, lower a guarantee, or give the host more room.")
	}
	return sentences
}

// explainRemoval promises a fit only if the host's other limits would allow it too.
func (h *host) explainRemoval(e *Explanation, names string) string {
	a := h.openAccount()
	a.remove(e.WouldHaveToGo)
	later, t := h.afterRefund(a)
	for _, left := range later.limits(t, e.Fit.Shape) {
		if left.fits < e.Count {
			return fmt.Sprintf("The budget would have the room without %s, but even then %s.", names, left.reason())
		}
	}
	return "It would fit without " + names + "."
}

// shortfall is the room that is missing at the worst moment of the horizon.
func (l *Ledger) shortfall(z horizon, h *host, wanted room, cluster string) room {
	short := wanted.beyond(h.free(h.total))
	for i := range z.moments {
		short = short.atLeast(l.shortfallAt(z, i, h, wanted, cluster))
	}
	return short
}

// shortfallAt leaves out the holds that will have ended by the ith moment.
func (l *Ledger) shortfallAt(z horizon, i int, h *host, wanted room, cluster string) room {
	m := z.moments[i]
	t := l.chargedAt(h)(m.at)
	withOthers := wanted
	for _, u := range h.unmetGuarantees(m, t.use, cluster) {
		withOthers = withOthers.plus(u.room)
	}
	ownNow := h.roomOfAll(z.moments[0].stakeOf(h, cluster).guarantee).beyond(h.total.use[cluster])
	ownThen := h.roomOfAll(m.stakeOf(h, cluster).guarantee).beyond(t.use[cluster])
	need := room{}
	for d := range wanted {
		if need[d] = wanted[d]; wanted[d] > max(ownNow[d], ownThen[d]) {
			need[d] = withOthers[d]
		}
	}
	return need.beyond(h.free(t))
}

// leastToGo takes the fewest machines whose room would do, and of equally few the smallest.
// It reports false if no choice would do.
func (l *Ledger) leastToGo(z horizon, h *host, wanted room, asker string) ([]Machine, bool) {
	lastShort := z.moments[0].at
	for i, m := range z.moments {
		if len(l.shortfallAt(z, i, h, wanted, asker)) > 0 {
			lastShort = m.at
		}
	}
	a, endsAnyway := h.openAccount(), l.expiredBy(lastShort)
	candidates := filter(a.machines, func(m Machine) bool {
		isAskers := asker != "" && m.Cluster == asker
		return !m.ControlPlane && !isAskers && !endsAnyway(m)
	})
	slices.SortStableFunc(candidates, func(x, y Machine) int {
		return cmp.Or(cmp.Compare(x.Shape.Memory, y.Shape.Memory), cmp.Compare(x.Shape.CPUs, y.Shape.CPUs))
	})
	return a.payers(z, candidates).fewest(l.shortfall(z, h, wanted, asker).beyond(a.freed()))
}
