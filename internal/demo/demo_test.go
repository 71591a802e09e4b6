package demo

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
)

func TestTheStoriesHappen(t *testing.T) {
	const arcFloor = int64(arcFloorGiB * nassim.GiB)
	th := newTheatre(t)
	batch, dev, nas := th.demo.batch, th.demo.dev, th.demo.owner.nas
	firstARC := nas.ARC()

	th.setClock("18:00")
	th.demo.markWorkers(t.Context())
	th.play("18:00", "batch 1, dev 2", "dev owes .* for its own limit.*dev has handed over")

	th.setClock("20:00")
	said := th.play("20:00", "batch 8, dev 1", "stays: Longhorn.*dev owes .* for the guarantee of cluster batch.*dev has handed over")
	assert.Contains(t, said, dev.workersOf("medium")[0].set+" stays")

	th.setClock("23:00")
	th.play("23:00", "batch 8, dev 1", "dev owes dev-gpu.* for the guarantee of cluster batch.*batch has got the GPU server")
	th.awaitGPU(batch)
	assert.GreaterOrEqual(t, nas.LowestARC(), arcFloor, "only the owner squeezes the ARC")

	th.setClock("01:00")
	th.play("01:00", "batch 7, dev 1", "The ARC is down.*batch owes .* for the ARC floor.*The ARC is back")
	said = th.play("02:30", "batch 6, dev 1", "batch owes .* for the 16 GiB claim.*The claim is met")
	assert.NotContains(t, said, "The ARC is down")
	assert.GreaterOrEqual(t, nas.ARC(), arcFloor)
	th.play("04:30", "batch 5, dev 1", "The ARC is down.*batch owes .* for the ARC floor.*The ARC is back")

	th.setClock("06:30")
	th.awaitAppsMeasured()
	assert.NotContains(t, th.play("06:30", "batch 7, dev 1", ""), "batch owes")

	th.setClock("08:30")
	th.awaitAppsMeasured()
	th.play("08:30", "batch 4, dev 5", "batch owes .* for the guarantee of cluster dev")
	th.play("10:30", "batch 4, dev 5", "batch owes batch-gpu.* for the guarantee of cluster dev.*dev has got the GPU server")
	th.awaitGPU(dev)

	th.play("13:00", "batch 4, dev 5", "")
	assert.InDelta(t, firstARC, nas.ARC(), float64(2*nassim.GiB), "the day ends as it began")
}

func TestEachSceneLastsLongEnoughToBeRead(t *testing.T) {
	for i, scene := range script {
		next := script[(i+1)%len(script)]
		onTheClock := (sinceStart(next.at) - sinceStart(scene.at) + fullDay) % fullDay
		assert.Greater(t, onTheClock/(fullDay/DefaultDay), 10*time.Second, scene.at)
	}
}
