// Package store keeps reservations, freezes, claims and history in SQLite or PostgreSQL,
// so that a grant outlives the process that made it. One process writes a store.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// maxReaders bounds the queries that run at once; more wait their turn.
const maxReaders = 4

// restartSQL makes a store count as new, for this oracle and any that follows it.
const restartSQL = "UPDATE store SET created_at = $1"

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
	// fenced runs change in a transaction. It fails if this process may no longer write,
	// or if the store is not as this process left it.
	fenced(ctx context.Context, change func(context.Context, *sql.Tx) error) error
	// check finds what is wrong with the store, as far as that needs no write to disk.
	check(ctx context.Context) error
	// explain adds the store's name to an error and, where it is known, the way out.
	explain(err error) error
	release() error

	// Leading returns nil while no other process can be writing the store.
	Leading() error
	// Deposed is closed when this process must close the store and open it anew.
	Deposed() <-chan struct{}
}

// opening is the circumstances in which a store is opened.
type opening struct {
	now time.Time
	// again says that this process has had the store before, or has been waiting for it.
	again bool
}

// Open opens the store at location, a path or a postgres:// URL, or creates it as of now.
// If another process has it, the error is ErrStandby for PostgreSQL.
func Open(ctx context.Context, location string, now time.Time) (*Store, error) {
	return openAt(ctx, location, opening{now: now})
}

// Reopen is Open for a process that was deposed or stands by. Callers may be acting on grants
// at this moment, so a store that may have lost some counts as created now.
func Reopen(ctx context.Context, location string, now time.Time) (*Store, error) {
	return openAt(ctx, location, opening{now: now, again: true})
}

func openAt(ctx context.Context, location string, how opening) (*Store, error) {
	s, open := &Store{}, openSQLite
	if IsPostgres(location) {
		open = openPostgres
	}
	err := open(ctx, s, location, how)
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

// CreatedAt says since when the store holds every grant: when it was made, or
// when it was last found to be restored or replaced.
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
