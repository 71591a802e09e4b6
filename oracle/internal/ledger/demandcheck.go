package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// checkDemand returns a copy of the demand with its hosts filled in, and without entries of 0 machines.
func (s *State) checkDemand(cluster string, given model.Demand, now time.Time) (demand model.Demand, err error) {
	_, hasReport := s.demands.byCluster[cluster]
	switch {
	case cluster == "":
		return demand, model.Refuse(model.CodeInvalid, "cluster is missing: name the cluster whose pods wait")
	case len(given.Machines)+len(given.Shapes) > model.MaxDemandEntries:
		return demand, model.Refuse(model.CodeInvalid, "a demand has at most %d classes and shapes: list fewer", model.MaxDemandEntries)
	case len(given.Pods) > model.MaxDemandSets:
		return demand, model.Refuse(model.CodeInvalid, "pods has at most %d sets: list fewer", model.MaxDemandSets)
	case !hasReport && len(s.demands.byCluster) >= model.MaxDemands:
		return demand, model.Refuse(model.CodeTooMany, "%d clusters have reported demand, which is the limit: try again later", model.MaxDemands)
	}
	if err := s.checkCluster(cluster); err != nil {
		return demand, err
	}
	for set, pods := range given.Pods {
		if pods < 0 || len(set) > model.MaxNameLength {
			return demand, model.Refuse(model.CodeInvalid, "pods has %d for set %.40q: give a set's ID and a count of 0 or more", pods, set)
		}
	}
	demand.Pods = maps.Clone(given.Pods)
	if demand.Machines, err = s.checkMachinesWanted(given.Machines, now); err != nil {
		return demand, err
	}
	if demand.Shapes, err = s.checkShapesWanted(given.Shapes); err != nil {
		return demand, err
	}
	demand.Replacement, err = s.checkReplacement(given.Replacement)
	return demand, err
}

func (s *State) checkMachinesWanted(given map[string]int, now time.Time) (map[string]int, error) {
	for _, class := range slices.Sorted(maps.Keys(given)) {
		if err := checkCountWanted(given[class]); err != nil {
			return nil, err
		}
		if _, exists := s.catalog.classes[class]; !exists && given[class] > 0 {
			return nil, s.refuseUnknownClass(class, now)
		}
	}
	wanted := maps.Clone(given)
	maps.DeleteFunc(wanted, func(_ string, count int) bool { return count == 0 })
	return wanted, nil
}

func (s *State) checkShapesWanted(given []model.ShapeDemand) (wanted []model.ShapeDemand, err error) {
	for _, entry := range given {
		if entry.Host, err = s.checkShape(entry.Host, entry.Shape); err != nil {
			return nil, err
		}
		if err := checkCountWanted(entry.Count); err != nil {
			return nil, err
		}
		if entry.Count > 0 {
			wanted = append(wanted, entry)
		}
	}
	return wanted, nil
}

func checkCountWanted(count int) error {
	if count < 0 || count > model.MaxCount {
		return model.Refuse(model.CodeInvalid, "a demand for %d machines is out of range: give 0 to %d", count, model.MaxCount)
	}
	return nil
}
