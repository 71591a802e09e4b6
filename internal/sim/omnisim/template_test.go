package omnisim_test

import (
	"io"
	"strings"
	"testing"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/siderolabs/omni/client/pkg/template/operations"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

const clusterTemplate = `kind: Cluster
name: lab
kubernetes: {version: v1.34.1}
talos: {version: v1.13.5}
---
kind: ControlPlane
machineClass: {name: metal, size: 1}
---
kind: Workers
machineClass: {name: metal, size: 1}
`

func TestTemplateSyncSparesOnlyHiddenResources(t *testing.T) {
	f := start(t)
	sync := func() {
		require.NoError(t, operations.SyncTemplate(f.ctx, strings.NewReader(clusterTemplate), io.Discard, f.operator, operations.SyncOptions{}, nil))
	}
	addSet := func(id, layersOn string, labels map[string]string) []resource.Resource {
		extensions := omni.NewExtensionsConfiguration(id)
		extensions.Metadata().Labels().Set(omni.LabelCluster, "lab")
		extensions.Metadata().Labels().Set(omni.LabelMachineSet, layersOn)
		for key, value := range labels {
			extensions.Metadata().Labels().Set(key, value)
		}
		require.NoError(t, f.operator.Create(f.ctx, extensions))
		require.NoError(t, f.AddPatch(omnisim.Patch{ID: id, Cluster: "lab", Set: layersOn, Data: "machine: {}", Labels: labels}))
		require.NoError(t, f.AddSet(omnisim.Set{ID: id, Cluster: "lab", Class: "metal", Count: 1, Labels: labels}))
		f.await(id, 1)
		return []resource.Resource{omni.NewMachineSet(id), omni.NewConfigPatch(id), extensions}
	}
	for range 5 {
		f.addMetal()
	}
	sync()
	f.await("lab-control-planes", 1)
	oldest := f.await("lab-workers", 1)[0]
	hidden := addSet("lab-hidden", "lab-hidden", map[string]string{omni.LabelManagedByMachineSetNodeController: ""})
	// Sync waits for ever on a layer that has already gone with its set, so these are on a set that stays.
	plain := addSet("lab-plain", "lab-workers", nil)
	require.NoError(t, f.ScaleSet("lab-workers", 2))
	f.await("lab-workers", 2)

	sync()
	for i := range hidden {
		assert.True(t, f.exists(hidden[i])(), hidden[i].Metadata().Type())
		assert.False(t, f.exists(plain[i])(), plain[i].Metadata().Type())
	}
	assert.NotEqual(t, oldest.UUID, f.await("lab-workers", 1)[0].UUID, "sync resets the count, which costs the oldest node")
	var wiped []string
	for _, loss := range f.Losses() {
		wiped = append(wiped, loss.Set)
	}
	assert.ElementsMatch(t, []string{"lab-plain", "lab-workers"}, wiped)

	require.NoError(t, operations.DeleteCluster(f.ctx, "lab", io.Discard, f.operator, operations.SyncOptions{}))
	for _, r := range hidden {
		f.awaitGone(r)
	}
	assert.Empty(t, f.Nodes())
}
