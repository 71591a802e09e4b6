package ledger

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/debt"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// returnTime is for how long a ready-made machine that no set has, and that is not available, is taken to be on its way back.
// Omni wipes and reboots it meanwhile. To count it as lost would cost a second machine for the same debt.
const returnTime = 15 * time.Minute

// Stock is all the ready-made machines. Its resources are their classes, and a machine counts as one of each class that matches it.
type Stock struct{ state *State }

func oneOf(classes ...string) (size model.Room) {
	for _, class := range classes {
		size = append(size, model.Part{Resource: model.ResourceMachines(class), Amount: 1})
	}
	return size
}

// Host implements Commons.
func (Stock) Host() string { return "" }

// Terms implements Commons.
func (k Stock) Terms() *Terms { return k.state.termsOn(nil) }

// Horizon implements Commons.
func (k Stock) Horizon(now time.Time) []share.Moment {
	return k.Terms().HorizonAt(k.state.cfg.Calendar.Time(now))
}

// SizeOf implements Commons.
func (Stock) SizeOf(fit model.Fit) model.Room { return oneOf(fit.Class) }

func (k Stock) freshness(now time.Time) model.Freshness { return k.state.omniFreshness(now) }

// Occupancy implements Commons. A promise counts against its own class only, since that is all that is certain.
func (k Stock) Occupancy() share.Occupancy {
	s := k.state
	occupancy := share.Occupancy{Use: map[string]model.Room{}}
	add := func(occupant share.Occupant) {
		occupancy.Occupants = append(occupancy.Occupants, &occupant)
		if occupant.IsWorker() {
			occupancy.Use[occupant.Cluster] = occupancy.Use[occupant.Cluster].Plus(occupant.Size)
		}
	}
	for _, machine := range s.omni.view.ReadyMade {
		switch set := s.omni.sets[machine.Set]; {
		case set != nil:
			add(share.Occupant{Machine: new(rowOfReadyMade(machine, *set)), Size: oneOf(machine.Classes...)})
		case k.isTakenOnceFree(machine):
		case machine.Available || s.omni.view.AsOf.Sub(s.omni.awaySince[machine.ID]) < returnTime:
			occupancy.Free.Add(oneOf(machine.Classes...))
		}
	}
	for _, row := range s.readyMadeRows() {
		promise := share.Occupant{Machine: &row, Size: oneOf(row.Class)}
		if r, isReserved := s.Reservation(row.Reservation); isReserved && r.Kind == model.KindHold {
			promise.Ends = s.cfg.Calendar.Time(r.ExpiresAt)
			occupancy.FirstEnd = earliest(occupancy.FirstEnd, promise.Ends)
		}
		for range min(row.Count, model.MaxCount) {
			add(promise)
			occupancy.Free = occupancy.Free.Minus(promise.Size)
		}
	}
	slices.SortStableFunc(occupancy.Occupants, share.NewestFirst)
	return occupancy.Without((*share.Occupant).IsLeaving)
}

func rowOfReadyMade(machine model.ReadyMadeMachine, set model.Set) model.Machine {
	row := rowOfSet(set, placement{shape: machine.Shape}, 1)
	row.Name, row.Line = machine.ID, model.LineVMs
	if !set.TearingDown {
		row.State = model.MachineState(model.VMRunning)
	}
	return row
}

// isTakenOnceFree says that a set which takes every machine of its class would get this one.
func (k Stock) isTakenOnceFree(machine model.ReadyMadeMachine) bool {
	return slices.ContainsFunc(k.state.omni.unlimited, func(class string) bool { return slices.Contains(machine.Classes, class) })
}

// Scene implements Commons.
func (k Stock) Scene(occupancy share.Occupancy, now time.Time) debt.Scene {
	s := k.state
	scene := s.scene(k, occupancy, now)
	byID := map[string]model.ReadyMadeMachine{}
	for _, machine := range s.omni.view.ReadyMade {
		byID[machine.ID] = machine
		scene.Smallest = scene.Smallest.AtLeast(oneOf(machine.Classes...))
	}
	scene.CanUse = func(cluster string, occupant *share.Occupant) bool {
		machine := byID[occupant.Name]
		return canAdopt(s.omni.view.Clusters[cluster], machine) && !k.isTakenOnceFree(machine)
	}
	return scene
}

// FitsAssuming implements Commons.
func (k Stock) FitsAssuming(occupancy share.Occupancy, horizon []share.Moment, fit model.Fit, asker string) int {
	fits := occupancy.Free.Fits(oneOf(fit.Class))
	return min(fits, k.boundOn(fit.Class, occupancy, horizon, fit.Class, asker).Fits)
}

// shareBound also protects the other classes that match the available machines, since Omni may pick any of those.
func (k Stock) shareBound(horizon []share.Moment, fit model.Fit, asker string) (_ model.Bound, inForce bool) {
	if !slices.ContainsFunc(horizon, share.Moment.HasTerms) {
		return model.Bound{}, false
	}
	s, occupancy := k.state, k.Occupancy()
	// inCommon counts, for each class, the machines that the asker might get and that this class matches too.
	inCommon := map[string]int{fit.Class: model.NoBound}
	for _, machine := range s.availableOf(fit.Class) {
		for _, class := range machine.Classes {
			inCommon[class] = min(inCommon[class], model.NoBound-1) + 1
		}
	}
	tightest := model.Unbounded()
	for _, class := range slices.Sorted(maps.Keys(inCommon)) {
		// A grant counts only on machines that are available now, and on every promise that could take one.
		available := s.availableOf(class)
		occupancy.Free = model.Room{{Resource: model.ResourceMachines(class), Amount: int64(len(available) - s.promisesOn(available))}}
		if bound := k.boundOn(class, occupancy, horizon, fit.Class, asker); bound.Fits < inCommon[class] {
			tightest = model.Tightest(tightest, bound)
		}
	}
	return tightest, tightest.Fits < model.NoBound
}

// boundOn is how many machines that one class matches the terms let a cluster take, when it asks for those of another or the same.
func (k Stock) boundOn(class string, occupancy share.Occupancy, horizon []share.Moment, wanted, asker string) model.Bound {
	one := oneOf(class)
	ownNow := horizon[0].Entitlement(asker, occupancy.Use)
	tightest := model.Bound{Fits: ownNow.FitsUnderLimit(one), Reason: func() string {
		return fmt.Sprintf("cluster %s is limited to %d of class %s, and has %d", asker, ownNow.Limit.Fits(one), class, ownNow.Use.Fits(one))
	}}
	for i, moment := range horizon {
		then := occupancy.At(moment.From)
		entitlements := share.Entitlements(moment, then.Use, func() model.Room { return then.Free })
		kept := entitlements.SumKeptFrom(asker)
		if kept.Fits(one) == 0 {
			continue
		}
		own := ownNow.Unused.AtLeast(entitlements.Of(asker).Unused).Fits(oneOf(wanted))
		tightest = model.Tightest(tightest, model.Bound{Fits: max(then.Free.Minus(kept).Fits(one), own), Reason: func() string {
			return k.state.fromMoment(i, moment, describeKept(entitlements, asker, model.LimitMachines))
		}})
	}
	return tightest
}

func (s *State) availableOf(class string) (available []model.ReadyMadeMachine) {
	for _, machine := range s.omni.view.ReadyMade {
		if machine.Available && slices.Contains(machine.Classes, class) {
			available = append(available, machine)
		}
	}
	return available
}
