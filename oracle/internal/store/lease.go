package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

const (
	leaseTime = 5 * time.Second
	// trustTime is how long a leader believes a lease, counted from before it asked.
	trustTime     = leaseTime - time.Second
	renewInterval = time.Second
	// promptTakeover is how soon after its end a waiting oracle finds a lease. A lease that ended
	// earlier comes from an older copy of the store, or PostgreSQL was away and may be another server now.
	promptTakeover = 2 * time.Second
)

// An epoch has a random upper half, and as its lower half the ID of the transaction that wrote it.
// PostgreSQL keeps that ID beside the row as xmin, so the two differ in a row that was loaded from a dump.
const (
	newEpochSQL = "($1::bigint << 32 | txid_current() & 4294967295)"
	// randomEpochs leaves room above, for older releases add 1 to take the lease.
	randomEpochs = 1 << 30

	// surveySQL allows for several rows, which a dump leaves if it is loaded into existing tables.
	surveySQL = `SELECT bool_or(leased_until >= clock_timestamp()),
			count(*) > 1 OR bool_or(writer <> epoch & 4294967295),
			bool_or(leased_until < clock_timestamp() - $1 * interval '1 second')
		FROM (SELECT leased_until, epoch, xmin::text::bigint AS writer FROM store FOR UPDATE) AS locked`
	keepOneRowSQL = "DELETE FROM store WHERE ctid <> (SELECT ctid FROM store ORDER BY schema_version DESC LIMIT 1)"
	acquireSQL    = "UPDATE store SET epoch = " + newEpochSQL + " RETURNING epoch"
	advanceSQL    = "UPDATE store SET epoch = " + newEpochSQL + " WHERE epoch = ANY($2) AND (SELECT count(*) FROM store) = 1 RETURNING epoch"
	extendSQL     = "UPDATE store SET leased_until = clock_timestamp() + $1 * interval '1 second'"
)

var errDeposed = errors.New("this oracle has lost its lease, or the store was restored under it, and another may lead")

// lease is the right to write a PostgreSQL store, timed by the server's clock.
//
// Each transaction of the leader replaces the store's epoch, and fails unless it finds the last one.
// No epoch comes twice, so the leader notices another leader and an older copy of the store alike.
type lease struct {
	// db has one connection, for taking and renewing.
	db *sql.DB
	// turn is a lock on epochs that can be waited for with a deadline.
	turn chan struct{}
	// epochs holds the last one that was committed, then those whose commits have no known outcome.
	epochs []int64

	trusted atomic.Pointer[time.Time]
	// renewal is the outcome of the last one.
	renewal atomic.Pointer[error]
	// overtaken says that the store has shown an epoch which this process did not expect.
	overtaken atomic.Bool
	deposed   chan struct{}
	stop      context.CancelFunc
	renewer   sync.WaitGroup
}

func newLease(db *sql.DB) *lease {
	return &lease{db: db, turn: make(chan struct{}, 1), deposed: make(chan struct{})}
}

// acquire migrates the store, takes its lease, and keeps that renewed until release.
func (l *lease) acquire(ctx context.Context, how opening) error {
	ctx, cancel := context.WithTimeout(ctx, 2*leaseTime)
	defer cancel()
	var (
		asked time.Time
		epoch int64
	)
	err := transact(ctx, l.db, func(tx *sql.Tx) error {
		if err := migratePostgres(ctx, tx, how.now); err != nil {
			return err
		}
		if err := prepareTakeover(ctx, tx, how); err != nil {
			return err
		}
		if err := tx.QueryRowContext(ctx, acquireSQL, rand.Int64N(randomEpochs)).Scan(&epoch); err != nil {
			return err
		}
		asked = time.Now()
		return extend(ctx, tx, leaseTime)
	})
	if err != nil {
		return err
	}
	l.epochs = []int64{epoch}
	l.trusted.Store(new(asked.Add(trustTime)))
	l.renewal.Store(new(error))
	ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	l.renewer.Go(func() { l.renew(ctx) })
	return nil
}

// prepareTakeover fails while the lease is another's. A store that may have lost grants is made to count as new.
func prepareTakeover(ctx context.Context, tx *sql.Tx, how opening) error {
	var leased, loaded, longLapsed bool
	if err := tx.QueryRowContext(ctx, surveySQL, promptTakeover.Seconds()).Scan(&leased, &loaded, &longLapsed); err != nil {
		return err
	}
	if leased {
		return fmt.Errorf("%w, because another one holds the lease", ErrStandby)
	}
	mayHaveLostGrants := loaded || how.again && longLapsed
	if !mayHaveLostGrants {
		return nil
	}
	if _, err := tx.ExecContext(ctx, keepOneRowSQL); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, restartSQL, how.now.UnixNano())
	return err
}

func extend(ctx context.Context, tx *sql.Tx, by time.Duration) error {
	_, err := tx.ExecContext(ctx, extendSQL, by.Seconds())
	return err
}

// advance runs change in a transaction that replaces the epoch. The epoch stays
// locked until the commit, so a new leader reads all that the old one ever wrote.
func (l *lease) advance(ctx context.Context, db *sql.DB, change func(*sql.Tx) error) error {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if l.overtaken.Load() {
		return errDeposed
	}
	var next int64
	err := transact(ctx, db, func(tx *sql.Tx) error {
		err := tx.QueryRowContext(ctx, advanceSQL, rand.Int64N(randomEpochs), l.epochs).Scan(&next)
		if errors.Is(err, sql.ErrNoRows) {
			l.overtaken.Store(true)
			return errDeposed
		}
		if err != nil {
			return err
		}
		if err := change(tx); err != nil {
			return err
		}
		l.epochs = append(l.epochs, next)
		return nil
	})
	if err == nil {
		l.epochs = []int64{next}
	}
	return err
}

func (l *lease) renew(ctx context.Context) {
	defer close(l.deposed)
	for l.Leading() == nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(renewInterval):
		}
		asked := time.Now()
		bounded, cancel := context.WithDeadline(ctx, *l.trusted.Load())
		err := l.advance(bounded, l.db, func(tx *sql.Tx) error { return extend(bounded, tx, leaseTime) })
		cancel()
		l.renewal.Store(&err)
		if err == nil {
			l.trusted.Store(new(asked.Add(trustTime)))
		}
	}
}

// check needs no query, since the renewals keep trying the store.
func (l *lease) check(context.Context) error {
	if err := l.Leading(); err != nil {
		return err
	}
	return *l.renewal.Load()
}

func (l *lease) Leading() error {
	if !l.overtaken.Load() && time.Now().Before(*l.trusted.Load()) {
		return nil
	}
	return errDeposed
}

func (l *lease) Deposed() <-chan struct{} { return l.deposed }

// release hands the lease back, so that a standby need not wait for it. If that fails, the lease runs out.
func (l *lease) release() error {
	if l.stop == nil {
		return l.db.Close()
	}
	l.stop()
	l.renewer.Wait()
	l.trusted.Store(new(time.Now()))
	ctx, cancel := context.WithTimeout(context.Background(), renewInterval)
	defer cancel()
	_ = l.advance(ctx, l.db, func(tx *sql.Tx) error { return extend(ctx, tx, 0) })
	if l.overtaken.Load() {
		// Perhaps no other oracle can tell that the store has gone back. One that leads already does not read this.
		_, _ = l.db.ExecContext(ctx, restartSQL, time.Now().UnixNano())
	}
	return l.db.Close()
}
