package store

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/testpg"
	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// twoClaims are those of testdata/v3-claims.sql. Between them they use every field.
func twoClaims() []Claim {
	return []Claim{
		{
			Claim: model.Claim{
				ID: "c1", Host: "nas", Memory: 16 * model.GiB, From: at(2), Until: at(9),
				Note: "it's for a café", Owner: "ops", CreatedAt: at(1), MetAt: at(3), Baseline: 8 * model.GiB,
			},
			Key: "k1", Fingerprint: "f1", EndedAt: at(4),
		},
		{Claim: model.Claim{ID: "c2", Cluster: "batch", Class: "etl", Count: 8, From: at(5), Until: at(8), CreatedAt: at(5)}},
	}
}

func claimsIn(t *testing.T, s *Store) []Claim {
	t.Helper()
	claims, err := s.Claims(t.Context())
	require.NoError(t, err)
	return claims
}

// execute changes a store behind its back.
func execute(t *testing.T, s *Store, script string) {
	t.Helper()
	_, err := s.writer.Exec(script)
	require.NoError(t, err)
}

// rewind leaves an open store as a release with an older schema would have left it, and closes it.
func rewind(t *testing.T, s *Store, version int, tablesToDrop ...string) {
	t.Helper()
	for _, table := range tablesToDrop {
		execute(t, s, "DROP TABLE "+table)
	}
	if _, isPostgres := s.backend.(*postgres); isPostgres {
		execute(t, s, fmt.Sprint("UPDATE store SET schema_version = ", version))
	} else {
		execute(t, s, fmt.Sprint("PRAGMA user_version = ", version))
	}
	require.NoError(t, s.Close())
}

func TestClaimsSurviveAReopen(t *testing.T) {
	inEachDatabase(t, func(t *testing.T, location string) {
		s := open(t, location)
		require.NoError(t, s.SaveClaims(t.Context(), []Claim{{Claim: model.Claim{ID: "c2"}}, {Claim: model.Claim{ID: "old"}}}, nil))
		require.NoError(t, s.SaveClaims(t.Context(), twoClaims(), []string{"old", "never stored"}))
		require.NoError(t, s.Close())
		assert.Equal(t, twoClaims(), claimsIn(t, open(t, location)))
	})
}

func TestReadsTheClaimsOfVersion3(t *testing.T) {
	inEachDatabase(t, func(t *testing.T, location string) {
		s := open(t, location)
		execute(t, s, string(contents(t, "testdata/v3-claims.sql")))
		assert.Equal(t, twoClaims(), claimsIn(t, s))

		execute(t, s, "UPDATE claims SET record = '{' WHERE id = 'c1'")
		_, err := s.Claims(t.Context())
		assert.ErrorIs(t, err, errDamaged, "a damaged claim is never skipped")
	})
}

func TestVersion1GainsClaimsAndLosesNothing(t *testing.T) {
	inEachDatabase(t, func(t *testing.T, location string) {
		s := open(t, location)
		put(t, s, settling())
		rewind(t, s, 1, "freezes", "events", "samples", "claims")

		s = open(t, location)
		require.NoError(t, s.SaveClaims(t.Context(), twoClaims(), nil))
		assert.Equal(t, twoClaims(), claimsIn(t, s))
		charged, err := s.Charged(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []model.Reservation{settling()}, charged)
	})
}

func TestVersion2GainsClaimsAndLosesNothing(t *testing.T) {
	inEachDatabase(t, func(t *testing.T, location string) {
		freezes := []model.Freeze{{ID: "f", Host: "nas", CreatedAt: at(1)}}
		events := []history.Event{{ID: 1, Topic: history.Topic{Kind: history.Granted}, At: at(2), Message: "granted"}}
		samples := []history.Sample{{At: at(2), Memory: map[string]int64{"dev": 1}}}
		s := open(t, location)
		put(t, s, settling())
		require.NoError(t, s.SaveFreezes(t.Context(), freezes))
		require.NoError(t, s.SaveHistory(t.Context(), events, samples, 1, at(2)))
		rewind(t, s, 2, "claims")

		s = open(t, location)
		require.NoError(t, s.SaveClaims(t.Context(), twoClaims(), nil))
		assert.Equal(t, twoClaims(), claimsIn(t, s))
		charged, chargedErr := s.Charged(t.Context())
		gotFreezes, freezesErr := s.Freezes(t.Context())
		gotEvents, gotSamples, historyErr := s.History(t.Context())
		require.NoError(t, errors.Join(chargedErr, freezesErr, historyErr))
		assert.Equal(t, []model.Reservation{settling()}, charged)
		assert.Equal(t, freezes, gotFreezes)
		assert.Equal(t, events, gotEvents)
		assert.Equal(t, samples, gotSamples)
	})
}

// Loading a dump of version 2 replaces only the tables that it has.
func TestADumpFromBeforeClaimsCanBeLoadedOverThem(t *testing.T) {
	location := testpg.Start(t).URL
	s := open(t, location)
	require.NoError(t, s.SaveClaims(t.Context(), twoClaims(), nil))
	rewind(t, s, 2)
	assert.Equal(t, twoClaims(), claimsIn(t, open(t, location)))
}

func TestNodesSurviveAReopen(t *testing.T) {
	reservation := settling()
	reservation.Nodes, reservation.MustPin = []string{"alpha", "beta"}, true
	reservation.Shape.Disks = []model.Disk{{Selector: `name == "ssd"`, Size: model.GiB}}
	reservation.Shape.Siting = model.Siting{Node: "alpha", Group: "east", Template: "talos", Devices: []string{"gpu"}, HugePages: true}
	claims := twoClaims()
	claims[0].Node = "alpha"
	inEachDatabase(t, func(t *testing.T, location string) {
		s := open(t, location)
		put(t, s, reservation)
		require.NoError(t, s.SaveClaims(t.Context(), claims, nil))
		require.NoError(t, s.Close())

		s = open(t, location)
		got, _, err := s.Get(t.Context(), reservation.ID)
		require.NoError(t, err)
		assert.Equal(t, reservation, got)
		assert.Equal(t, claims, claimsIn(t, s))
	})
}
