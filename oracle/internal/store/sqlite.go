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

type sqliteFile struct {
	path string
	file fs.FileInfo
	lock *flock.Flock
}

// openSQLite refuses a store that another process has open, and changes no file that is not a sound store.
func openSQLite(ctx context.Context, s *Store, location string, now time.Time) error {
	path, err := resolve(location)
	if err != nil {
		return err
	}
	// The kernel frees this lock when the process dies, however it dies.
	f := &sqliteFile{path: path, lock: flock.New(path + ".lock")}
	switch locked, err := f.lock.TryLock(); {
	case err != nil:
		return f.explain(err)
	case !locked:
		return fmt.Errorf("store %s is in use by another Headroom process: stop that one first, since two would promise the same room", path)
	}
	s.backend = f
	if err = checkSize(path); err != nil {
		return err
	}
	if f.file, err = touch(path); err != nil {
		return err
	}
	if s.writer, err = connect(path, 1, "synchronous(FULL)"); err != nil {
		return err
	}
	if err = migrate(ctx, s.writer, migrations(), now); err != nil {
		return err
	}
	s.readers, err = connect(path, maxReaders, "query_only(1)")
	return err
}

func (s *sqliteFile) release() error { return s.lock.Unlock() }

func (s *sqliteFile) Leading() error { return nil }

func (s *sqliteFile) Deposed() <-chan struct{} { return nil }

// fence catches a deleted file, which SQLite would go on writing though
// no restart could read it.
func (s *sqliteFile) fence(context.Context, *sql.Tx) error {
	if file, err := os.Stat(s.path); err != nil || !os.SameFile(file, s.file) {
		return errors.New("the file was deleted or replaced while in use: put it back, or restart Headroom")
	}
	return nil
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
