package doctor

import (
	"maps"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// checkDataDisks warns of each class whose machines come and go with a disk for Longhorn's replicas.
func (f *findings) checkDataDisks(s survey) {
	for _, class := range s.omni.View.Classes {
		if why := s.whyScaled(class.Name); class.DataDisk && why != "" {
			f.Add(model.LevelWarning, "class "+class.Name, "it has a data disk, and %s, so Longhorn may put replicas on machines that come and go: "+
				"use a class without that disk, as docs/longhorn.md describes", why)
		}
	}
}

// whyScaled says what shows that a class's machines come and go, or is empty.
func (s survey) whyScaled(class string) string {
	for _, set := range s.omni.View.Sets {
		if set.ByAdapter && set.Class == class {
			return "an adapter of cluster " + set.Cluster + " uses it"
		}
	}
	clusters := s.cfg.Ledger.Clusters
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		if slices.Contains(clusters[name].ClassNames(), class) {
			return "the terms of cluster " + name + " name it"
		}
	}
	return ""
}
