package catalog

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
)

func TestWhoseLabelATypeGets(t *testing.T) {
	type labels = map[string]string
	const zone, region = corev1.LabelTopologyZone, corev1.LabelTopologyRegion
	types := []v1alpha1.InstanceType{{Name: "near", Zone: "nas", Arch: "amd64"}, {Name: "far", Zone: "nas2", Arch: "amd64"}}
	for name, c := range map[string]struct{ patch, pool, want labels }{
		"the host by default":           {want: labels{zone: "nas"}},
		"a patch's":                     {patch: labels{zone: "cellar", region: "home"}, want: labels{zone: "cellar", region: "home"}},
		"a pool's":                      {pool: labels{zone: "cellar", region: "home"}, want: labels{zone: "cellar", region: "home"}},
		"a pool's over a patch's":       {patch: labels{zone: "attic"}, pool: labels{zone: "cellar"}, want: labels{zone: "cellar"}},
		"its own if a pool selects":     {pool: labels{zone: "nas2"}, want: labels{zone: "nas"}},
		"its own over a patch's then":   {patch: labels{zone: "attic"}, pool: labels{zone: "nas2"}, want: labels{zone: "nas"}},
		"a patch's that a pool repeats": {patch: labels{zone: "nas2"}, pool: labels{zone: "nas2"}, want: labels{zone: "nas2"}},
		"that of a beta key":            {pool: labels{corev1.LabelFailureDomainBetaZone: "cellar"}, want: labels{zone: "cellar"}},
		"its own where it is a fact": {
			patch: labels{corev1.LabelInstanceTypeStable: "mine"}, pool: labels{corev1.LabelArchStable: "arm64"},
			want: labels{corev1.LabelInstanceTypeStable: "near", corev1.LabelArchStable: "amd64"},
		},
	} {
		offers := Offers{names: chosenNames(types, c.patch, c.pool)}
		assert.Subset(t, offers.Labels(types[0]), c.want, name)
	}
}
