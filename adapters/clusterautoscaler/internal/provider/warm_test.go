package provider

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

func (f fixture) warmShares() (shares []int) {
	for _, g := range f.provider.groups() {
		shares = append(shares, g.warm)
	}
	return shares
}

func TestWarmMachinesAreSharedOutAmongTheGroupsOfTheirClass(t *testing.T) {
	t.Parallel()
	large := Group{Spec: fleet.Spec{Group: "large", Class: "large"}, Max: 10}
	f := start(t, large, smallGroup("first", 0, 2), smallGroup("second", 0, 4))
	f.SetWarm("small", 3)
	assert.Equal(t, []int{0, 2, 1}, f.warmShares())
	f.SetWarm("small", 9)
	assert.Equal(t, []int{0, 2, 4}, f.warmShares(), "no group goes past its max")

	f.SetWarm("small", 3)
	require.NoError(t, f.increase("second", 2))
	assert.Equal(t, []int{0, 1, 2}, f.warmShares(), "machines that exist count first")

	require.NoError(t, f.Omni.AddSet(omnisim.Set{Cluster: "dev", Class: "small", Count: 2}))
	f.Await(func(c *assert.CollectT) {
		assert.Equal(c, []int{0, 0, 1}, f.warmShares(), "and before them, the user's own")
	})
}

func TestWarmingUpAsksOnlyForWhatFitsAndIsMissing(t *testing.T) {
	t.Parallel()
	f := start(t, smallGroup("workers", 0, 10))
	f.SetWarm("small", 3)
	f.SetFits("small", 2, "memory is short")
	for _, want := range []int{2, 3, 3} {
		f.provider.warmUp(t.Context())
		assert.Len(t, f.Staying(), want)
	}
	assert.Len(t, f.Oracle.Requests(), 2)
	assert.Equal(t, sizes{min: 3, target: 3, max: 5}, f.sizes("workers"))
}
