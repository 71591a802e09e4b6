package doctor

import (
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// checkNodes says what was found on each node. The host's own warnings name those that are out.
func (f *findings) checkNodes(b model.Budget, spareNodes int) {
	subject, inService := "host "+b.Host, 0
	for _, node := range b.Nodes {
		if node.Problem != "" {
			continue
		}
		inService++
		memory := node.Memory
		f.Add(model.LevelOK, subject, "node %s has %s of %s free for guests; its storages: %s",
			node.Name, max(0, memory.Free), memory.Total, model.Listed(storageNames(node.Pools)))
		if memory.SystemUse > memory.SystemReserve {
			f.Add(model.LevelWarning, subject, "the system of node %s uses %s, and systemReserve is %s: raise it, so that this room is always kept",
				node.Name, memory.SystemUse, memory.SystemReserve)
		}
	}
	if len(b.Pools) > 0 {
		f.Add(model.LevelOK, subject, "its shared storages: %s", model.Listed(storageNames(b.Pools)))
	}
	switch {
	case inService == 0:
		f.Add(model.LevelProblem, subject, "no node can start a VM: bring one back")
	case spareNodes >= len(b.Nodes):
		f.Add(model.LevelProblem, subject, "spareNodes is %d, so all its nodes are kept spare and nothing fits: lower it", spareNodes)
	}
}

func storageNames(pools []model.PoolBudget) (names []string) {
	for _, pool := range pools {
		names = append(names, pool.Pool)
	}
	return names
}

func (s survey) spareNodesOf(host string) int {
	if i := slices.IndexFunc(s.hosts, func(h hostSurvey) bool { return h.Name == host }); i >= 0 {
		return s.hosts[i].SpareNodes
	}
	return 0
}
