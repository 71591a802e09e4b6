package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5"
)

// IsPostgres says whether a location is a PostgreSQL URL, and not a path.
func IsPostgres(location string) bool {
	scheme, _, _ := strings.Cut(strings.ToLower(location), "://")
	return scheme == "postgres" || scheme == "postgresql"
}

// WithoutPassword returns what makes a location one store and not another.
func WithoutPassword(location string) string {
	u, err := url.Parse(location)
	if err != nil || !IsPostgres(location) {
		return location
	}
	query := u.Query()
	query.Del("password")
	u.User, u.RawQuery = url.User(u.User.Username()), query.Encode()
	return u.String()
}

// TryPassword returns nil if PostgreSQL lets a new connection in at this location.
func TryPassword(ctx context.Context, location string) error {
	config, err := connectionConfig(location)
	if err != nil {
		return err
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

// FollowPassword makes each new connection to PostgreSQL ask for the location. That may change only in its password.
func (s *Store) FollowPassword(location func() string) {
	if p, ok := s.backend.(*postgres); ok {
		p.location.Store(&location)
	}
}

// readLocationAgain also reads the files that the URL names, so that renewed certificates and password files are taken up.
// If one of them is half written, the connection is tried with what was read at first.
func (p *postgres) readLocationAgain(_ context.Context, config *pgx.ConnConfig) error {
	if fresh, err := connectionConfig((*p.location.Load())()); err == nil {
		*config = *fresh
	}
	return nil
}

func connectionConfig(location string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(location)
	if err != nil {
		// The parser's error can quote the password.
		return nil, errors.New("store: the PostgreSQL URL is malformed, or names a file that cannot be read: write it like postgres://user:password@host/database, with special characters percent-encoded")
	}
	config.ConnectTimeout = trustTime
	config.RuntimeParams["application_name"] = "headroom"
	// A leader that is paused inside a transaction must not keep its locks.
	config.RuntimeParams["idle_in_transaction_session_timeout"] = fmt.Sprint(trustTime.Milliseconds())
	return config, nil
}
