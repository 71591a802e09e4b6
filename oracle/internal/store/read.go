package store

import (
	"context"
	"database/sql"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// The conditions repeat those of the partial indexes, so that SQLite uses them.
const (
	selectSQL  = "SELECT " + columns + " FROM reservations "
	byIDSQL    = selectSQL + "WHERE id = $1"
	byKeySQL   = selectSQL + "WHERE idempotency_key <> '' AND owner = $1 AND idempotency_key = $2 ORDER BY created_at DESC, id DESC LIMIT 1"
	chargedSQL = selectSQL + "WHERE charged > 0 ORDER BY created_at, id"
	endedSQL   = selectSQL + "WHERE state <> 'held' AND $1 IN ('', state) AND $2 IN ('', cluster) ORDER BY ended_at DESC, id DESC LIMIT $3"
)

// Charged returns the reservations that still charge a machine, oldest first.
func (s *Store) Charged(ctx context.Context) ([]model.Reservation, error) {
	return s.collect(s.readers.QueryContext(ctx, chargedSQL))
}

// Get finds a reservation by its ID.
func (s *Store) Get(ctx context.Context, id string) (model.Reservation, bool, error) {
	if !isText(id) {
		return model.Reservation{}, false, nil
	}
	return first(s.collect(s.byID.QueryContext(ctx, id)))
}

// ByKey finds the newest reservation that owner made with an idempotency key.
// The empty key finds none.
func (s *Store) ByKey(ctx context.Context, owner, key string) (model.Reservation, bool, error) {
	return first(s.collect(s.byKey.QueryContext(ctx, owner, key)))
}

// Ended returns up to limit reservations that are no longer held, the last to
// end first. An empty state or cluster matches all, and so does a limit of 0.
func (s *Store) Ended(ctx context.Context, state model.State, cluster string, limit int) ([]model.Reservation, error) {
	if !isText(cluster) {
		return nil, nil
	}
	if limit <= 0 {
		limit = math.MaxInt32
	}
	return s.collect(s.readers.QueryContext(ctx, endedSQL, string(state), cluster, limit))
}

func (s *Store) collect(rows *sql.Rows, err error) ([]model.Reservation, error) {
	if err != nil {
		return nil, s.explain(err)
	}
	defer rows.Close()
	var found []model.Reservation
	for rows.Next() {
		reservation, err := decode(rows)
		if err != nil {
			return nil, s.explain(err)
		}
		found = append(found, reservation)
	}
	if err := rows.Err(); err != nil {
		return nil, s.explain(err)
	}
	return found, nil
}

func first(found []model.Reservation, err error) (model.Reservation, bool, error) {
	if len(found) == 0 {
		return model.Reservation{}, false, err
	}
	return found[0], true, nil
}

// isText is false for what no reservation can hold, and PostgreSQL would refuse.
func isText(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }
