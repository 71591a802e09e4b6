package store

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// shell runs a script beside the store, as its operator would. $copy is a path in another folder.
func shell(t *testing.T, path, script string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = filepath.Dir(path)
	cmd.Env = append(os.Environ(), "copy="+filepath.Dir(path)+"-copy.db")
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

// backedUp returns a store that holds "before" and "after", with a backup in $copy that was made between them.
func backedUp(t *testing.T) (s *Store, path string) {
	if _, err := exec.LookPath("sqlite3"); err != nil {
		t.Skip("SKIPPED, NOT PASSED: sqlite3 is not installed")
	}
	path = newPath(t)
	s = open(t, path)
	put(t, s, hold("before", 1))
	shell(t, path, `sqlite3 headroom.db ".backup $copy"`)
	put(t, s, hold("after", 2))
	return s, path
}

func TestDisturbedFilesEndTheTerm(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"log deleted":          {`rm headroom.db-wal`, "before after"},
		"log moved":            {`mv headroom.db-wal elsewhere`, "before after"},
		"log replaced":         {`cp headroom.db-wal new; mv new headroom.db-wal`, "before after"},
		"log's index deleted":  {`rm headroom.db-shm`, "before after"},
		"all but it deleted":   {`rm headroom.db-* headroom.db.lock`, "before after"},
		"touched":              {`touch -t 202001010000 headroom.db`, "before after"},
		"backup moved in":      {`mv $copy headroom.db`, "before"},
		"backup restored":      {`sqlite3 headroom.db ".restore $copy"`, "before"},
		"row deleted":          {`sqlite3 headroom.db "DELETE FROM reservations WHERE id = 'after'"`, "before"},
		"folder replaced":      {`mv $PWD $PWD-old; mkdir $PWD; cp $copy $PWD/headroom.db`, "before"},
		"folder made its copy": {`mv $PWD $PWD-old; cp -R $PWD-old $PWD`, "before after"},
	} {
		t.Run(name, func(t *testing.T) {
			old, path := backedUp(t)
			shell(t, path, c.script)
			require.ErrorIs(t, grant(t, old, "lost"), errDisturbed)
			<-old.Deposed()
			require.Error(t, old.Leading())
			require.NoError(t, old.Close())

			next := awaitLead(t, path)
			assert.Equal(t, c.want, ids(next.Charged(t.Context())))
			assert.Equal(t, at(100), next.CreatedAt())
			require.NoError(t, grant(t, next, "new"))
		})
	}
}

func TestFilesChangedInPlaceTakeNoGrant(t *testing.T) {
	for _, script := range []string{`cp $copy headroom.db`, `: > headroom.db-wal`, `: > headroom.db`} {
		s, path := backedUp(t)
		shell(t, path, script)
		assert.Error(t, s.Check(t.Context()), script)
		assert.Error(t, grant(t, s, "lost"), script)
	}
}

func TestALinkThatLeadsElsewhereEndsTheTerm(t *testing.T) {
	link, first, second := newPath(t), newPath(t), newPath(t)
	require.NoError(t, open(t, first).Close())
	require.NoError(t, open(t, second).Close())
	require.NoError(t, os.Symlink(first, link))
	s := open(t, link)
	require.NoError(t, os.Remove(link))
	require.NoError(t, os.Symlink(second, link))
	require.ErrorIs(t, grant(t, s, "lost"), errDisturbed)
}

func TestALogDeletedDuringAWriteFailsThatWrite(t *testing.T) {
	path := newPath(t)
	err := open(t, path).write(t.Context(), func(context.Context, *sql.Tx) error { return os.Remove(path + "-wal") })
	require.ErrorIs(t, err, errDisturbed)
}

func TestAMissingFileIsWaitedFor(t *testing.T) {
	for name, c := range map[string]struct{ away, back func(path string) error }{
		"file": {
			func(path string) error { return os.Rename(path, path+"-moved") },
			func(path string) error { return os.Rename(path+"-moved", path) },
		},
		"folder": {
			func(path string) error { return os.Rename(filepath.Dir(path), filepath.Dir(path)+"-moved") },
			func(path string) error { return os.Rename(filepath.Dir(path)+"-moved", filepath.Dir(path)) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := newPath(t)
			old := open(t, path)
			put(t, old, hold("a", 1))
			require.NoError(t, c.away(path))
			require.ErrorIs(t, old.Check(t.Context()), errMissing)
			require.NoError(t, old.Leading(), "the oracle stays, to say what is wrong")
			_, err := Reopen(t.Context(), path, at(100))
			require.Error(t, err, "no empty store takes its place")

			require.NoError(t, c.back(path))
			require.ErrorIs(t, old.Check(t.Context()), errDisturbed)
			require.NoError(t, old.Close())
			assert.Equal(t, "a", ids(awaitLead(t, path).Charged(t.Context())))
		})
	}
}

func TestADeletedLockLetsNoSecondOracleIn(t *testing.T) {
	path := newPath(t)
	first := open(t, path)
	require.NoError(t, os.Remove(path+".lock"))
	for range 2 {
		_, err := Open(t.Context(), path, at(0))
		require.ErrorIs(t, err, errInUse)
	}
	require.NoError(t, grant(t, first, "a"))

	// An oracle of the first release knows only the lock file.
	locked, err := flock.New(path + ".lock").TryLock()
	require.NoError(t, err)
	assert.False(t, locked, "the lock has been taken again")
}

func TestAnOracleThatLosesItsLockStepsDown(t *testing.T) {
	path := newPath(t)
	first := open(t, path)
	require.NoError(t, os.Remove(path+".lock"))
	released := flock.New(path + ".lock")
	require.NoError(t, released.Lock())
	defer released.Close()

	require.ErrorIs(t, grant(t, first, "a"), errInUse)
	<-first.Deposed()
	require.NoError(t, first.Close())
	_, err := Reopen(t.Context(), path, at(100))
	require.ErrorIs(t, err, errInUse)
}

func TestBackupsAndItsOwnCheckpointsDisturbNothing(t *testing.T) {
	s, path := backedUp(t)
	sizeBefore := sizeOf(path)
	for i := range 400 {
		put(t, s, ended(fmt.Sprint(i), model.StateReleased, "", 1))
		if i%100 == 0 {
			shell(t, path, `sqlite3 headroom.db ".backup $copy" .dump`)
			require.NoError(t, s.Rehearse(t.Context()))
		}
	}
	require.Greater(t, sizeOf(path), sizeBefore, "SQLite has folded its log into the file")
	require.NoError(t, s.Check(t.Context()))
	assert.Equal(t, "before after", ids(s.Charged(t.Context())))
	assert.Equal(t, "before after", ids(open(t, filepath.Dir(path)+"-copy.db").Charged(t.Context())))
}

// BenchmarkFence compares a write with and without the looks at the files.
func BenchmarkFence(b *testing.B) {
	for _, name := range []string{"bare", "fenced"} {
		b.Run(name, func(b *testing.B) {
			s, err := Open(b.Context(), filepath.Join(b.TempDir(), "headroom.db"), at(0))
			require.NoError(b, err)
			defer s.Close()
			if name == "bare" {
				s.backend = unfenced{s.backend, s.writer}
			}
			for i := 0; b.Loop(); i++ {
				require.NoError(b, s.Apply(b.Context(), Batch{Put: []model.Reservation{hold(fmt.Sprint(i), i)}}))
			}
		})
	}
}

type unfenced struct {
	backend
	writer *sql.DB
}

func (u unfenced) fenced(ctx context.Context, change func(context.Context, *sql.Tx) error) error {
	return transact(ctx, u.writer, func(tx *sql.Tx) error { return change(ctx, tx) })
}
