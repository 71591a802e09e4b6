package clustered_test

import (
	"testing"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func TestACloneThatIsStillOffTakesRoomWhereItCanStart(t *testing.T) {
	s := newSite(t, 8, 32)
	s.view.Pins, s.view.Nodes[0].Balanced, s.view.Nodes[1].Balanced = false, true, true
	s.read().run("m16", "dev", "a")
	s.omni.Requests[0].Shape.Node, s.view.VMs[0].State = "", model.VMStopped
	requireFits(t, s.read(), "m16", 1, model.LimitMemory, "")
}
