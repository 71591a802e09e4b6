package doctor

import (
	"fmt"
	"maps"
	"slices"

	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// checkClusterNames compares with Omni the clusters that tokens and freezes name, and reads the annotations.
func (f *findings) checkClusterNames(s survey) {
	if !s.hasOmni() {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(s.omni.Misannotated)) {
		f.Add(model.LevelProblem, "cluster "+name, "%s", s.omni.Misannotated[name])
	}
	for _, token := range s.cfg.Tokens {
		for _, name := range token.Clusters {
			if name != access.EveryCluster && s.lacksCluster(name) {
				f.Add(s.levelOfWrongScope(name), "token "+token.Name, "it is for cluster %q, which Omni does not have: check its name%s", name, s.nearestCluster(name))
			}
		}
	}
	for _, freeze := range s.cfg.Ledger.Freezes {
		if name := freeze.Cluster; name != "" && s.lacksCluster(name) {
			f.Add(model.LevelWarning, "freezes", "one is for cluster %q, which Omni does not have: check its name%s", name, s.nearestCluster(name))
		}
	}
}

// levelOfWrongScope tells a slip from a token for a cluster that has gone, or is still to come.
// It is a slip if the nearest cluster has terms or the annotation, and no scaler's token.
func (s survey) levelOfWrongScope(wrong string) model.Level {
	meant := userfile.Nearest(wrong, s.clusterNames())
	_, hasTerms := s.cfg.Ledger.Clusters[meant]
	wantsToken := hasTerms || slices.Contains(s.omni.View.Autoscaled, meant)
	hasToken := slices.ContainsFunc(s.cfg.Tokens, func(token access.Token) bool {
		return slices.Contains(token.Clusters, meant) || slices.Contains(token.Clusters, access.EveryCluster)
	})
	if wantsToken && !hasToken {
		return model.LevelProblem
	}
	return model.LevelWarning
}

func (s survey) clusterNames() []string { return slices.Sorted(maps.Keys(s.omni.View.Clusters)) }

func (s survey) lacksCluster(name string) bool {
	_, exists := s.omni.View.Clusters[name]
	return !exists
}

// nearestCluster ends a message about a name that Omni lacks. It is empty for any other.
func (s survey) nearestCluster(name string) string {
	if name == "" || !s.lacksCluster(name) || len(s.omni.View.Clusters) == 0 {
		return ""
	}
	return fmt.Sprintf("; the nearest name is %q", userfile.Nearest(name, s.clusterNames()))
}
