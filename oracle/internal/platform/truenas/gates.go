package truenas

import (
	"fmt"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
	"github.com/headroom-oracle/headroom/oracle/internal/platform/zfs"
)

// DiskCost checks the pool's root, every quota above the disk, and the nearest parent that exists.
func (n *node) DiskCost(disk model.Disk) platform.DiskCost {
	cost := platform.DiskCost{Reserved: zfs.Reservation(n.storage.Pools[disk.Pool], disk.Size, 0), SlackRule: "TrueNAS's 80% rule"}
	// TrueNAS refuses a zvol that is over 80% of what is available.
	leastAvailable := model.Sum(disk.Size, model.CeilDiv(model.Sum(disk.Size), 4))
	cost.Slack = max(0, leastAvailable-cost.Reserved)
	for dataset := range n.storage.Ancestors(ParentOf(disk)) {
		isNearest := len(cost.Spaces) == 0
		limits := isNearest || dataset.HasQuota || dataset.Name == disk.Pool
		cost.Spaces = append(cost.Spaces, platform.Space{Name: dataset.Name, Available: dataset.Available, Limits: limits})
	}
	return cost
}

func (n *node) MemoryGate(shape model.Shape, load platform.MemoryLoad) model.Bound {
	hardest := hardestToAdmit(load.Waiting)
	return model.Tightest(n.providerGate(shape, hardest, load), n.startGate(shape, hardest, load))
}

// hardestToAdmit is the shape that needs most left over if it starts last. It is zero if there is none.
func hardestToAdmit(shapes []model.Shape) (hardest model.Shape) {
	for _, shape := range shapes {
		if hardest.Memory == 0 || providerSlack(shape) > providerSlack(hardest) {
			hardest = shape
		}
	}
	return hardest
}

// providerSlack is the RAM that must be left once a VM has started last. The provider counts in whole MiB.
func providerSlack(shape model.Shape) model.Bytes {
	startMiB := model.CeilDiv(shape.StartMemory(), model.MiB)
	leastLeftMiB := model.CeilDiv(startMiB.Times(10), 9)
	return model.MiB.Times(int64(leastLeftMiB)) - shape.Memory
}

// providerGate mirrors the provider's refusal of a VM that needs over 90% of what other VMs leave.
func (n *node) providerGate(shape, hardest model.Shape, load platform.MemoryLoad) model.Bound {
	hostMemory := n.view.Memory / model.MiB * model.MiB
	otherVMs := max(0, load.Configured-n.incusMemory)
	left := hostMemory - otherVMs - max(providerSlack(shape), providerSlack(hardest), 0)
	return model.Bound{Fits: model.HowMany(left, shape.Memory), Reason: func() string {
		return fmt.Sprintf("the provider starts a VM only within 90%% of the RAM that other VMs leave, "+
			"which allows %s more, and each VM has %s", max(left, 0), shape.Memory)
	}}
}

// startGate mirrors TrueNAS's own check at vm.start, for the worst order: every
// other guest has touched all its memory by the time the last one starts.
func (n *node) startGate(shape, hardest model.Shape, load platform.MemoryLoad) model.Bound {
	if n.view.Startable == nil || load.Projected {
		return model.Unbounded()
	}
	startable := model.Sum(*n.view.Startable)
	yetToTake := model.Sum(load.Untouched, load.Unstarted)
	// leftIfLast is what new VMs may add up to, if this one is to start after them.
	leftIfLast := func(last model.Shape) model.Bytes {
		if startable < last.StartMemory() {
			return 0
		}
		return model.Sum(n.touchable(startable-last.StartMemory()), last.Memory, n.cfg.VMOverhead) - yetToTake
	}
	left := leftIfLast(shape)
	if hardest.Memory > 0 {
		left = min(left, leftIfLast(hardest))
	}
	return model.Bound{Fits: model.HowMany(left, model.Sum(shape.Memory, n.cfg.VMOverhead)), Reason: func() string {
		return fmt.Sprintf("TrueNAS has %s to start VMs with, guests have yet to take %s, and each VM needs %s to start",
			startable, yetToTake, shape.StartMemory())
	}}
}

// touchable is how much guests can touch before TrueNAS's figure has fallen by so much.
// That figure counts ARC in full and free memory at 90%, so it falls fastest while ARC gives way.
func (n *node) touchable(fall model.Bytes) model.Bytes {
	arc := n.view.Live.ARC
	if arc <= 0 || fall <= arc {
		return fall
	}
	return model.Sum(arc, model.Scale(fall-arc, 10, 9))
}
