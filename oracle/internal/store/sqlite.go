package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

var (
	errMissing   = errors.New("the file was deleted or moved while in use: put it or a backup there, or restart Headroom to begin with an empty store")
	errDisturbed = errors.New("the file or its log was deleted, replaced or written by another program, so the oracle opens it anew")
)

// sqliteFile watches the files of an open store. SQLite itself goes on writing
// files that have lost their names, though no restart could read them.
type sqliteFile struct {
	// location is the configured name, and path is that with its links resolved.
	location, path string
	lock           *fileLock
	writer         *sql.DB
	// deposed is closed when the files can no longer be used as they were opened.
	deposed chan struct{}

	// mu makes a write and the looks at the files around it one step. It guards the fields below.
	mu sync.Mutex
	// left is how this process left the files.
	left fileSet
	// dataVersion is SQLite's figure that changes when another connection writes.
	dataVersion int64
}

// openSQLite refuses a store that another process has open, and changes no file that is not a sound store.
func openSQLite(ctx context.Context, s *Store, location string, how opening) error {
	path, err := resolve(location)
	if err != nil {
		return err
	}
	f := &sqliteFile{location: location, path: path, deposed: make(chan struct{})}
	if err := checkSize(path); err != nil {
		return f.explain(err)
	}
	if how.again && sizeOf(path) <= 0 {
		// An empty store would give away the room of every hold, and nobody has asked for that.
		return f.explain(errMissing)
	}
	if f.lock, err = lockStore(ctx, path); err != nil {
		return f.explain(err)
	}
	s.backend = f
	if err = touch(path); err != nil {
		return err
	}
	if s.writer, err = connect(path, 1, "synchronous(FULL)"); err != nil {
		return err
	}
	f.writer = s.writer
	if err = migrate(ctx, s.writer, migrations(), how.now); err != nil {
		return err
	}
	if how.again {
		if _, err = s.writer.ExecContext(ctx, restartSQL, how.now.UnixNano()); err != nil {
			return err
		}
	}
	if err = s.writer.QueryRowContext(ctx, "PRAGMA data_version").Scan(&f.dataVersion); err != nil {
		return err
	}
	if f.left, err = statFiles(location, path); err != nil {
		return err
	}
	s.readers, err = connect(path, maxReaders, "query_only(1)")
	return err
}

func (s *sqliteFile) release() error { return s.lock.release() }

func (s *sqliteFile) Leading() error {
	select {
	case <-s.deposed:
		return errDisturbed
	default:
		return nil
	}
}

func (s *sqliteFile) Deposed() <-chan struct{} { return s.deposed }

// check takes SQLite's write lock and writes nothing.
func (s *sqliteFile) check(ctx context.Context) error {
	return s.fenced(ctx, func(context.Context, *sql.Tx) error { return nil })
}

// fenced looks at the files after the commit too, since they may go while it runs.
func (s *sqliteFile) fenced(ctx context.Context, change func(context.Context, *sql.Tx) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.Leading(); err != nil {
		return err
	}
	if err := s.lookAtFiles(fileSet.untouchedSince); err != nil {
		return s.salvage(ctx, err)
	}
	err := transact(ctx, s.writer, func(tx *sql.Tx) error {
		var dataVersion int64
		if err := tx.QueryRowContext(ctx, "PRAGMA data_version").Scan(&dataVersion); err != nil {
			return err
		}
		if dataVersion != s.dataVersion {
			return errDisturbed
		}
		return change(ctx, tx)
	})
	if errors.Is(err, errDisturbed) {
		return s.salvage(ctx, err)
	}
	if err := s.lookAtFiles(fileSet.sameFilesAs); err != nil {
		return s.salvage(ctx, err)
	}
	return err
}

// lookAtFiles makes sure that this process still has the lock, and that the files pass a comparison with how it left them.
func (s *sqliteFile) lookAtFiles(passes func(now, left fileSet) bool) error {
	if sizeOf(s.location) <= 0 {
		return errMissing
	}
	if err := s.lock.keep(); err != nil {
		return err
	}
	now, err := statFiles(s.location, s.path)
	if err != nil || !passes(now, s.left) {
		return errDisturbed
	}
	s.left = now
	return nil
}

// salvage acts on what is wrong with the files, and returns it.
//
// It folds the log into the database through the open files, wherever those are now. That saves
// the grants in a deleted log, and leaves no log that could be applied to another database.
// A missing file is waited for, so that the oracle keeps its holds and can say what is wrong.
func (s *sqliteFile) salvage(ctx context.Context, cause error) error {
	if !errors.Is(cause, errInUse) {
		_, err := s.writer.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
		cause = errors.Join(cause, err)
	}
	if !errors.Is(cause, errMissing) {
		close(s.deposed)
	}
	return cause
}

// resolve returns the real path, so that every name for a store finds one lock.
func resolve(location string) (string, error) {
	// A URL may hold a password, so only its scheme is quoted.
	switch scheme, _, isURL := strings.Cut(strings.ToLower(location), "://"); {
	case isURL:
		return "", fmt.Errorf("store: %s:// is not supported: give the path of a SQLite file, or a postgres:// URL", scheme)
	case location == "" || location == ":memory:":
		return "", errors.New("store: grants must outlive a restart: give the path of a SQLite file, such as headroom.db")
	}
	path, err := filepath.Abs(location)
	if err != nil {
		return "", fmt.Errorf("store %s: %w", location, err)
	}
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			return "", fmt.Errorf("store %s is a directory or a device: give the path of a file, such as headroom.db", path)
		}
		return filepath.EvalSymlinks(path)
	}
	if target, err := os.Readlink(path); err == nil {
		return "", fmt.Errorf("store %s links to %s, which does not exist: mount it, or name that path itself", path, target)
	}
	if _, err := os.Stat(filepath.Dir(path)); errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("store %s: the directory %s does not exist: create or mount it", path, filepath.Dir(path))
	}
	return path, nil
}

// checkSize refuses two kinds of file that SQLite would take for new and wipe.
func checkSize(path string) error {
	switch {
	case sizeOf(path) == 1:
		return errForeign
	case sizeOf(path) == 0 && sizeOf(path+"-wal") > 0:
		return fmt.Errorf("%w: the file is empty but its log is not", errDamaged)
	default:
		return nil
	}
}

// touch makes sure that the file exists and can be written. A new one is private.
func touch(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func connect(path string, connections int, pragma string) (*sql.DB, error) {
	options := url.Values{"mode": {"rw"}, "_txlock": {"immediate"}, "_pragma": {"busy_timeout(5000)", pragma}}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options.Encode()}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db, nil
}
