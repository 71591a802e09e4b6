package service_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/testpg"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
	"github.com/headroom-oracle/headroom/oracle/internal/service/servicetest"
	"github.com/headroom-oracle/headroom/oracle/internal/store"
)

var (
	claimant = access.Caller{Name: "ops", Role: access.RoleAdmin}
	forAVM   = service.ClaimRequest{Memory: 16 * model.GiB, TTL: time.Hour}
)

// claimStore fails to save claims once it has saved as many times as it may.
type claimStore struct {
	service.Store
	savesLeft atomic.Int64
}

func (s *claimStore) SaveClaims(ctx context.Context, put []store.Claim, forget []string) error {
	if s.savesLeft.Add(-1) < 0 {
		return errors.New("the disk is full")
	}
	return s.Store.SaveClaims(ctx, put, forget)
}

func claimEvents(rig *servicetest.Rig, kind history.Kind) []history.Event {
	events, _ := rig.Service.History().Events(history.Filter{Kind: kind})
	return events
}

func TestAClaimIsStoredBeforeItCountsAndBeforeItIsMet(t *testing.T) {
	disk := &claimStore{}
	rig := servicetest.New(t, servicetest.Options{Wrap: func(s service.Store) service.Store { disk.Store = s; return disk }})
	_, err := rig.Service.CreateClaim(t.Context(), claimant, forAVM, service.ReserveOptions{})
	require.ErrorContains(t, err, "the disk is full")
	assert.Empty(t, rig.Service.Claims())

	disk.savesLeft.Store(1)
	claim, err := rig.Service.CreateClaim(t.Context(), claimant, forAVM, service.ReserveOptions{})
	require.NoError(t, err)
	assert.Equal(t, service.ClaimWaiting, claim.State, "the room is there, but that could not be stored")
	assert.Contains(t, claim.Waiting, "has yet to store")
	_, err = rig.Service.EndClaim(t.Context(), claimant, claim.ID)
	require.ErrorContains(t, err, "the disk is full")
	require.Len(t, rig.Service.Claims(), 1)

	disk.savesLeft.Store(1000)
	require.Eventually(t, func() bool { return len(claimEvents(rig, history.ClaimMet)) == 1 }, time.Minute, 10*time.Millisecond)
	assert.Equal(t, service.ClaimMet, rig.Service.Claims()[0].State)
}

func TestRetriesAtOnceMakeOneClaim(t *testing.T) {
	rig := servicetest.New(t, servicetest.Options{})
	var retries sync.WaitGroup
	for range 8 {
		retries.Go(func() {
			_, err := rig.Service.CreateClaim(t.Context(), claimant, forAVM, service.ReserveOptions{Key: "k"})
			assert.NoError(t, err)
		})
	}
	retries.Wait()
	assert.Len(t, rig.Service.Claims(), 1)
}

func TestAClaimPassesToTheNextOracle(t *testing.T) {
	check := func(t *testing.T, location string) {
		rig := servicetest.New(t, servicetest.Options{Store: location})
		made, err := rig.Service.CreateClaim(t.Context(), claimant, forAVM, service.ReserveOptions{Key: "k"})
		require.NoError(t, err)
		require.Equal(t, service.ClaimMet, made.State)

		rig.Restart()
		again, err := rig.Service.CreateClaim(t.Context(), claimant, forAVM, service.ReserveOptions{Key: "k"})
		require.NoError(t, err)
		assert.Equal(t, made, again)
		fit, err := rig.Service.Class("small", "")
		require.NoError(t, err)
		assert.Equal(t, 6, fit.Fits, "its memory is still kept")

		_, err = rig.Service.EndClaim(t.Context(), claimant, made.ID)
		require.NoError(t, err)
		rig.Restart()
		assert.Empty(t, rig.Service.Claims())
	}
	t.Run("SQLite", func(t *testing.T) { check(t, "") })
	t.Run("PostgreSQL", func(t *testing.T) { check(t, testpg.Start(t).URL) })
}

func TestAClaimExpiresOnceAndIsForgottenAfterADay(t *testing.T) {
	rig := servicetest.New(t, servicetest.Options{})
	claim, err := rig.Service.CreateClaim(t.Context(), claimant, forAVM, service.ReserveOptions{})
	require.NoError(t, err)
	rig.Advance(time.Hour)
	claim, err = rig.Service.Claim(claim.ID)
	require.NoError(t, err)
	assert.Equal(t, service.ClaimExpired, claim.State)
	require.Eventually(t, func() bool { return len(claimEvents(rig, history.ClaimEnded)) > 0 }, time.Minute, 10*time.Millisecond)

	rig.Restart()
	rig.Advance(service.Retention + time.Second)
	require.Eventually(t, func() bool { _, err := rig.Service.Claim(claim.ID); return err != nil }, time.Minute, 10*time.Millisecond)
	ended := claimEvents(rig, history.ClaimEnded)
	require.Len(t, ended, 1)
	assert.Zero(t, ended[0].Repeats)
	assert.Equal(t, "the claim to 16 GiB on host nas has expired", ended[0].Message)
}

func TestAClaimDoesNotWaitForTheVMOfOneThatEndedUnused(t *testing.T) {
	for name, end := range map[string]func(*testing.T, *servicetest.Rig, service.Claim){
		"released": func(t *testing.T, rig *servicetest.Rig, claim service.Claim) {
			_, err := rig.Service.EndClaim(t.Context(), claimant, claim.ID)
			require.NoError(t, err)
		},
		"expired": func(t *testing.T, rig *servicetest.Rig, _ service.Claim) {
			rig.Advance(time.Hour)
			require.Eventually(t, func() bool { return len(claimEvents(rig, history.ClaimEnded)) > 0 }, time.Minute, 10*time.Millisecond)
		},
	} {
		t.Run(name, func(t *testing.T) {
			rig := servicetest.New(t, servicetest.Options{})
			first, err := rig.Service.CreateClaim(t.Context(), claimant, forAVM, service.ReserveOptions{})
			require.NoError(t, err)
			second, err := rig.Service.CreateClaim(t.Context(), claimant, service.ClaimRequest{Memory: model.GiB, TTL: 2 * time.Hour}, service.ReserveOptions{})
			require.NoError(t, err)
			require.Greater(t, second.Baseline, first.Baseline)

			end(t, rig, first)
			rig.Restart()
			require.Len(t, rig.Service.Claims(), 1)
			assert.Equal(t, first.Baseline, rig.Service.Claims()[0].Baseline)
		})
	}
}
