package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/testpg"
	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func at(seconds int) time.Time { return time.Date(2026, 1, 1, 0, 0, seconds, 0, time.UTC) }

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "headroom.db") }

func open(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(t.Context(), path, at(0))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func hold(id string, created int) model.Reservation {
	return model.Reservation{ID: id, Kind: model.KindHold, State: model.StateHeld, Count: 1, CreatedAt: at(created), ExpiresAt: at(created + 300)}
}

func ended(id string, state model.State, cluster string, when int) model.Reservation {
	r := hold(id, 0)
	r.State, r.Cluster, r.EndedAt = state, cluster, at(when)
	return r
}

// settling has ended and is still charged.
func settling() model.Reservation {
	return model.Reservation{
		ID: "r1", Kind: model.KindMachines, State: model.StateReleased, Class: "etl", Cluster: "batch", Host: "nas",
		Shape: model.Shape{CPUs: 4, Memory: 8 * model.GiB, MinMemory: 2 * model.GiB, Disks: []model.Disk{
			{Size: 40 * model.GiB}, {Pool: "fast", Prefix: "k8s", Size: 10 * model.GiB},
		}},
		Count: 2, Names: []string{"a", "b"}, Unseen: []string{"b"}, Note: "nightly",
		Origin:    model.Origin{Owner: "scaler", Key: "k1", Fingerprint: "f1"},
		CreatedAt: at(1), ExpiresAt: at(301), EndedAt: at(2),
	}
}

func put(t *testing.T, s *Store, reservations ...model.Reservation) {
	t.Helper()
	require.NoError(t, s.Apply(t.Context(), Batch{Put: reservations}))
}

// ids lists a result's IDs, or its error.
func ids(found []model.Reservation, err error) string {
	if err != nil {
		return err.Error()
	}
	var list []string
	for _, r := range found {
		list = append(list, r.ID)
	}
	return strings.Join(list, " ")
}

func TestEverythingSurvivesAReopen(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd ?name#%41.db")
	want := settling()
	want.Note, want.Key = "'); DROP TABLE reservations; --\x00\xff é", "%"
	want.CreatedAt = want.CreatedAt.Add(time.Nanosecond)
	s := open(t, path)
	put(t, s, want)
	require.NoError(t, s.Close())

	s, err := Open(t.Context(), path, at(999))
	require.NoError(t, err)
	defer s.Close()
	assert.Equal(t, at(0), s.CreatedAt())
	got, found, err := s.Get(t.Context(), want.ID)
	require.NoError(t, err)
	assert.True(t, found)
	assert.Equal(t, want, got)
	_, found, err = s.Get(t.Context(), "other")
	require.NoError(t, err)
	assert.False(t, found)

	var synchronous int
	var journal string
	require.NoError(t, s.writer.QueryRow("SELECT * FROM pragma_synchronous, pragma_journal_mode").Scan(&synchronous, &journal))
	assert.Equal(t, 2, synchronous, "FULL")
	assert.Equal(t, "wal", journal)
}

func TestApply(t *testing.T) {
	inEachDatabase(t, func(t *testing.T, location string) {
		s := open(t, location)
		put(t, s, hold("a", 1), hold("b", 2), hold("c", 3))
		require.NoError(t, s.Apply(t.Context(), Batch{
			Delete: []string{"a", "b", "never stored"},
			Put:    []model.Reservation{hold("a", 4), ended("c", model.StateExpired, "", 5), settling()},
		}))
		assert.Equal(t, "r1 a", ids(s.Charged(t.Context())))

		err := s.Apply(t.Context(), Batch{Delete: []string{"a"}, Put: []model.Reservation{hold("d", 6), {ID: "bad"}}})
		require.ErrorContains(t, err, "unknown kind")
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		require.ErrorIs(t, s.Apply(cancelled, Batch{Delete: []string{"a"}}), context.Canceled)
		assert.Equal(t, "r1 a", ids(s.Charged(t.Context())), "a failed batch changes nothing")
	})
}

func TestByKey(t *testing.T) {
	inEachDatabase(t, func(t *testing.T, location string) {
		s := open(t, location)
		keyed := func(id, owner string, created int) model.Reservation {
			r := hold(id, created)
			r.Owner, r.Key = owner, "k"
			return r
		}
		put(t, s, keyed("new", "batch", 2), keyed("old", "batch", 1), keyed("theirs", "dev", 3), hold("keyless", 4))
		for origin, want := range map[[2]string]string{{"batch", "k"}: "new", {"dev", "k"}: "theirs", {"", "k"}: "", {"batch", "K"}: "", {"", ""}: ""} {
			got, found, err := s.ByKey(t.Context(), origin[0], origin[1])
			require.NoError(t, err)
			assert.Equal(t, want, got.ID)
			assert.Equal(t, want != "", found)
		}
	})
}

func TestEnded(t *testing.T) {
	inEachDatabase(t, func(t *testing.T, location string) {
		s, ctx := open(t, location), t.Context()
		put(t, s, hold("live", 9), ended("b", model.StateReleased, "dev", 2), ended("c", model.StateExpired, "dev", 3), ended("a", model.StateReleased, "batch", 1))
		assert.Equal(t, "c b a", ids(s.Ended(ctx, "", "", 0)))
		assert.Equal(t, "c b", ids(s.Ended(ctx, "", "", 2)))
		assert.Equal(t, "b a", ids(s.Ended(ctx, model.StateReleased, "", 9)))
		assert.Equal(t, "b", ids(s.Ended(ctx, model.StateReleased, "dev", 9)))
		assert.Empty(t, ids(s.Ended(ctx, model.StateHeld, "", 9)))
	})
}

func TestPruneKeepsWhatIsChargedOrRecent(t *testing.T) {
	inEachDatabase(t, func(t *testing.T, location string) {
		s := open(t, location)
		all := []model.Reservation{hold("live", 0), settling(), ended("recent", model.StateExpired, "", 10)}
		for i := range pruneStep + 1 {
			all = append(all, ended(fmt.Sprint(i), model.StateReleased, "", 9))
		}
		put(t, s, all...)
		require.NoError(t, s.Prune(t.Context(), at(10)))
		assert.Equal(t, "recent r1", ids(s.Ended(t.Context(), "", "", 0)))
		assert.Equal(t, "live r1", ids(s.Charged(t.Context())))
	})
}

func TestReadsDoNotWaitForAWrite(t *testing.T) {
	inEachDatabase(t, func(t *testing.T, location string) {
		s := open(t, location)
		put(t, s, hold("a", 1))
		require.NoError(t, transact(t.Context(), s.writer, func(tx *sql.Tx) error {
			_, err := tx.Exec(removeSQL, "a")
			assert.Equal(t, "a", ids(s.Charged(t.Context())))
			return err
		}))
		assert.Empty(t, ids(s.Charged(t.Context())))
	})
}

func TestQueriesUseTheirIndexes(t *testing.T) {
	s := open(t, newPath(t))
	for query, index := range map[string]string{
		chargedSQL: "reservations_charged", byKeySQL: "reservations_by_key", endedSQL: "reservations_ended",
	} {
		var skip int
		var plan string
		require.NoError(t, s.readers.QueryRow("EXPLAIN QUERY PLAN "+query, "", "", 1).Scan(&skip, &skip, &skip, &plan))
		assert.Contains(t, plan, index)
	}
}

func inEachDatabase(t *testing.T, test func(t *testing.T, location string)) {
	t.Run("SQLite", func(t *testing.T) { test(t, newPath(t)) })
	t.Run("PostgreSQL", func(t *testing.T) { test(t, testpg.Start(t).URL) })
}

func TestEveryRecordSurvivesAReopen(t *testing.T) {
	inEachDatabase(t, func(t *testing.T, location string) {
		const hostile = "'); DROP TABLE events; -- é"
		reservation := settling()
		reservation.Note = hostile
		freezes := []model.Freeze{{ID: "f", Host: "nas", Cluster: "dev", Until: at(9), Note: hostile, Owner: "ops", CreatedAt: at(1)}}
		events := []history.Event{{ID: 1}, {ID: 2, Topic: history.Topic{Kind: history.Granted, Subject: "\x00"}, At: at(2), Message: hostile}}
		samples := []history.Sample{{At: at(1)}, {At: at(2), Memory: map[string]int64{"dev": 1 << 40}}}
		s := open(t, location)
		put(t, s, reservation)
		require.NoError(t, s.SaveFreezes(t.Context(), []model.Freeze{{ID: "lifted"}, {ID: "too"}}))
		require.NoError(t, s.SaveFreezes(t.Context(), freezes))
		require.NoError(t, s.SaveHistory(t.Context(), events, samples, 2, at(2)))
		require.NoError(t, s.Close())

		s = open(t, location)
		charged, chargedErr := s.Charged(t.Context())
		gotFreezes, freezesErr := s.Freezes(t.Context())
		gotEvents, gotSamples, historyErr := s.History(t.Context())
		_, found, getErr := s.Get(t.Context(), "\x00\xff")
		require.NoError(t, errors.Join(chargedErr, freezesErr, historyErr, getErr))
		assert.Equal(t, []model.Reservation{reservation}, charged)
		assert.Equal(t, freezes, gotFreezes)
		assert.Equal(t, events[1:], gotEvents)
		assert.Equal(t, samples[1:], gotSamples)
		assert.False(t, found)
	})
}

func TestPostgreSQLHasOneWriterAndFencesTheLast(t *testing.T) {
	server := testpg.Start(t)
	old := open(t, server.URL)
	put(t, old, hold("a", 1))
	_, err := Open(t.Context(), server.URL, at(0))
	require.ErrorIs(t, err, ErrStandby)

	// The old leader still believes its lease, as one would whose clock stood still.
	var next *Store
	require.Eventually(t, func() bool {
		_, err = old.readers.Exec("UPDATE store SET leased_until = '-infinity'")
		next, _ = Open(t.Context(), server.URL, at(0))
		return next != nil
	}, time.Minute, time.Millisecond)
	require.NoError(t, err)
	defer next.Close()
	require.ErrorIs(t, old.Apply(t.Context(), Batch{Put: []model.Reservation{hold("b", 2)}}), errDeposed)
	<-old.Deposed()
	require.Error(t, old.Leading())
	assert.Equal(t, "a", ids(next.Charged(t.Context())))
}

func TestPostgreSQLMistakesAreNamed(t *testing.T) {
	server := testpg.Start(t)
	for location, want := range map[string]string{
		strings.Replace(server.URL, "/postgres?", "/missing?", 1):   "create that database",
		strings.Replace(server.URL, "headroom@", "who:hunter2@", 1): "check the user",
	} {
		_, err := Open(t.Context(), location, at(0))
		require.ErrorContains(t, err, want)
		assert.NotErrorIs(t, err, ErrStandby)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	s := open(t, server.URL)
	_, err := s.readers.Exec("UPDATE store SET schema_version = 99")
	require.NoError(t, err)
	_, err = Open(t.Context(), server.URL, at(0))
	require.ErrorIs(t, err, errNewer)
	server.Stop()
	_, err = Open(t.Context(), server.URL, at(0))
	require.ErrorIs(t, err, ErrStandby)
}
