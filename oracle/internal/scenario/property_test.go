package scenario

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/headroom-oracle/headroom/internal/seeded"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

var monday = time.Date(2027, time.February, 1, 0, 0, 0, 0, time.UTC)

func TestNoOrderOfGrantsTakesAnothersGuarantee(outer *testing.T) {
	base, classes := loadPolicy(outer, "hosts: [{cpu: {ratio: 2}}]"), rapid.SampledFrom(slices.Sorted(maps.Keys(sizes)))
	cases := 0
	seeded.Check(outer, func(t *rapid.T) {
		type claim struct {
			class string
			count int
		}
		cfg, claims := base, map[string]claim{}
		cfg.Clusters = map[string]model.ClusterPolicy{}
		for _, name := range []string{"a", "b", "c"} {
			claims[name] = claim{classes.Draw(t, "class"), rapid.IntRange(1, 3).Draw(t, "count")}
			terms := model.Terms{Guarantee: map[string]int{claims[name].class: claims[name].count}}
			cfg.Clusters[name] = model.ClusterPolicy{Terms: terms}
			if rapid.Bool().Draw(t, "starts within the lead") {
				cfg.Clusters[name] = model.ClusterPolicy{Shifts: []model.Shift{{Window: model.Window{Days: [7]bool{time.Monday: true}, From: 10 * time.Minute}, Terms: terms}}}
			}
		}
		s := newSite(cfg, model.GiB.Times(rapid.Int64Range(170, 300).Draw(t, "RAM")))
		s.nas.Datasets[0].Available = model.GiB.Times(rapid.Int64Range(1100, 3000).Draw(t, "disk"))
		s.at(monday)

		// Each creditor stays with its own class, so that what is left of its guarantee is whole machines.
		has := map[string]int{}
		for range rapid.IntRange(5, 30).Draw(t, "requests") {
			cluster := rapid.SampledFrom([]string{"a", "b", "c", "x", "y"}).Draw(t, "cluster")
			class := claims[cluster].class
			if class == "" {
				class = classes.Draw(t, "class")
			}
			has[cluster] += len(s.grow(cluster, class, rapid.IntRange(1, 6).Draw(t, "count")))
		}
		s.at(monday.Add(10 * time.Minute))
		for _, name := range rapid.Permutation([]string{"a", "b", "c"}).Draw(t, "order") {
			missing := max(claims[name].count-has[name], 0)
			require.Len(t, s.grow(name, claims[name].class, missing), missing, "cluster %s", name)
			cases += min(missing, 1)
		}
		require.Empty(t, s.Debts(s.now))
	})
	require.Positive(outer, cases)
}
