package store

import (
	"database/sql"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/testpg"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// An oracle of the first release takes and keeps the lease with these statements.
const (
	releasedAcquireSQL = `UPDATE store SET epoch = epoch + 1, leased_until = clock_timestamp() + interval '1 hour'
		WHERE leased_until < clock_timestamp() RETURNING epoch`
	releasedRenewSQL = "UPDATE store SET leased_until = clock_timestamp() + $1 * interval '1 second' WHERE epoch = $2"
)

func grant(t *testing.T, s *Store, id string) error {
	return s.Apply(t.Context(), Batch{Put: []model.Reservation{hold(id, 9)}})
}

// awaitLead waits as a standby does, at the time at(100).
func awaitLead(t *testing.T, location string) *Store {
	t.Helper()
	var s *Store
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var err error
		s, err = Reopen(t.Context(), location, at(100))
		require.NoError(c, err)
	}, time.Minute, 50*time.Millisecond)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func TestALeaderNoticesADumpOfItsOwnTerm(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		options []string
		first   string
		want    string
	}{
		"that replaces the tables": {options: []string{"--clean"}, want: "before"},
		"of the data alone":        {options: []string{"--data-only"}, first: "TRUNCATE store, reservations;", want: "before"},
		"into the existing tables": {want: "before after"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testpg.Start(t)
			old := open(t, server.URL)
			put(t, old, hold("before", 1))
			dump := server.Dump(c.options...)
			put(t, old, hold("after", 2))
			server.Load(c.first + dump)

			require.Error(t, grant(t, old, "twice"))
			<-old.Deposed()
			next := awaitLead(t, server.URL)
			assert.Equal(t, at(100), next.CreatedAt(), "it counts as new, though the old leader has not said so")
			assert.Equal(t, c.want, ids(next.Charged(t.Context())))
			require.NoError(t, grant(t, next, "new"))
			require.ErrorIs(t, grant(t, old, "twice"), errDeposed)
		})
	}
}

func TestATermNeverComesTwice(t *testing.T) {
	t.Parallel()
	server := testpg.Start(t)
	require.NoError(t, open(t, server.URL).Close())
	dump := server.Dump("--clean")
	first := open(t, server.URL)
	require.Empty(t, server.Load(dump))

	second, err := Open(t.Context(), server.URL, at(100))
	require.NoError(t, err)
	defer second.Close()
	require.ErrorIs(t, grant(t, first, "first"), errDeposed)
	require.NoError(t, grant(t, second, "second"))
	assert.Equal(t, at(100), second.CreatedAt(), "even an oracle that has just started knows a loaded dump")
}

func TestALeaderTellsTheNextOfARollbackThatOnlyItCanSee(t *testing.T) {
	t.Parallel()
	server := testpg.Start(t)
	old := open(t, server.URL)
	// A replica that lagged has a row which is sound in itself.
	require.Empty(t, server.Load("UPDATE store SET epoch = txid_current(), leased_until = clock_timestamp()"))
	<-old.Deposed()
	require.NoError(t, old.Close())
	var created int64
	require.NoError(t, connectTo(t, server).QueryRow("SELECT created_at FROM store").Scan(&created))
	assert.NotEqual(t, at(0).UnixNano(), created)
}

func TestOnlyATakeoverThatMayHaveLostGrantsCountsAsNew(t *testing.T) {
	t.Parallel()
	server := testpg.Start(t)
	require.NoError(t, open(t, server.URL).Close())
	lapse := func(leaseEnd string) {
		require.Empty(t, server.Load("UPDATE store SET epoch = txid_current(), leased_until = clock_timestamp() + interval '"+leaseEnd+"'"))
	}

	lapse("-1 hour")
	restarted, err := Open(t.Context(), server.URL, at(100))
	require.NoError(t, err)
	assert.Equal(t, at(0), restarted.CreatedAt(), "a start after a long stop")
	require.NoError(t, restarted.Close())

	lapse("3 seconds")
	standby := awaitLead(t, server.URL)
	assert.Equal(t, at(0), standby.CreatedAt(), "a standby that saw the lease run out")
	require.NoError(t, standby.Close())

	lapse("-1 hour")
	assert.Equal(t, at(100), awaitLead(t, server.URL).CreatedAt(), "a standby that finds a lease long over")
}

func TestNobodyLeadsOnAHalfLoadedDump(t *testing.T) {
	t.Parallel()
	server := testpg.Start(t)
	require.NoError(t, open(t, server.URL).Close())
	tables, rows, keys := server.Dump("--section=pre-data"), server.Dump("--section=data"), server.Dump("--section=post-data")
	require.Empty(t, server.Load("DROP TABLE store, reservations, freezes, events, samples, claims"))
	for _, section := range []string{tables, rows} {
		require.Empty(t, server.Load(section))
		_, err := Reopen(t.Context(), server.URL, at(100))
		require.ErrorIs(t, err, ErrStandby)
		require.ErrorContains(t, err, "finish loading its dump")
	}
	require.Empty(t, server.Load(keys))
	require.NoError(t, grant(t, awaitLead(t, server.URL), "a"))
}

func TestAReleasedOracleAndANewOneTakeTurns(t *testing.T) {
	t.Parallel()
	server := testpg.Start(t)
	released, current := connectTo(t, server), open(t, server.URL)
	var epoch int64
	require.Error(t, released.QueryRow(releasedAcquireSQL).Scan(&epoch), "the lease is taken")
	require.NoError(t, current.Close())
	dump := server.Dump("--clean")

	require.NoError(t, released.QueryRow(releasedAcquireSQL).Scan(&epoch))
	_, err := Open(t.Context(), server.URL, at(0))
	require.ErrorIs(t, err, ErrStandby)

	require.Empty(t, server.Load(dump))
	require.NoError(t, grant(t, awaitLead(t, server.URL), "a"))
	result, err := released.Exec(releasedRenewSQL, 5, epoch)
	require.NoError(t, err)
	renewed, err := result.RowsAffected()
	require.NoError(t, err)
	assert.Zero(t, renewed, "the released oracle's term has not come again")
}

func connectTo(t *testing.T, server *testpg.Server) *sql.DB {
	db, err := sql.Open("pgx", server.URL)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db
}
