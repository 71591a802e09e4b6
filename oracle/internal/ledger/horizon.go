package ledger

import (
	"maps"
	"slices"
	"time"
)

// horizon is the terms in force, followed by each change within the lead time.
// It holds for calendar times in [from, until).
type horizon struct {
	from, until time.Time
	moments     []moment
}

// moment is all clusters' terms from one instant on.
type moment struct {
	at    time.Time
	terms map[string]Terms
	// stakes holds the guarantees and limits of each host, in the order of their clusters.
	stakes map[*host][]stake
	// unmeasured holds the clusters with a guarantee whose class is missing or unusable.
	unmeasured map[string]bool
}

// stake is one cluster's terms on one host. limit is nil where there is none.
type stake struct {
	cluster          string
	guarantee, limit []batch
}

type batch struct {
	shape Shape
	count int
	// interfaces are those of the class.
	interfaces []string
}

// horizon is cached by Expire, so that an answer does not walk the schedule.
func (l *Ledger) horizon(now time.Time) horizon {
	at := l.cfg.Calendar.Time(now)
	if l.cached.holdsAt(at) {
		return l.cached
	}
	return l.horizonAt(at)
}

func (z horizon) holdsAt(at time.Time) bool { return !at.Before(z.from) && at.Before(z.until) }

func (l *Ledger) horizonAt(at time.Time) horizon {
	z := horizon{from: at, until: at.Add(day), moments: []moment{l.momentAt(at)}}
	for _, change := range l.cfg.changes(at.Add(-week), at.Add(day+l.cfg.Lead)) {
		switch notice := change.Add(-l.cfg.Lead); {
		case !change.After(at):
			z.moments[0].at = change
		case notice.After(at):
			z.until = earliest(z.until, notice)
		default:
			z.until = earliest(z.until, change)
			z.moments = append(z.moments, l.momentAt(change))
		}
	}
	return z
}

func (l *Ledger) momentAt(at time.Time) moment {
	m := moment{at: at, terms: map[string]Terms{}, stakes: map[*host][]stake{}, unmeasured: map[string]bool{}}
	for _, name := range slices.Sorted(maps.Keys(l.cfg.Clusters)) {
		terms := l.cfg.Clusters[name].termsAt(l.cfg.Timezone, at)
		m.terms[name] = terms
		for class, count := range terms.Guarantee {
			if count > 0 && l.measuringStick(class).host == nil && !l.classes[class].ReadyMade {
				m.unmeasured[name] = true
			}
		}
		guarantees, limits := l.batches(terms.Guarantee), l.batches(terms.Limit)
		for h, guarantee := range guarantees {
			m.stakes[h] = append(m.stakes[h], stake{name, guarantee, limits[h]})
			delete(limits, h)
		}
		for h, limit := range limits {
			m.stakes[h] = append(m.stakes[h], stake{cluster: name, limit: limit})
		}
	}
	return m
}

// batches sorts counts of classes by host. A class without a host measures nothing; see policyWarnings.
func (l *Ledger) batches(counts map[string]int) map[*host][]batch {
	byHost := map[*host][]batch{}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if p := l.measuringStick(name); p.host != nil {
			byHost[p.host] = append(byHost[p.host], batch{shape: p.shape, count: counts[name], interfaces: l.classes[name].Interfaces})
		}
	}
	return byHost
}

func (l *Ledger) measuringStick(class string) placement {
	if c := l.classes[class]; c.Shape.Memory > 0 && !c.ReadyMade {
		return l.place(c.ProviderID, c.Shape)
	}
	return placement{}
}

func (m moment) stakeOf(h *host, cluster string) stake {
	for _, s := range m.stakes[h] {
		if s.cluster == cluster {
			return s
		}
	}
	return stake{}
}
