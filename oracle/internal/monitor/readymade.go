package monitor

import (
	"fmt"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// lookAtReadyMade records the handovers of ready-made machines. They are no VMs, so only their sets show that they have gone.
// The view of Omni must be fresh.
func (m *Monitor) lookAtReadyMade() {
	for id, owed := range m.owed {
		if owed.Host != "" {
			continue
		}
		isThere := slices.ContainsFunc(m.Oracle.Sets(), func(set model.Set) bool { return set.ID == id && !set.TearingDown })
		switch {
		case !isThere:
			delete(m.owed, id)
			m.recordHandover(owed, history.Event{
				Topic:   topicOf(history.MachineReclaimed, owed.Machine),
				Message: fmt.Sprintf("cluster %s handed over machine %s of class %s", owed.Cluster, owed.Name, owed.Class),
			})
		case m.Now().Sub(owed.at) > settleGrace:
			delete(m.owed, id)
		}
	}
}
