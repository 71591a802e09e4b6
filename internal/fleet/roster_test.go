package fleet

import (
	"log/slog"
	"testing"

	"github.com/cosi-project/runtime/pkg/state"
	"github.com/cosi-project/runtime/pkg/state/impl/inmem"
	"github.com/cosi-project/runtime/pkg/state/impl/namespaced"
	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/siderolabs/omni/client/pkg/omni/resources/siderolink"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/omniconn"
)

func TestTheRosterKnowsTheMachinesOfEveryCluster(t *testing.T) {
	resources := state.WrapCore(namespaced.NewState(inmem.Build))
	for uuid, cluster := range map[string]string{"a1": "prod", "b1": "copy", "c1": "dev"} {
		status := omni.NewClusterMachineStatus(uuid)
		status.Metadata().Labels().Set(omni.LabelCluster, cluster)
		status.Metadata().Labels().Set(omni.ClusterMachineStatusLabelNodeName, "cp-1")
		require.NoError(t, resources.Create(t.Context(), status))
	}
	require.NoError(t, resources.Create(t.Context(), siderolink.NewLink("spare", &specs.SiderolinkSpec{})))
	f, err := New(Options{Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	watch, err := omniconn.Over(resources).Watch(t.Context(), f.mirror.members, f.mirror.links)
	require.NoError(t, err)
	watch.Stop()

	for uuid, want := range map[string]struct {
		cluster string
		known   bool
	}{"a1": {"prod", true}, "spare": {"", true}, "stranger": {"", false}} {
		cluster, known := roster{f}.Machine(uuid)
		assert.Equal(t, want.cluster, cluster, uuid)
		assert.Equal(t, want.known, known, uuid)
	}
	here, elsewhere := roster{f}.CountNamed("cp-1", "prod")
	assert.Equal(t, 1, here)
	assert.Equal(t, 2, elsewhere)
}
