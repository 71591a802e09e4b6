package service_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
	"github.com/headroom-oracle/headroom/oracle/internal/service/servicetest"
	"github.com/headroom-oracle/headroom/oracle/internal/store"
)

const patience = 30 * time.Second

var admin = access.Caller{Name: "root", Role: access.RoleAdmin}

func hold(t *testing.T, rig *servicetest.Rig, count int, key string) (model.Reservation, error) {
	return rig.Service.Reserve(t.Context(), admin, model.Request{Class: "small", Count: count}, service.ReserveOptions{Key: key})
}

func fits(t *testing.T, rig *servicetest.Rig) int {
	fit, err := rig.Service.Class("small", "")
	require.NoError(t, err)
	return fit.Fits
}

func awaitFits(t *testing.T, rig *servicetest.Rig, want int) {
	t.Helper()
	require.Eventually(t, func() bool { return fits(t, rig) == want }, patience, 10*time.Millisecond)
}

func codeOf(err error) model.Code {
	if refusal, ok := errors.AsType[*model.Refusal](err); ok {
		return refusal.Code
	}
	return ""
}

// faultyStore lets a test stand in for each write.
type faultyStore struct {
	service.Store
	apply atomic.Pointer[func(write func() error) error]
}

func (f *faultyStore) Apply(ctx context.Context, batch store.Batch) error {
	write := func() error { return f.Store.Apply(ctx, batch) }
	if apply := f.apply.Load(); apply != nil {
		return (*apply)(write)
	}
	return write()
}

func faultyRig(t *testing.T) (*servicetest.Rig, *faultyStore) {
	faulty := &faultyStore{}
	return servicetest.New(t, servicetest.Options{Wrap: func(s service.Store) service.Store {
		faulty.Store = s
		return faulty
	}}), faulty
}

func TestRacersGetExactlyTheRoom(t *testing.T) {
	rig := servicetest.New(t, servicetest.Options{})
	granted := make([]string, 64)
	var racers sync.WaitGroup
	for i := range granted {
		racers.Go(func() {
			r, err := hold(t, rig, 1, fmt.Sprint("key-", i))
			assert.Contains(t, []model.Code{"", model.CodeNoRoom}, codeOf(err))
			granted[i] = r.ID
		})
	}
	racers.Wait()

	rig.Restart()
	winners := 0
	for i, id := range granted {
		r, _ := hold(t, rig, 1, fmt.Sprint("key-", i))
		assert.Equal(t, id, r.ID)
		if id != "" {
			winners++
		}
	}
	assert.Equal(t, 10, winners)
}

func TestRacingRetriesShareOneGrant(t *testing.T) {
	rig := servicetest.New(t, servicetest.Options{})
	var racers sync.WaitGroup
	for range 32 {
		racers.Go(func() {
			_, err := hold(t, rig, 1, "same")
			assert.NoError(t, err)
		})
	}
	racers.Wait()
	assert.Equal(t, 9, fits(t, rig))
}

func TestAGrantThatIsNotStoredIsNotGiven(t *testing.T) {
	for name, apply := range map[string]func(write func() error) error{
		"the write fails":              func(func() error) error { return errors.New("disk full") },
		"it lands but reports a fault": func(write func() error) error { return errors.Join(write(), errors.New("disk full")) },
	} {
		t.Run(name, func(t *testing.T) {
			rig, faulty := faultyRig(t)
			faulty.apply.Store(&apply)
			_, err := hold(t, rig, 4, "key")
			require.Equal(t, model.CodeStore, codeOf(err))
			require.ErrorContains(t, err, "disk full")
			assert.Zero(t, fits(t, rig))

			faulty.apply.Store(nil)
			awaitFits(t, rig, 10)
			_, err = hold(t, rig, 3, "key")
			require.NoError(t, err, "a refusal is not remembered")
			rig.Restart()
			assert.Equal(t, 7, fits(t, rig))
		})
	}
}

func TestAFailedReleaseIsStoredBeforeItsRoomIsGivenAway(t *testing.T) {
	rig, faulty := faultyRig(t)
	first, err := hold(t, rig, 10, "")
	require.NoError(t, err)
	faulty.apply.Store(new(func(func() error) error { return errors.New("disk full") }))
	for range 2 {
		_, err = rig.Service.Release(t.Context(), admin, first.ID)
		require.Equal(t, model.CodeStore, codeOf(err))
	}

	faulty.apply.Store(nil)
	awaitFits(t, rig, 10)
	second, err := hold(t, rig, 10, "")
	require.NoError(t, err)
	charged, err := faulty.Charged(t.Context())
	require.NoError(t, err)
	require.Len(t, charged, 1)
	assert.Equal(t, second.ID, charged[0].ID)
}

func TestAGrantIsChargedButNotShownWhileItIsWritten(t *testing.T) {
	rig, faulty := faultyRig(t)
	writing, proceed := make(chan struct{}), make(chan struct{})
	faulty.apply.Store(new(func(write func() error) error {
		close(writing)
		<-proceed
		return write()
	}))
	var caller sync.WaitGroup
	caller.Go(func() {
		_, err := hold(t, rig, 4, "")
		assert.NoError(t, err)
	})
	<-writing
	assert.Equal(t, 6, fits(t, rig))
	list, err := rig.Service.Reservations(t.Context(), service.Filter{})
	assert.NoError(t, err)
	assert.Empty(t, list)
	close(proceed)
	caller.Wait()
}

func TestSettledNamesCallForABootstrap(t *testing.T) {
	rig := servicetest.New(t, servicetest.Options{Omni: true})
	r, err := rig.Service.Reserve(t.Context(), admin, model.Request{Class: "small", Cluster: "batch", Names: []string{"batch-a"}}, service.ReserveOptions{})
	require.NoError(t, err)
	_, err = rig.Service.Release(t.Context(), admin, r.ID)
	require.NoError(t, err)
	rig.Restart()
	assert.Equal(t, 9, fits(t, rig), "a restart does not end the wait")

	asked := rig.Rebootstraps.Load()
	rig.Advance(servicetest.Settle)
	require.Eventually(t, func() bool { return rig.Rebootstraps.Load() > asked }, patience, 10*time.Millisecond)
	rig.Refresh()
	assert.Equal(t, 10, fits(t, rig))
}

func TestAKeyIsForgottenADayAfterItsReservationEnded(t *testing.T) {
	rig := servicetest.New(t, servicetest.Options{})
	first, err := hold(t, rig, 1, "key")
	require.NoError(t, err)
	rig.Advance(service.Retention)
	_, err = hold(t, rig, 1, "key")
	require.Equal(t, model.CodeGone, codeOf(err))

	rig.Restart()
	rig.Advance(time.Hour)
	rig.Refresh()
	require.Eventually(t, func() bool {
		_, err := rig.Service.Reservation(t.Context(), first.ID)
		return codeOf(err) == model.CodeNotFound
	}, patience, 10*time.Millisecond)
	_, err = hold(t, rig, 1, "key")
	require.NoError(t, err)
}

func TestARenewalThatIsNotStoredLeavesTheHoldAsItWas(t *testing.T) {
	for name, ttl := range map[string]time.Duration{"longer": 168 * time.Hour, "shorter": time.Second} {
		t.Run(name, func(t *testing.T) {
			rig, faulty := faultyRig(t)
			granted, err := hold(t, rig, 1, "")
			require.NoError(t, err)
			landsAndFails := func(write func() error) error { return errors.Join(write(), errors.New("the reply was lost")) }
			faulty.apply.Store(&landsAndFails)

			for _, when := range []string{"as the store fails", "once it is known to be dead"} {
				_, err = rig.Service.Renew(t.Context(), admin, granted.ID, ttl)
				assert.Equal(t, model.CodeStore, codeOf(err), when)
				kept, err := rig.Service.Reservation(t.Context(), granted.ID)
				require.NoError(t, err)
				assert.Equal(t, granted.ExpiresAt, kept.ExpiresAt, when)
			}

			faulty.apply.Store(nil)
			rig.Restart()
			kept, err := rig.Service.Reservation(t.Context(), granted.ID)
			require.NoError(t, err)
			assert.WithinDuration(t, granted.ExpiresAt, kept.ExpiresAt, 0)
		})
	}
}
