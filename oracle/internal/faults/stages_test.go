package faults

import "time"

// A stage is a story with less left to chance. The lack of one rule shows on it within a few seeds.
var (
	nobodyGivesWay = rivals.staged(1500, func(_ string, m *manners, _ *terms) { m.reclaim, m.lends = nil, false })

	allLendAndKeep = rivals.staged(500, func(_ string, m *manners, t *terms) {
		m.reclaim, m.lends = nil, true
		*t = steadyTerms(m.class, 4)
	})

	batchKeepsWhatIsLent = rivals.staged(500, func(cluster string, m *manners, t *terms) {
		*m = manners{class: "general", reclaim: []string{"all"}, lends: true}
		*t = steadyTerms(m.class, 0)
		switch cluster {
		case "batch":
			m.reclaim = nil
		case "dev-eu":
			// A priority makes its pods come late. Nobody gives way to it for that reason.
			m.priority, *t = 1, steadyTerms(m.class, 3)
		default:
			m.reclaim = []string{forGuarantee}
		}
	})

	batchRanksLowest = rivals.staged(700, func(cluster string, m *manners, t *terms) {
		*m = manners{class: "highmem", reclaim: []string{"all"}, priority: 1}
		if cluster == "batch" {
			m.class, m.priority = "general", 0
		}
		*t = steadyTerms(m.class, 0)
	})

	allHaveALimit = rivals.staged(500, func(_ string, m *manners, t *terms) {
		m.reclaim, m.nightLimit = []string{forLimit}, 1
		*t = steadyTerms(m.class, 1)
		t.from, t.to = 0, 4*time.Minute
	})

	halfIsGuaranteed = squeezes.staged(1200, func(cluster string, m *manners, t *terms) {
		*m, *t = manners{class: "highmem", reclaim: []string{forGuarantee}}, steadyTerms("highmem", 0)
		if cluster == "dev" {
			*t = steadyTerms(m.class, 4)
		}
	})

	allYieldToTheHost = squeezes.staged(1200, func(_ string, m *manners, t *terms) {
		*m = manners{class: m.class, reclaim: []string{forHost}}
		*t = steadyTerms(m.class, 1)
	})
)

// staged returns a story of so many steps, in which each cluster's policy is adjusted after it has been drawn.
func (s story) staged(steps int, adjust func(cluster string, m *manners, t *terms)) story {
	setUp := s.setUp
	s.steps = steps
	s.setUp = func(w *world) {
		setUp(w)
		for _, cluster := range clusterNames {
			m, t := w.manners[cluster], w.terms[cluster]
			adjust(cluster, &m, &t)
			w.manners[cluster], w.terms[cluster] = m, t
		}
	}
	return s
}
