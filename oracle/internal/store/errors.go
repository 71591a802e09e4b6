package store

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

var (
	errDamaged = errors.New("unexpected contents")
	errNewer   = errors.New("a newer Headroom wrote it")
	errForeign = errors.New("it belongs to another program")
)

func (s *sqliteFile) explain(err error) error {
	if err == nil {
		return nil
	}
	switch code := resultCode(err); {
	case code == sqlite3.SQLITE_FULL, errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("store %s: the disk is full: free some space or raise the quota (%w)", s.path, err)
	case code == sqlite3.SQLITE_NOTADB, errors.Is(err, errForeign):
		return fmt.Errorf("store %s is not a Headroom store: name another path, or restore a backup if it was one (%w)", s.path, err)
	case code == sqlite3.SQLITE_CORRUPT, errors.Is(err, errDamaged):
		return fmt.Errorf("store %s is damaged: restore a backup, or move it and its -wal file away to start with no reservations (%w)", s.path, err)
	case code == sqlite3.SQLITE_READONLY, code == sqlite3.SQLITE_CANTOPEN, errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return fmt.Errorf("store %s cannot be written: let this user write the file and its directory (%w)", s.path, err)
	case code == sqlite3.SQLITE_BUSY:
		return fmt.Errorf("store %s is locked by another program: close that program (%w)", s.path, err)
	case code == sqlite3.SQLITE_IOERR:
		return fmt.Errorf("store %s: the disk failed a read or write: check its free space, quota and health (%w)", s.path, err)
	default:
		return fmt.Errorf("store %s: %w", s.path, err)
	}
}

// resultCode is SQLite's primary result code, or 0 for an error that is not SQLite's.
func resultCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() & 0xff
	}
	return 0
}
