package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// storedFreeze is the JSON in the freezes table. Later releases must read it.
type storedFreeze struct {
	ID        string    `json:"id"`
	Host      string    `json:"host,omitempty"`
	Cluster   string    `json:"cluster,omitempty"`
	Until     time.Time `json:"until,omitzero"`
	Note      string    `json:"note,omitempty"`
	Owner     string    `json:"owner,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	FromFile  bool      `json:"-"`
}

// Freezes returns the stored freezes, oldest first.
func (s *Store) Freezes(ctx context.Context) (freezes []model.Freeze, err error) {
	stored, err := readRecords[storedFreeze](ctx, s, "freezes", "position")
	for _, f := range stored {
		freezes = append(freezes, model.Freeze(f))
	}
	return freezes, err
}

// SaveFreezes replaces the stored freezes.
func (s *Store) SaveFreezes(ctx context.Context, freezes []model.Freeze) error {
	return s.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "DELETE FROM freezes")
		for i := 0; i < len(freezes) && err == nil; i++ {
			err = putRecord(ctx, tx, "freezes", int64(i), storedFreeze(freezes[i]))
		}
		return err
	})
}

// History implements history.Store.
func (s *Store) History(ctx context.Context) ([]history.Event, []history.Sample, error) {
	events, eventsErr := readRecords[history.Event](ctx, s, "events", "position")
	samples, samplesErr := readRecords[history.Sample](ctx, s, fmt.Sprint("samples WHERE position < ", rosterPosition), "position")
	return events, samples, errors.Join(eventsErr, samplesErr)
}

// SaveHistory implements history.Store.
func (s *Store) SaveHistory(ctx context.Context, events []history.Event, samples []history.Sample, firstID int64, firstAt time.Time) error {
	return s.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		for _, event := range events {
			if err := putRecord(ctx, tx, "events", event.ID, event); err != nil {
				return err
			}
		}
		for _, sample := range samples {
			if err := putRecord(ctx, tx, "samples", sample.At.Unix(), sample); err != nil {
				return err
			}
		}
		if _, err := tx.ExecContext(ctx, "DELETE FROM events WHERE position < $1", firstID); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, "DELETE FROM samples WHERE position < $1", firstAt.Unix())
		return err
	})
}

func putRecord[T any](ctx context.Context, tx *sql.Tx, table string, position int64, record T) error {
	text, err := json.Marshal(record)
	if err == nil {
		_, err = tx.ExecContext(ctx, "INSERT INTO "+table+" VALUES ($1, $2) ON CONFLICT (position) DO UPDATE SET record = excluded.record", position, string(text))
	}
	return err
}

func readRecords[T any](ctx context.Context, s *Store, table, orderBy string) (records []T, err error) {
	rows, err := s.readers.QueryContext(ctx, "SELECT record FROM "+table+" ORDER BY "+orderBy)
	if err != nil {
		return nil, s.explain(err)
	}
	defer rows.Close()
	for rows.Next() {
		var (
			text   []byte
			record T
		)
		if err := rows.Scan(&text); err != nil {
			return nil, s.explain(err)
		}
		if err := json.Unmarshal(text, &record); err != nil {
			return nil, s.explain(fmt.Errorf("%w: table %s: %w", errDamaged, table, err))
		}
		records = append(records, record)
	}
	return records, s.explain(rows.Err())
}
