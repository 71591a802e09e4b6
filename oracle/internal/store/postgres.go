package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// The leader holds a lease, timed by PostgreSQL's clock, under an epoch that every transaction checks.
const (
	leaseTime = 5 * time.Second
	// trustTime is how long a leader believes a lease, counted from before it asked.
	trustTime     = leaseTime - time.Second
	renewInterval = time.Second

	acquireSQL = `UPDATE store SET epoch = epoch + 1, leased_until = clock_timestamp() + $1 * interval '1 second'
		WHERE leased_until < clock_timestamp() RETURNING epoch`
	renewSQL = "UPDATE store SET leased_until = clock_timestamp() + $1 * interval '1 second' WHERE epoch = $2"
	fenceSQL = "SELECT epoch FROM store FOR SHARE"
	// applicationLock keeps two new oracles from both making the tables.
	applicationLock = applicationID
)

// ErrStandby means that another oracle leads, or that PostgreSQL is away: try again.
var ErrStandby = errors.New("this oracle stands by")

var errDeposed = errors.New("this oracle has lost its lease, and another may lead")

type postgres struct {
	name string
	// lease has a connection of its own, so that it waits behind no write.
	lease   *sql.DB
	epoch   int64
	trusted atomic.Pointer[time.Time]
	deposed chan struct{}
	stop    context.CancelFunc
	renewer sync.WaitGroup
}

func openPostgres(ctx context.Context, s *Store, location string, now time.Time) error {
	config, err := pgx.ParseConfig(location)
	if err != nil {
		// The parser's error can quote the password.
		return errors.New("store: the PostgreSQL URL is malformed, or names a file that cannot be read: write it like postgres://user:password@host/database, with special characters percent-encoded")
	}
	config.ConnectTimeout = trustTime
	config.RuntimeParams["application_name"] = "headroom"
	// A leader that is paused inside a transaction must not keep its locks.
	config.RuntimeParams["idle_in_transaction_session_timeout"] = fmt.Sprint(trustTime.Milliseconds())
	pool := func(connections int) *sql.DB {
		db := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(requireDurableCommits))
		db.SetMaxOpenConns(connections)
		db.SetMaxIdleConns(connections)
		return db
	}
	p := &postgres{name: fmt.Sprintf("%s:%d/%s", config.Host, config.Port, config.Database), lease: pool(1), deposed: make(chan struct{})}
	s.backend, s.writer, s.readers = p, pool(1), pool(maxReaders)

	ctx, cancel := context.WithTimeout(ctx, 2*leaseTime)
	defer cancel()
	var asked time.Time
	err = transact(ctx, p.lease, func(tx *sql.Tx) error {
		if err := migratePostgres(ctx, tx, now); err != nil {
			return err
		}
		asked = time.Now()
		return tx.QueryRowContext(ctx, acquireSQL, leaseTime.Seconds()).Scan(&p.epoch)
	})
	if err != nil {
		p.epoch = 0
		return standbyOr(err)
	}
	p.trusted.Store(new(asked.Add(trustTime)))
	ctx, p.stop = context.WithCancel(context.WithoutCancel(ctx))
	p.renewer.Go(func() { p.renew(ctx) })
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
	case errors.Is(err, sql.ErrNoRows):
		return fmt.Errorf("%w, because another one holds the lease", ErrStandby)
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
		if err := tx.QueryRowContext(ctx, "SELECT schema_version FROM store").Scan(&version); err != nil {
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

func (p *postgres) renew(ctx context.Context) {
	defer close(p.deposed)
	for p.Leading() == nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(renewInterval):
		}
		asked := time.Now()
		bounded, cancel := context.WithDeadline(ctx, *p.trusted.Load())
		result, err := p.lease.ExecContext(bounded, renewSQL, leaseTime.Seconds(), p.epoch)
		cancel()
		if err != nil {
			continue
		}
		if rows, _ := result.RowsAffected(); rows == 0 {
			p.trusted.Store(&asked)
			return
		}
		p.trusted.Store(new(asked.Add(trustTime)))
	}
}

func (p *postgres) Leading() error {
	if time.Now().Before(*p.trusted.Load()) {
		return nil
	}
	return errDeposed
}

func (p *postgres) Deposed() <-chan struct{} { return p.deposed }

// fence locks the epoch until the commit, so a new leader reads all that the old one ever wrote.
func (p *postgres) fence(ctx context.Context, tx *sql.Tx) error {
	var epoch int64
	if err := tx.QueryRowContext(ctx, fenceSQL).Scan(&epoch); err != nil {
		return err
	}
	if epoch != p.epoch {
		return errDeposed
	}
	return nil
}

// release hands the lease back, so that a standby need not wait for it.
func (p *postgres) release() error {
	if p.stop != nil {
		p.stop()
		p.renewer.Wait()
		p.trusted.Store(new(time.Now()))
		ctx, cancel := context.WithTimeout(context.Background(), renewInterval)
		defer cancel()
		_, _ = p.lease.ExecContext(ctx, renewSQL, 0, p.epoch) // If this fails, the lease runs out.
	}
	return p.lease.Close()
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
