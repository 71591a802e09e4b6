package store

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

const (
	putSQL    = "INSERT OR REPLACE INTO reservations (" + columns + ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
	removeSQL = "DELETE FROM reservations WHERE id = ?"
	pruneSQL  = `DELETE FROM reservations WHERE rowid IN
		(SELECT rowid FROM reservations WHERE state <> 'held' AND ended_at < ? AND charged = 0 LIMIT ?)`

	// pruneStep keeps each of Prune's transactions short, as grants wait behind them.
	pruneStep = 500
)

// Batch is a set of changes that are stored together or not at all.
type Batch struct {
	// Delete lists IDs, which need not exist. They go first.
	Delete []string
	// Put adds reservations or replaces those with the same ID, in order.
	Put []ledger.Reservation
}

// Apply stores the batch. When it returns nil, the batch is on disk. Once begun
// it is not cut short by ctx, which would leave the outcome in doubt.
func (s *Store) Apply(ctx context.Context, batch Batch) error {
	if err := ctx.Err(); err != nil {
		return s.explain(err)
	}
	ctx = context.WithoutCancel(ctx)
	return s.explain(transact(ctx, s.writer, func(tx *sql.Tx) error {
		for _, id := range batch.Delete {
			if _, err := tx.StmtContext(ctx, s.remove).ExecContext(ctx, id); err != nil {
				return err
			}
		}
		put := tx.StmtContext(ctx, s.put)
		for _, reservation := range batch.Put {
			values, err := encode(reservation)
			if err != nil {
				return err
			}
			if _, err := put.ExecContext(ctx, values...); err != nil {
				return err
			}
		}
		return s.checkInPlace()
	}))
}

// checkInPlace catches a deleted file, which SQLite would go on writing though
// no restart could read it.
func (s *Store) checkInPlace() error {
	if file, err := os.Stat(s.path); err != nil || !os.SameFile(file, s.file) {
		return errors.New("the file was deleted or replaced while in use: put it back, or restart Headroom")
	}
	return nil
}

// Prune forgets reservations that ended before the given time and charge nothing.
func (s *Store) Prune(ctx context.Context, endedBefore time.Time) error {
	for {
		result, err := s.writer.ExecContext(ctx, pruneSQL, encodeTime(endedBefore), pruneStep)
		if err != nil {
			return s.explain(err)
		}
		if deleted, err := result.RowsAffected(); err != nil || deleted < pruneStep {
			return s.explain(err)
		}
	}
}

func transact(ctx context.Context, db *sql.DB, change func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback() // fails when SQLite has already rolled back, as on a full disk
		return err
	}
	return tx.Commit()
}
