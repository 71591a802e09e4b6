package store

import (
	"context"
	"database/sql"
	"fmt"
	"math"

	"github.com/headroom-oracle/headroom/oracle/internal/roster"
)

// rosterPosition is the row of the samples table that holds the roster. It comes after every time, so it is never pruned.
const rosterPosition int64 = math.MaxInt64

// storedRoster is the JSON in that row. Later releases must read it.
type storedRoster struct {
	Adapters []roster.Adapter `json:"adapters"`
}

// Adapters implements roster.Store.
func (s *Store) Adapters(ctx context.Context) ([]roster.Adapter, error) {
	stored, err := readRecords[storedRoster](ctx, s, fmt.Sprint("samples WHERE position = ", rosterPosition), "position")
	if len(stored) == 0 {
		return nil, err
	}
	return stored[0].Adapters, err
}

// SaveAdapters implements roster.Store.
func (s *Store) SaveAdapters(ctx context.Context, adapters []roster.Adapter) error {
	return s.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		return putRecord(ctx, tx, "samples", rosterPosition, storedRoster{adapters})
	})
}
