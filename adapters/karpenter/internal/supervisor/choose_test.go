package supervisor

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/footprint"
)

func TestWhichClustersGetAChild(t *testing.T) {
	clusters := []footprint.Cluster{
		{Name: "wanted", Wanted: true},
		{Name: "indifferent"},
		{Name: "of-a-chart", Left: 3},
		{Name: "to-be-left", Marked: true},
		{Name: "mark-deleted", Left: 3},
		{Name: "finished"},
		{Name: "typo", Mistake: "a typo"},
		{Name: "later-typo", Mistake: "a typo", Marked: true},
		{Name: "Bad_Name", Wanted: true},
	}
	busy := map[string]bool{"mark-deleted": true, "finished": true}
	served, refused := choose(slices.Clone(clusters), busy, false)
	assert.ElementsMatch(t, []string{"wanted", "to-be-left", "mark-deleted", "later-typo"}, slices.Collect(maps.Keys(served)))
	assert.ElementsMatch(t, []string{"typo", "Bad_Name"}, slices.Collect(maps.Keys(refused)))
	assert.Contains(t, refused["Bad_Name"], "cannot start the name of a VM")

	served, _ = choose(clusters, busy, true)
	assert.Equal(t, []string{"wanted"}, slices.Collect(maps.Keys(served)), "an observer has nothing to leave")
}

func TestANewcomerAtTheLimitTakesNobodysPlace(t *testing.T) {
	clusters := []footprint.Cluster{{Name: "a-newcomer", Wanted: true}}
	for i := range MaxClusters {
		clusters = append(clusters, footprint.Cluster{Name: fmt.Sprint("old", i), Wanted: i > 0, Marked: true})
	}
	served, refused := choose(clusters, nil, false)
	assert.Len(t, served, MaxClusters)
	assert.Contains(t, refused["a-newcomer"], "at most 32 clusters")
}
