package provider

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAHandoverLeavesAGroupItsOldestMachines(t *testing.T) {
	t.Parallel()
	f := start(t, smallGroup("workers", 1, 10))
	f.addNode("workers")
	f.addNode("workers")
	machines := f.Cluster.Machines.List()
	oldest, newest := machines[0], machines[1]
	assert.Equal(t, map[string]string{oldest.Name: "group workers has a min of 1"}, f.provider.keptMachines())

	f.SetOwed(oldest.Name, newest.Name)
	f.Await(func(c *assert.CollectT) {
		f.provider.handOver(t.Context())
		assert.Equal(c, []string{oldest.Name}, f.Staying())
	})
	require.ErrorContains(t, f.provider.removeEmptied(t.Context(), oldest), "has a min of 1")
}
