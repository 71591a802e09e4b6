package ledger

// This file keeps the room of a machine that is being replaced for the machine's own cluster.
// On a full host the old machine must go first, and any other cluster that waits would take its room.

import (
	"fmt"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// replacementGrace is for how long room stays kept for a replacement that does not fit, once the old machine is gone or leaving.
// Its room comes back late, and a ready-made machine is wiped first.
const replacementGrace = 15 * time.Minute

// checkReplacement returns a copy with its host filled in. A class that is missing is only an obstacle, so that the rest of the report counts.
func (s *State) checkReplacement(given *model.Replacement) (_ *model.Replacement, err error) {
	if given == nil {
		return nil, nil
	}
	r := *given
	switch namesShape := r.Host != "" || !r.Shape.Equal(model.Shape{}); {
	case r.Set == "" || len(r.Set) > model.MaxNameLength || len(r.Class) > model.MaxNameLength:
		err = model.Refuse(model.CodeInvalid, "a replacement names the set that goes: give its ID, and no name of over %d characters", model.MaxNameLength)
	case namesShape == (r.Class != ""):
		err = model.Refuse(model.CodeInvalid, "a replacement has either a class or a shape: give one of the two")
	case namesShape:
		r.Host, err = s.checkShape(r.Host, r.Shape)
	}
	return &r, err
}

func isSameReplacement(a, b *model.Replacement) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Set == b.Set && a.Class == b.Class && a.Host == b.Host && a.Shape.Equal(b.Shape)
}

// judgeReplacement notes in a new report whether room is kept for its replacement.
func (s *State) judgeReplacement(cluster string, report *model.DemandReport, before model.DemandReport, now time.Time) {
	r := report.Replacement
	if r == nil {
		return
	}
	obstacle, isStale := s.obstacleToReplacing(cluster, *r, now)
	if obstacle == "" {
		report.ReplacementFitAt = now
		return
	}
	if before.Replacement != nil && before.Replacement.Set == r.Set {
		report.ReplacementFitAt = before.ReplacementFitAt
	}
	set := s.omni.sets[r.Set]
	isTooLateToKeepOld := set == nil || set.TearingDown
	maySoonFit := isStale || now.Before(report.ReplacementFitAt.Add(replacementGrace))
	if !isTooLateToKeepOld || !maySoonFit {
		report.ReplacementObstacle = obstacle
	}
}

// obstacleToReplacing says why the new machine would not be granted once the old one has gone. It is empty if it would.
func (s *State) obstacleToReplacing(cluster string, r model.Replacement, now time.Time) (obstacle string, isStale bool) {
	if set := s.omni.sets[r.Set]; set != nil && set.Cluster != cluster {
		return fmt.Sprintf("set %s is not of cluster %s", r.Set, cluster), false
	}
	fit, err := s.fitOfSuccessor(cluster, r, now)
	if err != nil {
		return err.Error(), s.AwaitsOmni()
	}
	commons, isKnown := s.CommonsOf(fit)
	for _, limit := range []model.Limit{model.LimitStale, model.LimitStore, model.LimitFrozen, model.LimitProvider, model.LimitClass} {
		if _, applies := fit.FitsBy[limit]; applies || !isKnown {
			return fit.Reason, fit.LimitedBy == model.LimitStale
		}
	}

	after := commons.Occupancy().Without(func(occupant *share.Occupant) bool { return occupant.Set == r.Set })
	// Other machines that are leaving may have successors of their own.
	after.Freed = commons.Terms().takenBy(r.Set)
	if commons.FitsAssuming(after, commons.Horizon(now), fit, cluster) == 0 {
		return "the new machine would not fit even in the old one's room: " + fit.Reason, false
	}
	return "", false
}

func (s *State) fitOfSuccessor(cluster string, r model.Replacement, now time.Time) (model.Fit, error) {
	if r.Class != "" {
		return s.FitClass(r.Class, cluster, now)
	}
	return s.FitShape(r.Host, r.Shape, cluster, now)
}

// measureSuccessors turns the replacements that are kept into room.
func (t *Terms) measureSuccessors() {
	for cluster, report := range t.state.demands.byCluster {
		r := report.KeptReplacement()
		if r == nil {
			continue
		}
		wanted := model.Demand{Machines: map[string]int{r.Class: 1}}
		if r.Class == "" {
			wanted = model.Demand{Shapes: []model.ShapeDemand{{Host: r.Host, Shape: r.Shape, Count: 1}}}
		}
		batches := t.batchesWanted(wanted)
		if len(batches) == 0 {
			continue
		}
		if t.successors == nil {
			t.successors = map[string]share.Creditor{}
		}
		t.successors[cluster] = share.Creditor{Name: cluster, Lacks: share.RoomOf(batches).Beyond(t.takenBy(r.Set)), Batches: batches}
	}
}

// takenBy is the room that a set is still charged for here, also while it is leaving.
func (t *Terms) takenBy(set string) (taken model.Room) {
	if t.book == nil {
		machines := t.state.omni.view.ReadyMade
		if i := slices.IndexFunc(machines, func(machine model.ReadyMadeMachine) bool { return machine.Set == set }); i >= 0 {
			return oneOf(machines[i].Classes...)
		}
		return nil
	}
	for charge := range t.book.Charges() {
		if charge.Set == set {
			taken.Add(t.book.SizeOfEach(charge).Times(charge.Count))
		}
	}
	return taken
}
