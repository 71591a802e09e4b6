package service_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
	"github.com/headroom-oracle/headroom/oracle/internal/service/servicetest"
)

func heapSize() uint64 {
	// The second collection empties the pools.
	runtime.GC()
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return memory.HeapAlloc
}

// soak runs a round to warm up, and then compares the store and the heap after two more.
func soak(t *testing.T, rig *servicetest.Rig, allowedHeapGrowth uint64, round func(number int)) {
	round(1)
	round(2)
	storeBefore, heapBefore := rig.StoreSize(), heapSize()
	round(3)
	storeAfter, heapAfter := rig.StoreSize(), heapSize()
	t.Logf("bytes after two equal rounds: store %d and %d, heap %d and %d", storeBefore, storeAfter, heapBefore, heapAfter)
	assert.InEpsilon(t, storeBefore, storeAfter, 0.05)
	assert.Less(t, heapAfter, heapBefore+allowedHeapGrowth)
}

func TestGrantsLeaveNothingInTheStoreOrTheHeap(t *testing.T) {
	// Keeping as little as each reservation's ID takes more than bytesPerGrant.
	const grants, bytesPerGrant = 1500, 32
	rig := servicetest.New(t, servicetest.Options{})
	soak(t, rig, grants*bytesPerGrant, func(number int) {
		for i := range grants {
			options := service.ReserveOptions{Key: fmt.Sprint(number, "-", i)}
			r, err := rig.Service.Reserve(t.Context(), admin, model.Request{Class: "small", Count: 1}, options)
			require.NoError(t, err)
			_, err = rig.Service.Release(t.Context(), admin, r.ID)
			require.NoError(t, err)
		}
		rig.Advance(service.Retention + time.Hour)
		rig.Refresh()
		require.Eventually(t, func() bool {
			left, err := rig.Service.Reservations(t.Context(), service.Filter{Limit: 1})
			return err == nil && len(left) == 0
		}, patience, 10*time.Millisecond, "the upkeep has not pruned the store")
	})
}

func TestAFullHistoryStopsGrowing(t *testing.T) {
	// A kept event takes over 200 bytes. The allowance is for a map whose keys come and go, which grows in steps for a while.
	const events, bytesPerEvent = 2 * history.MaxEvents, 80
	rig := servicetest.New(t, servicetest.Options{})
	soak(t, rig, events*bytesPerEvent, func(number int) {
		for i := range events {
			rig.Service.Record(history.Topic{Kind: history.Frozen, Subject: fmt.Sprintf("%d-%05d", number, i)}, "")
		}
		// In an oracle, the monitor does this.
		require.NoError(t, rig.Service.History().Flush(t.Context()))
	})
}
