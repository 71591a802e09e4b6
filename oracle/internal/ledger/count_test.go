package ledger_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/headroom-oracle/headroom/internal/seeded"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func drawSize(t *rapid.T, label string, low, high int64, unit model.Bytes) model.Bytes {
	return unit.Times(rapid.Int64Range(low, high).Draw(t, label))
}

func drawShape(t *rapid.T) model.Shape {
	shape := model.Shape{CPUs: rapid.Int64Range(1, 8).Draw(t, "cpus"), Memory: drawSize(t, "memory", 1024, 40<<10, model.MiB)}
	if rapid.Bool().Draw(t, "balloon") {
		shape.MinMemory = drawSize(t, "minimum", 1024, int64(shape.Memory/model.MiB), model.MiB)
	}
	for range rapid.IntRange(1, 3).Draw(t, "disks") {
		shape.Disks = append(shape.Disks, model.Disk{Prefix: rapid.SampledFrom([]string{"", "k8s"}).Draw(t, "prefix"), Size: drawSize(t, "disk", 5, 400, model.GiB)})
	}
	return shape
}

func TestTheCountIsWhatTheHostWouldAdmitInAnyOrder(outer *testing.T) {
	seeded.Check(outer, func(t *rapid.T) {
		b := newBench(outer, func(b *bench) {
			b.cfg.Hosts[0].ARCFloor.Size = drawSize(t, "floor", 0, 16, model.GiB)
			b.cfg.Hosts[0].KeepFree.Percent = float64(rapid.IntRange(0, 20).Draw(t, "keepFree"))
			b.nas.Memory = drawSize(t, "RAM", 32<<10, 512<<10, model.MiB)
			b.nas.VMs = []model.VM{running("desktop", drawSize(t, "VM", 1, 12, model.GiB))}
			b.nas.Pools = []model.Pool{raidz(rapid.Int64Range(0, 3).Draw(t, "parity"), rapid.Int64Range(4, 12).Draw(t, "width"))}
			b.nas.Datasets[0].Available = drawSize(t, "available", 1000, 20_000, model.GiB)
			b.nas.Datasets = append(b.nas.Datasets, model.Dataset{Name: "tank/k8s", HasQuota: true, Available: drawSize(t, "quota", 200, 1000, model.GiB)})
			if rapid.Bool().Draw(t, "live") {
				b.nas.Live = model.LiveMemory{ARC: b.nas.Memory / 100 * drawSize(t, "ARC", 5, 50, 1), Available: b.nas.Memory / 100 * drawSize(t, "free", 1, 30, 1)}
				b.nas.Startable = new(b.nas.Live.ARC + b.nas.Live.Available/10*9)
			}
			b.omni.Classes = nil
			for _, name := range []string{"small", "second", "third"} {
				b.omni.Classes = append(b.omni.Classes, model.Class{Name: name, ProviderID: "truenas", Shape: drawShape(t)})
			}
		})
		judge := countJudge{cfg: b.cfg.Hosts[0], nas: b.nas}
		var promised []model.Shape
		for _, class := range b.omni.Classes {
			require.Equal(t, judge.count(nil, class.Shape), b.fit(class.Name).Fits, "with nothing promised")
		}
		for _, class := range b.omni.Classes[1:] {
			if n := min(judge.count(promised, class.Shape), rapid.IntRange(0, 2).Draw(t, "others")); n > 0 {
				b.reserve(model.Request{Class: class.Name, Count: n})
				promised = append(promised, slices.Repeat([]model.Shape{class.Shape}, n)...)
			}
		}
		want := judge.count(promised, b.omni.Classes[0].Shape)
		require.Equal(t, want, b.fits())

		for range want {
			b.reserve(model.Request{Class: "small", Count: 1})
		}
		_, err := b.try(model.Request{Class: "small", Count: 1})
		require.Error(t, err, "one more than the count is granted")
	})
}
