package service_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
	"github.com/headroom-oracle/headroom/oracle/internal/service/servicetest"
)

func TestTheStoreStopsGrowing(t *testing.T) {
	const perDay = 1500
	var store service.Store
	rig := servicetest.New(t, servicetest.Options{Wrap: func(s service.Store) service.Store { store = s; return s }})
	var sizes, heaps []uint64
	for day := range 8 {
		for i := range perDay {
			rig.Advance(24 * time.Hour / perDay)
			rig.Refresh()
			// Each is an event of its own, so that the history is full by the fourth day.
			r, err := rig.Service.Reserve(t.Context(), admin, ledger.Request{Class: "small", Count: 1, Cluster: fmt.Sprint("c", day, "-", i)}, service.ReserveOptions{Key: fmt.Sprint(day, "-", i)})
			require.NoError(t, err)
			_, err = rig.Service.Release(t.Context(), admin, r.ID)
			require.NoError(t, err)
			if i%50 == 0 {
				require.NoError(t, store.Prune(context.Background(), rig.Now().Add(-service.Retention)))
				require.NoError(t, rig.Service.History().Flush(t.Context()))
			}
		}
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		sizes, heaps = append(sizes, rig.StoreSize()>>10), append(heaps, memory.HeapAlloc>>10)
	}
	t.Logf("KiB by day: store %d, heap %d", sizes, heaps)
	assert.InEpsilon(t, sizes[4], sizes[7], 0.05)
}
