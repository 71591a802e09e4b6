package ledger_test

import (
	"strings"
	"testing"

	"github.com/headroom-oracle/headroom/oracle/internal/platform/truenas"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func disksIn(prefixes ...string) model.Shape {
	shape := model.Shape{CPUs: 1, Memory: model.GiB}
	for _, prefix := range prefixes {
		shape.Disks = append(shape.Disks, model.Disk{Prefix: prefix, Size: 20 * model.GiB})
	}
	return shape
}

func TestDisksThatCanNeverBeCreated(t *testing.T) {
	b := newBench(t, withZvols(thick("tank/vol", model.GiB), thick("tank/k8s/a/talos-iso", model.GiB)), func(b *bench) {
		b.nas.Datasets = append(b.nas.Datasets, model.Dataset{Name: "tank/k8s", Available: model.TiB}, model.Dataset{Name: "tank/k8s/a", Available: model.TiB})
	})
	for reason, shape := range map[string]model.Shape{
		"create tank/prod in TrueNAS":    disksIn("prod/vms"),
		"create tank/k8s/b in TrueNAS":   disksIn("k8s/b/c"),
		"create tank/data in TrueNAS":    disksIn("", "data/cold"),
		"create tank/late in TrueNAS":    disksIn("late/a", "late"),
		"tank/vol is a zvol":             disksIn("vol/a"),
		"tank/k8s/a/talos-iso is a zvol": disksIn("k8s/a"),
		"start with ix-apps":             disksIn("k8s/ix-apps-old"),
		"255 characters":                 disksIn(strings.Repeat("a", 240)),
	} {
		fit := b.fitOf(shape)
		assert.Zero(t, fit.Fits, reason)
		assert.Contains(t, fit.Reason, reason)
	}
	for _, shape := range []model.Shape{disksIn("new"), disksIn("k8s/new"), disksIn("new", "new/data"), disksIn("", "k8s/a"), disksIn(strings.Repeat("a", 200))} {
		assert.Positive(t, b.fitOf(shape).Fits, shape)
	}
}

func TestAClassOnAnInterfaceThatTheHostLacks(t *testing.T) {
	class := small
	class.Interfaces = []string{"br0", "br1"}
	b := newBench(t, func(b *bench) { b.omni.Classes = []model.Class{class} })
	assert.Equal(t, 10, b.fits(), "a host that lists no interfaces is not held to any")

	b.nas.Interfaces = []string{"br0", "eno1"}
	b.readHost()
	fit := b.fit("small")
	assert.Zero(t, fit.Fits)
	assert.Equal(t, model.LimitClass, fit.LimitedBy)
	assert.Contains(t, fit.Reason, `no interface "br1"`)
	assert.Contains(t, fit.Reason, "one of br0, eno1")
}

func TestWhatOmniWantsOfAnUnbuildableClassIsCharged(t *testing.T) {
	b := newBench(t, func(b *bench) {
		b.omni.Classes = append(b.omni.Classes, model.Class{Name: "bios", ProviderID: "truenas", Problem: "no BIOS", Intended: small.Shape})
		b.omni.Sets = []model.Set{{ID: "w", Cluster: "batch", Class: "bios", Count: 3}}
	})
	assert.Zero(t, b.fit("bios").Fits)
	assert.Equal(t, 7, b.fits())
}

func TestNothingIsOwedForAClassThatCannotBeBuilt(t *testing.T) {
	owed := func(edit func(*model.Class)) []model.Debt {
		wanted := small
		wanted.Name = "wanted"
		edit(&wanted)
		b := newBench(t, func(b *bench) {
			b.nas.Interfaces = []string{"br0"}
			b.cfg.Clusters = map[string]model.ClusterPolicy{"dev": {Terms: model.Terms{Guarantee: map[string]int{"wanted": 2}}}, "batch": {Reclaim: model.ReclaimTrue()}}
			b.omni.Classes = append(b.omni.Classes, wanted)
			b.omni.Sets = []model.Set{{ID: "dev-workers", Cluster: "dev", Class: "wanted"}}
			for id := range strings.SplitSeq("abcdefghij", "") {
				b.omni.Sets = append(b.omni.Sets, model.Set{ID: id, Cluster: "batch", Class: "small", Count: 1, Removable: true})
			}
		})
		return b.Debts(b.now)
	}
	assert.NotEmpty(t, owed(func(*model.Class) {}))
	assert.Empty(t, owed(func(c *model.Class) { c.Interfaces = []string{"br1"} }))
	assert.Empty(t, owed(func(c *model.Class) { c.Shape = disksIn("missing/parent") }))
}

func TestPlannedDisksAreThoseOfTheHostsClasses(t *testing.T) {
	b := newBench(t, func(b *bench) {
		b.omni.Classes = append(b.omni.Classes,
			model.Class{Name: "here", ProviderID: "truenas", Shape: disksIn("k8s/a", "")},
			model.Class{Name: "elsewhere", ProviderID: "other", Shape: disksIn("far")})
	})
	var parents []string
	for _, disk := range b.PlannedDisks("nas") {
		parents = append(parents, truenas.ParentOf(disk))
	}
	assert.Equal(t, []string{"tank/k8s/a/omni-vms", "tank/omni-vms", "tank/omni-vms"}, parents)
}
