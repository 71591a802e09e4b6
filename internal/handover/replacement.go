package handover

import (
	"cmp"
	"context"
	"slices"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/oraclefeed"
)

// Replacement names a machine that is to be drained although nobody is owed it. The zero value names none.
type Replacement struct {
	Machine string
	// Purpose is in words that can follow "for".
	Purpose string
	// Paused holds the drain where it is, as a gap in the view of the oracle does.
	Paused bool
}

// withReplacement is a report in which the machine that is being replaced is owed at once.
// So every rule of a handover holds for it too.
type withReplacement struct {
	oracleReport
	replacement Replacement
}

func (r withReplacement) CanJudge(set, class string) bool {
	return r.oracleReport.CanJudge(set, class) && (set != r.replacement.Machine || !r.replacement.Paused)
}

func (r withReplacement) Debt(set string) (oraclefeed.Debt, bool) {
	if debt, owed := r.oracleReport.Debt(set); owed || set != r.replacement.Machine {
		return debt, owed
	}
	return oraclefeed.Debt{Purpose: r.replacement.Purpose}, true
}

func (h *Handover) report() oracleReport { return withReplacement{h.feed.Latest(), h.replacement} }

// Replace names the machine that the next rounds drain for a replacement.
func (h *Handover) Replace(replacement Replacement) { h.replacement = replacement }

// IsDraining says whether any drain has yet to end or be undone.
func (h *Handover) IsDraining() bool { return len(h.drains) > 0 }

// Prospect is what is known of a drain before its node is cordoned.
type Prospect struct {
	// Stays says why the machine cannot be drained now, or is empty.
	Stays string
	// Doubtful says that a disruption budget allows no eviction. It may yet lift after the cordon.
	Doubtful bool
}

// Foresee judges a machine that would be drained without notice. It also tells of a drain that has lately failed.
func (h *Handover) Foresee(ctx context.Context, m fleet.Machine) (Prospect, error) {
	seen, err := readNode(ctx, h.kube, m.NodeName)
	if err != nil {
		return Prospect{}, err
	}
	protected := "it has no Node"
	if seen.node != nil {
		protected = doNotDisrupt(seen.node, seen.pods)
	}
	return Prospect{
		Stays:    cmp.Or(m.Pinned, protected, h.failures.reason(m.Name)),
		Doubtful: slices.ContainsFunc(seen.budgetsInPlay(), isSpent),
	}, nil
}

// whyOver words the end of a drain that is no longer asked for.
func (d *drain) whyOver() string {
	if d.replaces {
		return "its replacement was called off"
	}
	return "it is no longer owed"
}
