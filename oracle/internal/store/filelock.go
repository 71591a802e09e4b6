package store

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/gofrs/flock"
	sqlite3 "modernc.org/sqlite/lib"
)

// lockNote fills a lock file once it is known that no oracle holds an earlier, deleted one.
const lockNote = "Headroom locks this file while it uses the store. Leave it in place.\n"

var errInUse = errors.New("it is in use by another Headroom process, or open in another program: stop that one first, since two oracles would promise the same room")

// fileLock keeps other oracles, of every release, away from a SQLite store.
// The kernel frees it when the process dies, however it dies.
type fileLock struct {
	held *flock.Flock
	file fs.FileInfo
}

func lockStore(ctx context.Context, storePath string) (*fileLock, error) {
	path := storePath + ".lock"
	lockIsNew := sizeOf(path) <= 0
	if lockIsNew && isOpenElsewhere(ctx, storePath) {
		return nil, errInUse
	}
	lock := &fileLock{}
	return lock, lock.take(path)
}

// isOpenElsewhere asks SQLite, whose own locks are on the database and so cannot be deleted apart from it.
// Any other fault of the file is left for the real opening to report.
func isOpenElsewhere(ctx context.Context, storePath string) bool {
	db, err := connect(storePath, 1, "locking_mode(EXCLUSIVE)")
	if err != nil {
		return false
	}
	defer db.Close()
	_, err = db.ExecContext(ctx, "PRAGMA busy_timeout = 500; SELECT count(*) FROM sqlite_schema")
	return resultCode(err) == sqlite3.SQLITE_BUSY
}

// take locks the file that is now at path, and gives up the one that was locked before.
func (l *fileLock) take(path string) error {
	next := flock.New(path)
	locked, err := next.TryLock()
	if err != nil {
		return err
	}
	if !locked {
		return errInUse
	}
	file, err := next.Stat()
	if err != nil {
		return errors.Join(err, next.Unlock())
	}
	if file.Size() == 0 {
		_ = os.WriteFile(path, []byte(lockNote), 0o600) // Without the note, the next start only checks more.
	}
	err = l.release()
	l.held, l.file = next, file
	return err
}

// keep takes the lock again if its file was deleted or replaced.
func (l *fileLock) keep() error {
	if file, err := os.Stat(l.held.Path()); err == nil && os.SameFile(file, l.file) {
		return nil
	}
	return l.take(l.held.Path())
}

func (l *fileLock) release() error {
	if l.held == nil {
		return nil
	}
	return l.held.Unlock()
}
