package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// applicationID marks a SQLite file as ours: "HDRM".
const applicationID = 0x4844524d

// migrations lists the steps from an empty file to today's schema. A file's
// user_version counts the steps it has had, so add steps and never change one.
// Times are Unix nanoseconds; shape, names and unseen are JSON (see row.go), as is each
// record (see records.go and claims.go). PostgreSQL takes the same steps, with BIGINT for INTEGER.
func migrations() []string {
	return []string{`
CREATE TABLE store (created_at INTEGER NOT NULL) STRICT;
CREATE TABLE reservations (
	id              TEXT NOT NULL PRIMARY KEY,
	kind            TEXT NOT NULL,
	state           TEXT NOT NULL,
	class           TEXT NOT NULL,
	cluster         TEXT NOT NULL,
	host            TEXT NOT NULL,
	shape           TEXT NOT NULL,
	count           INTEGER NOT NULL,
	names           TEXT NOT NULL,
	unseen          TEXT NOT NULL,
	note            TEXT NOT NULL,
	owner           TEXT NOT NULL,
	idempotency_key TEXT NOT NULL,
	fingerprint     TEXT NOT NULL,
	created_at      INTEGER,
	expires_at      INTEGER,
	ended_at        INTEGER,
	charged         INTEGER NOT NULL
) STRICT;
CREATE INDEX reservations_charged ON reservations (created_at) WHERE charged > 0;
CREATE INDEX reservations_by_key ON reservations (owner, idempotency_key, created_at) WHERE idempotency_key <> '';
CREATE INDEX reservations_ended ON reservations (ended_at) WHERE state <> 'held';
`, `
CREATE TABLE freezes (position INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE events (position INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE samples (position INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
`, `
-- The table is still there if a dump of version 2 has been loaded over this version.
CREATE TABLE IF NOT EXISTS claims (id TEXT NOT NULL PRIMARY KEY, record TEXT NOT NULL) STRICT;
`}
}

// migrate checks the file, then applies the steps that it lacks: all or none.
func migrate(ctx context.Context, db *sql.DB, steps []string, now time.Time) error {
	version, err := inspect(ctx, db, len(steps))
	if err != nil {
		return err
	}
	var mode string
	if err := db.QueryRowContext(ctx, "PRAGMA journal_mode = WAL").Scan(&mode); err != nil {
		return err
	}
	if mode != "wal" {
		return fmt.Errorf("its filesystem allows only the journal mode %q, not WAL: put the store on a local disk", mode)
	}
	if version == len(steps) {
		return nil
	}
	return transact(ctx, db, func(tx *sql.Tx) error {
		for i := version; i < len(steps); i++ {
			if _, err := tx.ExecContext(ctx, steps[i]); err != nil {
				return fmt.Errorf("upgrading to schema version %d: %w", i+1, err)
			}
		}
		if version == 0 {
			if _, err := tx.ExecContext(ctx, "INSERT INTO store (created_at) VALUES (?)", now.UnixNano()); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, len(steps)))
		return err
	})
}

// inspect returns the schema version of a sound store, or 0 for an empty file.
func inspect(ctx context.Context, db *sql.DB, newest int) (int, error) {
	var application, version, objects int
	err := db.QueryRowContext(ctx, `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&application, &version, &objects)
	switch {
	case err != nil:
		return 0, err
	case application == 0 && version == 0 && objects == 0:
		return 0, nil
	case application != applicationID:
		return 0, errForeign
	case version > newest:
		return 0, checkVersion(version, newest)
	case version < 1:
		return 0, fmt.Errorf("%w: schema version %d", errDamaged, version)
	}
	// quick_check would miss a row that an index has lost, and with it a grant.
	var verdict string
	if err := db.QueryRowContext(ctx, "PRAGMA integrity_check(1)").Scan(&verdict); err != nil {
		return 0, err
	}
	if verdict != "ok" {
		return 0, fmt.Errorf("%w: %q", errDamaged, verdict)
	}
	return version, nil
}

func checkVersion(version, newest int) error {
	if version > newest {
		return fmt.Errorf("%w (schema version %d, and this release knows up to %d): upgrade Headroom, or restore an older backup", errNewer, version, newest)
	}
	return nil
}
