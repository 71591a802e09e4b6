package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

const (
	// A reservation's other columns never change.
	putSQL = "INSERT INTO reservations (" + columns + `) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18)
		ON CONFLICT (id) DO UPDATE SET state = excluded.state, unseen = excluded.unseen,
		expires_at = excluded.expires_at, ended_at = excluded.ended_at, charged = excluded.charged`
	removeSQL = "DELETE FROM reservations WHERE id = $1"
	pruneSQL  = `DELETE FROM reservations WHERE id IN
		(SELECT id FROM reservations WHERE state <> 'held' AND ended_at < $1 AND charged = 0 LIMIT $2)`

	// pruneStep keeps each of Prune's transactions short, as grants wait behind them.
	pruneStep = 500
)

// Batch is a set of changes that are stored together or not at all.
type Batch struct {
	// Delete lists IDs, which need not exist. They go first.
	Delete []string
	// Put adds reservations or updates those with the same ID, in order.
	Put []ledger.Reservation
}

// Apply stores the batch. When it returns nil, the batch is on disk.
func (s *Store) Apply(ctx context.Context, batch Batch) error {
	return s.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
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
		return nil
	})
}

// write runs a fenced transaction. Once begun it is not cut short by the end of ctx,
// which would leave the outcome in doubt.
func (s *Store) write(ctx context.Context, change func(context.Context, *sql.Tx) error) error {
	if err := ctx.Err(); err != nil {
		return s.explain(err)
	}
	ctx = context.WithoutCancel(ctx)
	if s.Deposed() != nil {
		// A server can hang for good. Past the lease, its next leader settles the doubt.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, 2*leaseTime)
		defer cancel()
	}
	return s.explain(transact(ctx, s.writer, func(tx *sql.Tx) error {
		if err := s.fence(ctx, tx); err != nil {
			return err
		}
		return change(ctx, tx)
	}))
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
