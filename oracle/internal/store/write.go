package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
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
	// rehearsalID is no reservation's, since theirs are UUIDs.
	rehearsalID = "rehearsal"
)

// Batch is a set of changes that are stored together or not at all.
type Batch struct {
	// Delete lists IDs, which need not exist. They go first.
	Delete []string
	// Put adds reservations or updates those with the same ID, in order.
	Put []model.Reservation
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
	return s.explain(s.fenced(context.WithoutCancel(ctx), change))
}

// Check says what is wrong with the store, if that shows without a write to disk.
// It is cheap, and is how an idle process learns that it is deposed.
func (s *Store) Check(ctx context.Context) error {
	return s.explain(s.check(context.WithoutCancel(ctx)))
}

// Rehearse writes to disk as a grant does, and leaves nothing behind.
func (s *Store) Rehearse(ctx context.Context) error {
	// It has a key and a charge, so that it enters the same indexes as a grant.
	values, err := encode(model.Reservation{
		ID: rehearsalID, Kind: model.KindHold, State: model.StateHeld, Count: 1, Origin: model.Origin{Key: rehearsalID},
	})
	if err != nil {
		return err
	}
	return s.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if _, err := tx.StmtContext(ctx, s.put).ExecContext(ctx, values...); err != nil {
			return err
		}
		_, err := tx.StmtContext(ctx, s.remove).ExecContext(ctx, rehearsalID)
		return err
	})
}

// Prune forgets reservations that ended before the given time and charge nothing.
func (s *Store) Prune(ctx context.Context, endedBefore time.Time) error {
	for {
		var deleted int64
		err := s.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
			result, err := tx.ExecContext(ctx, pruneSQL, encodeTime(endedBefore), pruneStep)
			if err == nil {
				deleted, err = result.RowsAffected()
			}
			return err
		})
		if err != nil || deleted < pruneStep {
			return err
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
