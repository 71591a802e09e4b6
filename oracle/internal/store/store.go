// Package store keeps reservations, freezes and history in SQLite or PostgreSQL,
// so that a grant outlives the process that made it. One process writes a store.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"
)

// maxReaders bounds the queries that run at once; more wait their turn.
const maxReaders = 4

// Store is an open store. It is safe for concurrent use, and reads never wait
// for a write.
type Store struct {
	backend
	createdAt time.Time

	writer, readers *sql.DB
	put, remove     *sql.Stmt
	byID, byKey     *sql.Stmt
}

// backend is what differs between the databases. The SQL does not.
type backend interface {
	// fence runs first in each transaction, and fails if this process may no longer write.
	fence(ctx context.Context, tx *sql.Tx) error
	// explain adds the store's name to an error and, where it is known, the way out.
	explain(err error) error
	release() error

	// Leading returns nil while no other process can be writing the store.
	Leading() error
	// Deposed is closed when this process must close the store and open it anew.
	Deposed() <-chan struct{}
}

// Open opens the store at location, a path or a postgres:// URL, or creates it as of now.
// If another process has it, the error is ErrStandby for PostgreSQL.
func Open(ctx context.Context, location string, now time.Time) (*Store, error) {
	s, open := &Store{}, openSQLite
	if scheme, _, _ := strings.Cut(strings.ToLower(location), "://"); scheme == "postgres" || scheme == "postgresql" {
		open = openPostgres
	}
	err := open(ctx, s, location, now)
	if err == nil {
		err = s.prepare(ctx)
	}
	switch {
	case err == nil:
		return s, nil
	case s.backend == nil:
		return nil, err
	default:
		return nil, errors.Join(s.explain(err), s.Close())
	}
}

func (s *Store) prepare(ctx context.Context) error {
	var created int64
	if err := s.readers.QueryRowContext(ctx, "SELECT created_at FROM store").Scan(&created); err != nil {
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

// CreatedAt says when the store was first made.
func (s *Store) CreatedAt() time.Time { return s.createdAt }

// Close waits for running calls, then frees the store for another process.
func (s *Store) Close() error {
	var err error
	// The writer goes last, so that SQLite folds its log back into the file.
	for _, db := range []*sql.DB{s.readers, s.writer} {
		if db != nil {
			err = errors.Join(err, db.Close())
		}
	}
	return s.explain(errors.Join(err, s.release()))
}
