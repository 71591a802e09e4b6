package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// applicationLock keeps two new oracles from both making the tables.
const applicationLock = applicationID

// loadedVersionSQL finds no row while a dump is half loaded. A dump adds a table's key after its rows.
const loadedVersionSQL = `SELECT schema_version FROM store WHERE to_regclass('reservations_pkey') IS NOT NULL
	ORDER BY schema_version DESC LIMIT 1`

// ErrStandby means that another oracle leads, or that PostgreSQL is away: try again.
var ErrStandby = errors.New("this oracle stands by")

type postgres struct {
	*lease
	name   string
	writer *sql.DB
	// location gives the URL for a new connection.
	location atomic.Pointer[func() string]
}

func openPostgres(ctx context.Context, s *Store, location string, how opening) error {
	config, err := connectionConfig(location)
	if err != nil {
		return err
	}
	p := &postgres{name: fmt.Sprintf("%s:%d/%s", config.Host, config.Port, config.Database)}
	p.location.Store(new(func() string { return location }))
	pool := func(connections int) *sql.DB {
		db := stdlib.OpenDB(*config, stdlib.OptionBeforeConnect(p.readLocationAgain), stdlib.OptionAfterConnect(requireDurableCommits))
		db.SetMaxOpenConns(connections)
		db.SetMaxIdleConns(connections)
		return db
	}
	p.lease, p.writer = newLease(pool(1)), pool(1)
	s.backend, s.writer, s.readers = p, p.writer, pool(maxReaders)
	if err := p.acquire(ctx, how); err != nil {
		return standbyOr(err)
	}
	return nil
}

// requireDurableCommits leaves any stronger setting, such as one that waits for a replica.
func requireDurableCommits(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'")
	return err
}

// standbyOr tells what waiting may cure from what it cannot: a wrong password, database, right or schema.
func standbyOr(err error) error {
	failure, fromServer := errors.AsType[*pgconn.PgError](err)
	switch {
	case errors.Is(err, ErrStandby):
		return err
	case errors.Is(err, errNewer), fromServer && slices.Contains([]string{"28", "3D", "3F", "42"}, failure.Code[:2]):
		return err
	default:
		return fmt.Errorf("%w, because PostgreSQL cannot be used: %w", ErrStandby, err)
	}
}

func migratePostgres(ctx context.Context, tx *sql.Tx, now time.Time) error {
	var exists bool
	if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock($1)", applicationLock); err != nil {
		return err
	}
	if err := tx.QueryRowContext(ctx, "SELECT to_regclass('store') IS NOT NULL").Scan(&exists); err != nil {
		return err
	}
	steps, version := migrations(), 0
	if exists {
		err := tx.QueryRowContext(ctx, loadedVersionSQL).Scan(&version)
		if errors.Is(err, sql.ErrNoRows) {
			return fmt.Errorf("%w, because the store is incomplete: finish loading its dump, or drop its tables to start anew", ErrStandby)
		}
		if err != nil {
			return err
		}
	}
	if version >= len(steps) {
		return checkVersion(version, len(steps))
	}
	script := strings.NewReplacer("INTEGER", "BIGINT", ") STRICT", ")").Replace(strings.Join(steps[version:], ""))
	if !exists {
		script += fmt.Sprintf(`ALTER TABLE store ADD schema_version BIGINT NOT NULL, ADD epoch BIGINT NOT NULL, ADD leased_until TIMESTAMPTZ NOT NULL;
			INSERT INTO store VALUES (%d, 0, 0, '-infinity');`, now.UnixNano())
	}
	_, err := tx.ExecContext(ctx, script+fmt.Sprint("UPDATE store SET schema_version = ", len(steps)))
	return err
}

func (p *postgres) fenced(ctx context.Context, change func(context.Context, *sql.Tx) error) error {
	// A server can hang for good. Past the lease, its next leader settles the doubt.
	ctx, cancel := context.WithTimeout(ctx, 2*leaseTime)
	defer cancel()
	return p.advance(ctx, p.writer, func(tx *sql.Tx) error { return change(ctx, tx) })
}

func (p *postgres) explain(err error) error {
	failure, fromServer := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		return nil
	case fromServer && strings.HasPrefix(failure.Code, "28"):
		return fmt.Errorf("store %s: check the user and password in its URL (%w)", p.name, err)
	case fromServer && strings.HasPrefix(failure.Code, "3D"):
		return fmt.Errorf("store %s: create that database (%w)", p.name, err)
	case fromServer && strings.HasPrefix(failure.Code, "42"):
		return fmt.Errorf("store %s: give Headroom an empty database that its user owns (%w)", p.name, err)
	default:
		return fmt.Errorf("store %s: %w", p.name, err)
	}
}
