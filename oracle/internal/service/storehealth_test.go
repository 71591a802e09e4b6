package service_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/testpg"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
	"github.com/headroom-oracle/headroom/oracle/internal/service/servicetest"
)

// requireNothingFits waits for the service to notice, with no grant to tell it, and then asks in every way.
func requireNothingFits(t *testing.T, rig *servicetest.Rig, cause string) {
	t.Helper()
	s := rig.Service
	require.Eventually(t, func() bool { return s.Ready() != nil }, patience, 10*time.Millisecond)
	require.ErrorContains(t, s.Ready(), cause)

	shape := model.Shape{CPUs: 1, Memory: model.GiB}
	class, err := s.Class("small", "")
	require.NoError(t, err)
	cached, _, err := s.ClassWithValidity("small", "")
	require.NoError(t, err)
	shaped, err := s.Fit("", shape, "")
	require.NoError(t, err)
	explained, err := s.Explain("small", "", 1)
	require.NoError(t, err)
	explainedShape, err := s.ExplainShape("", shape, "")
	require.NoError(t, err)
	for _, fit := range []model.Fit{class, cached, shaped, explained.Fit, explainedShape.Fit, s.Capacity("").Classes[0]} {
		assert.Zero(t, fit.Fits)
		assert.Equal(t, model.LimitStale, fit.LimitedBy, "adapters pause their drains on this word")
		assert.Contains(t, fit.FitsBy, model.Limit("store"))
		assert.Contains(t, fit.Reason, cause)
	}
	assert.Equal(t, new(10), class.LastKnownFits)
	assert.Contains(t, explained.Summary, cause)

	for _, dryRun := range []bool{true, false} {
		_, err = s.Reserve(t.Context(), admin, model.Request{Class: "small", Count: 1}, service.ReserveOptions{DryRun: dryRun})
		assert.Equal(t, model.CodeStore, codeOf(err))
	}
}

func TestNothingFitsWhileSQLiteIsLocked(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "headroom.db")
	rig := servicetest.New(t, servicetest.Options{Store: path})
	_, validity, err := rig.Service.ClassWithValidity("small", "")
	require.NoError(t, err)
	changed := rig.Service.Changed()

	other, err := sql.Open("sqlite", path+"?_txlock=immediate&_pragma=busy_timeout(30000)")
	require.NoError(t, err)
	defer other.Close()
	lock, err := other.Begin()
	require.NoError(t, err)
	requireNothingFits(t, rig, "program")
	assert.False(t, rig.Service.Holds(validity), "a cached reply is dropped")
	<-changed

	changed = rig.Service.Changed()
	require.NoError(t, lock.Rollback())
	<-changed
	require.NoError(t, rig.Service.Ready())
	_, err = hold(t, rig, 10, "")
	require.NoError(t, err)
}

func TestNothingFitsWhileTheFileIsMissing(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "headroom.db")
	rig := servicetest.New(t, servicetest.Options{Store: path})
	require.NoError(t, os.Remove(path))
	requireNothingFits(t, rig, "deleted or moved")
}

func TestNothingFitsWhilePostgreSQLTakesNoReservation(t *testing.T) {
	t.Parallel()
	server := testpg.Start(t)
	rig := servicetest.New(t, servicetest.Options{Store: server.URL})
	// The lease can still be renewed, so only a write like a grant's shows this.
	require.Empty(t, server.Load("ALTER TABLE reservations ADD CONSTRAINT out_of_order CHECK (false)"))
	requireNothingFits(t, rig, "out_of_order")

	require.Empty(t, server.Load("ALTER TABLE reservations DROP CONSTRAINT out_of_order"))
	awaitFits(t, rig, 10)
	_, err := hold(t, rig, 10, "")
	require.NoError(t, err)
}

func TestADeadStoreCancelsNoDebt(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "headroom.db")
	rig := servicetest.New(t, servicetest.Options{Store: path})
	_, err := rig.Service.Reserve(t.Context(), admin, model.Request{Class: "small", Count: 4, Cluster: "batch"}, service.ReserveOptions{})
	require.NoError(t, err)
	config := rig.Service.Snapshot().Config
	config.Clusters = map[string]model.ClusterPolicy{"dev": {Terms: model.Terms{Guarantee: map[string]int{"small": 8}}}}
	rig.Service.Reconfigure(config)
	owed := rig.Service.Share("batch").Debts
	require.NotEmpty(t, owed)

	require.NoError(t, os.Remove(path))
	require.Eventually(t, func() bool { return rig.Service.Ready() != nil }, patience, 10*time.Millisecond)
	assert.Equal(t, owed, rig.Service.Share("batch").Debts)
}
