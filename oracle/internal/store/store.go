// Package store keeps reservations in a SQLite file, so that a grant outlives
// the process that made it.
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
	"time"

	"github.com/gofrs/flock"
)

// maxReaders bounds the queries that run at once; more wait their turn.
const maxReaders = 4

// Store is an open store. It is safe for concurrent use, and reads never wait
// for a write.
type Store struct {
	path      string
	file      fs.FileInfo
	lock      *flock.Flock
	createdAt time.Time

	writer, readers *sql.DB
	put, remove     *sql.Stmt
	byID, byKey     *sql.Stmt
}

// Open opens the file at location, or creates it as of now. It refuses a store
// that another process has open, and changes no file that is not a sound store.
func Open(ctx context.Context, location string, now time.Time) (*Store, error) {
	path, err := resolve(location)
	if err != nil {
		return nil, err
	}
	// The kernel frees this lock when the process dies, however it dies.
	s := &Store{path: path, lock: flock.New(path + ".lock")}
	switch locked, err := s.lock.TryLock(); {
	case err != nil:
		return nil, s.explain(err)
	case !locked:
		return nil, fmt.Errorf("store %s is in use by another Headroom process: stop that one first, since two would promise the same room", path)
	}
	if err := s.open(ctx, now); err != nil {
		return nil, errors.Join(s.explain(err), s.Close())
	}
	return s, nil
}

// resolve returns the real path, so that every name for a store finds one lock.
func resolve(location string) (string, error) {
	// A URL may hold a password, so only its scheme is quoted.
	switch scheme, _, isURL := strings.Cut(strings.ToLower(location), "://"); {
	case isURL && (scheme == "postgres" || scheme == "postgresql"):
		return "", errors.New("store: PostgreSQL is not supported: give the path of a SQLite file, such as headroom.db")
	case isURL:
		return "", fmt.Errorf("store: %s:// is not supported: give the path of a SQLite file, such as headroom.db", scheme)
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

func (s *Store) open(ctx context.Context, now time.Time) (err error) {
	if err = checkSize(s.path); err != nil {
		return err
	}
	if s.file, err = touch(s.path); err != nil {
		return err
	}
	if s.writer, err = connect(s.path, 1, "synchronous(FULL)"); err != nil {
		return err
	}
	if err = migrate(ctx, s.writer, migrations(), now); err != nil {
		return err
	}
	if s.readers, err = connect(s.path, maxReaders, "query_only(1)"); err != nil {
		return err
	}
	var created int64
	if err = s.readers.QueryRowContext(ctx, "SELECT created_at FROM store").Scan(&created); err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	s.createdAt = time.Unix(0, created).UTC()

	var errs [4]error
	s.put, errs[0] = s.writer.PrepareContext(ctx, putSQL)
	s.remove, errs[1] = s.writer.PrepareContext(ctx, removeSQL)
	s.byID, errs[2] = s.readers.PrepareContext(ctx, byIDSQL)
	s.byKey, errs[3] = s.readers.PrepareContext(ctx, byKeySQL)
	return errors.Join(errs[:]...)
}

// checkSize refuses two kinds of file that SQLite would take for new and wipe.
func checkSize(path string) error {
	size := func(path string) int64 {
		if info, err := os.Stat(path); err == nil {
			return info.Size()
		}
		return -1
	}
	switch {
	case size(path) == 1:
		return errForeign
	case size(path) == 0 && size(path+"-wal") > 0:
		return fmt.Errorf("%w: the file is empty but its log is not", errDamaged)
	default:
		return nil
	}
}

// touch makes sure that the file exists and can be written. A new one is private.
func touch(path string) (fs.FileInfo, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Stat()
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

// CreatedAt says when the store was first made.
func (s *Store) CreatedAt() time.Time { return s.createdAt }

// Close waits for running calls, then frees the store for another process.
func (s *Store) Close() error {
	var err error
	// The writer goes last, so that it folds the log back into the file.
	for _, db := range []*sql.DB{s.readers, s.writer} {
		if db != nil {
			err = errors.Join(err, db.Close())
		}
	}
	return s.explain(errors.Join(err, s.lock.Unlock()))
}
