package scenario

import (
	"math/rand/v2"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
)

// The week counts in minutes from Monday's midnight.
const (
	anHour = 60
	aDay   = 24 * anHour
	aWeek  = 7 * aDay

	onTuesday   = 1 * aDay
	onWednesday = 2 * aDay
	onThursday  = 3 * aDay
	onFriday    = 4 * aDay
	onSaturday  = 5 * aDay
)

// timeline has a figure for each minute of the week.
type timeline [aWeek]int

// fill wraps around, so Sunday's night ends on Monday's morning.
func (line *timeline) fill(from, length, figure int) {
	for i := range length {
		line[(from+i)%aWeek] = figure
	}
}

// workload is what one cluster's pods need.
type workload struct {
	// wanted is how many nodes they would fill.
	wanted timeline
	// forgotten is how many more nodes are left with one pod, which nobody waits for.
	forgotten timeline
}

// weekLoad is all that happens to the host, whatever the strategy.
type weekLoad struct {
	batch, dev workload
	// handVM is 1 while the host's owner wants a VM of handVMSize to run.
	handVM timeline
	appGiB timeline
}

const handVMSize = 16 * nassim.GiB

func drawLoad() *weekLoad {
	random := rand.New(rand.NewPCG(1, 1))
	load := &weekLoad{}
	load.batch.wanted.fill(0, aWeek, 1)
	load.dev.wanted.fill(0, aWeek, 1)
	for midnight := 0; midnight < aWeek; midnight += aDay {
		load.drawDay(midnight, random)
	}
	load.addQuietTimes()
	load.addGrowingApp()
	return load
}

func (load *weekLoad) drawDay(midnight int, random *rand.Rand) {
	burst := midnight + (9+random.IntN(7))*anHour
	load.batch.wanted.fill(burst, anHour+random.IntN(2*anHour), 2+random.IntN(5))
	load.batch.wanted.fill(midnight+22*anHour, 5*anHour+random.IntN(3*anHour), 8)
	if midnight >= onSaturday {
		return
	}
	for hour := 8; hour < 18; hour++ {
		load.dev.wanted.fill(midnight+hour*anHour, anHour, 3+random.IntN(4))
	}
	if random.IntN(2) == 0 {
		load.dev.forgotten.fill(midnight+18*anHour, 14*anHour, 1+random.IntN(3))
	}
	// The owner picks the worst time, when the burst has its machines.
	load.handVM.fill(burst+anHour/2, 2*anHour, 1)
}

// addQuietTimes has each cluster need less than its guarantee.
func (load *weekLoad) addQuietTimes() {
	// Batch has a backlog while dev is away, and still has it when dev returns.
	load.dev.wanted.fill(onWednesday+8*anHour, 7*anHour, 1)
	load.batch.wanted.fill(onWednesday+8*anHour, 9*anHour, 8)

	for _, midnight := range []int{onTuesday, onSaturday} {
		load.batch.wanted.fill(midnight+22*anHour, 8*anHour, 3)
	}
}

// addGrowingApp has an app grow once in a jump, and once slowly.
func (load *weekLoad) addGrowingApp() {
	load.appGiB.fill(onWednesday+13*anHour, anHour, 16)

	// It takes 1 GiB more each hour for a day, and keeps that until it is restarted.
	const starts, restarted = onThursday + 12*anHour, onFriday + 18*anHour
	for minute := starts; minute < restarted; minute++ {
		load.appGiB[minute] = min((minute-starts)/anHour, 24)
	}
}
