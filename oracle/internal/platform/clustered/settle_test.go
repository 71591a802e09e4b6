package clustered_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/headroom-oracle/headroom/internal/seeded"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Dev takes all the room that it is offered, at any time. Batch is then guaranteed some machines, and takes those.
func TestAGreedyBorrowerGivesWayOnceAndNoNodeIsOverbooked(t *testing.T) {
	drained := 0
	seeded.Check(t, func(t *rapid.T) {
		s := newSite(t, rapid.SliceOfN(rapid.Int64Range(8, 70), 2, 5).Draw(t, "nodes")...)
		sizes := rapid.SampledFrom([]int{4, 8, 16, 32})
		devSize, batchSize := sizes.Draw(t, "dev's size"), sizes.Draw(t, "batch's size")
		devClass, batchClass := fmt.Sprint("m", devSize), fmt.Sprint("m", batchSize)
		for _, node := range s.view.Nodes {
			s.startByHand(node.Name, rapid.Int64Range(0, 8).Draw(t, "by hand"))
		}
		s.after(2 * time.Minute)
		fill := func(class, cluster string, most int) (grown int) {
			for ; grown < most && s.fit(class, cluster).Fits > 0; grown++ {
				s.grow(class, cluster)
			}
			return grown
		}
		atMost := s.fit(batchClass, "").Fits
		devHas := fill(devClass, "dev", 100)
		devKeeps, batchLacks := rapid.IntRange(0, min(devHas, 2)).Draw(t, "dev's guarantee"), rapid.IntRange(1, 4).Draw(t, "batch's guarantee")
		s.setTerms("dev", guaranteed(devClass, devKeeps))
		s.setTerms("batch", guaranteed(batchClass, batchLacks))

		wanted, removed, grewBack := batchLacks, 0, 0
		for range 200 {
			grewBack += fill(devClass, "dev", 100)
			if rapid.Bool().Draw(t, "batch is quick") {
				batchLacks -= fill(batchClass, "batch", batchLacks)
			}
			owed := s.owed()
			if len(owed) == 0 {
				break
			}
			s.remove(owed[rapid.IntRange(0, len(owed)-1).Draw(t, "which goes first")].Set)
			removed++
			require.GreaterOrEqual(t, devHas+grewBack-removed, devKeeps, "dev keeps its guarantee")
		}
		batchLacks -= fill(batchClass, "batch", batchLacks)
		require.Empty(t, s.owed(), "it settles")
		require.Zero(t, grewBack, "no room goes back and forth")
		require.LessOrEqual(t, removed, (wanted-batchLacks)*((batchSize+devSize-1)/devSize), "no machine goes in vain")
		if devKeeps == 0 {
			require.Equal(t, min(wanted, atMost), wanted-batchLacks, "batch gets all that the nodes can hold")
		}
		for _, node := range s.view.Nodes {
			var running model.Bytes
			for _, vm := range s.view.VMs {
				if vm.Node == node.Name {
					running += vm.Memory
				}
			}
			require.LessOrEqual(t, running, node.Memory)
		}
		drained += removed
	})
	require.Greater(t, drained, 50)
}
