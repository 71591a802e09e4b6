package ledger_test

import (
	"math"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// countJudge counts machines by trying one more until somebody would refuse. It reads the ledger's input types,
// and calls none of its code. The checks are those of the provider, TrueNAS and ZFS, and the operator's budgets.
// It knows one pool, with one quota at k8s, and one running VM.
type countJudge struct {
	cfg model.HostConfig
	nas model.HostView
}

const mebibyte = 1 << 20

func (j countJudge) count(promised []model.Shape, shape model.Shape) int {
	all := slices.Clone(promised)
	for count := 0; ; count++ {
		if all = append(all, shape); !j.withinBudgets(all) || !j.everyVMStarts(all) || !j.everyDiskIsCreated(all) {
			return count
		}
	}
}

// inUse is the RAM that is neither cache nor free, or 0 without a sample.
func (j countJudge) inUse() model.Bytes {
	if j.nas.Live.ARC == 0 {
		return 0
	}
	return j.nas.Memory - j.nas.Live.ARC - j.nas.Live.Available
}

func (j countJudge) withinBudgets(all []model.Shape) bool {
	running := j.nas.VMs[0]
	memory, cpus := running.Memory+j.cfg.VMOverhead, running.CPUs
	system := max(j.cfg.SystemReserve, j.inUse()-memory)
	for _, vm := range all {
		memory += vm.Memory + j.cfg.VMOverhead
		cpus += vm.CPUs
	}
	return j.cfg.ARCFloor.Size+system+memory <= j.nas.Memory && float64(cpus) <= float64(j.nas.Cores)*j.cfg.CPURatio
}

// everyVMStarts lets each VM be the last to start, when all the others have touched all their memory.
func (j countJudge) everyVMStarts(all []model.Shape) bool {
	var total model.Bytes
	for _, vm := range all {
		total += vm.Memory
	}
	for _, last := range all {
		asked := last.Memory
		if last.MinMemory > 0 {
			asked = last.MinMemory
		}
		others := total - last.Memory
		hostMiB := j.nas.Memory / mebibyte
		leftMiB := hostMiB - (j.nas.VMs[0].Memory+others)/mebibyte
		providerRefuses := last.Memory/mebibyte > hostMiB*80/100 || asked/mebibyte > leftMiB*90/100
		if providerRefuses || asked > j.startable(others+model.Bytes(len(all)-1)*j.cfg.VMOverhead) {
			return false
		}
	}
	return true
}

// startable is TrueNAS's figure once new guests, and the one that runs, are full. The cache gives way first.
func (j countJudge) startable(newGuests model.Bytes) model.Bytes {
	if j.nas.Startable == nil {
		return math.MaxInt64
	}
	running := j.nas.VMs[0].Memory + j.cfg.VMOverhead
	touched := min(max(j.inUse()-j.cfg.SystemReserve, 0), running)
	cache, free := j.nas.Live.ARC-newGuests-(running-touched), j.nas.Live.Available
	if cache < 0 {
		cache, free = 0, free+cache
	}
	return cache + free*9/10
}

// everyDiskIsCreated lets each disk be the last to be created.
func (j countJudge) everyDiskIsCreated(all []model.Shape) bool {
	pool, quota := j.nas.Datasets[0], j.nas.Datasets[1]
	poolLeft, quotaLeft := pool.Available, quota.Available
	var disks []model.Disk
	for _, vm := range all {
		disks = append(disks, vm.Disks...)
	}
	for _, disk := range disks {
		poolLeft -= j.refreservation(disk.Size)
		if disk.Prefix != "" {
			quotaLeft -= j.refreservation(disk.Size)
		}
	}
	for _, last := range disks {
		left := poolLeft
		if last.Prefix != "" {
			left = min(left, quotaLeft)
		}
		available := left + j.refreservation(last.Size)
		if left < 0 || float64(last.Size) > 0.8*float64(available) {
			return false
		}
	}
	return float64(poolLeft) >= float64(pool.Used+pool.Available)*j.cfg.KeepFree.Percent/100
}

// refreservation is what ZFS reserves for a thick zvol with blocks of 16 KiB, on disks with sectors of 4 KiB.
func (j countJudge) refreservation(size model.Bytes) model.Bytes {
	const block, record, sector = 16 << 10, 128 << 10, 4 << 10
	data := float64(size)
	if vdev := j.nas.Pools[0].Vdevs[0]; vdev.Parity > 0 {
		sectorsOnDisk := func(bytes int64) float64 {
			sectors := bytes / sector
			for unplaced := sectors; unplaced > 0; unplaced -= vdev.Width - vdev.Parity {
				sectors += vdev.Parity
			}
			for sectors%(vdev.Parity+1) != 0 {
				sectors++
			}
			return float64(sectors)
		}
		// ZFS states a raidz pool's space as if every block were a whole record.
		data *= max(1, (sectorsOnDisk(block)/block)/(sectorsOnDisk(record)/record))
	}
	indirectBlocks := 7.0
	for pointers := float64(size / block); pointers > 1; indirectBlocks += pointers {
		pointers = math.Ceil(pointers / 1024)
	}
	const copies = 2
	return model.Bytes(data + indirectBlocks*copies*record)
}
