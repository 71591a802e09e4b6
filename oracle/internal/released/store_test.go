package released

import (
	"database/sql"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/headroom-oracle/headroom/internal/testpg"
	"github.com/headroom-oracle/headroom/oracle"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/rest"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
	"github.com/headroom-oracle/headroom/oracle/internal/snapshot"
	"github.com/headroom-oracle/headroom/oracle/internal/store"
)

// The caller, and its request that has an idempotency key.
const (
	adminToken   = "a-token-for-these-tests"
	keyedRequest = `{"class": "small", "count": 1, "cluster": "dev", "ttl": "2h", "note": "it's \"kept\", café"}`
	requestKey   = "nightly-1"
)

func TestItsSQLiteStoreOpensWhole(t *testing.T) {
	inEachRelease(t, func(t *testing.T, release string) {
		dir := filepath.Join(release, "sqlite")
		if *record != "" {
			recordSQLite(t, dir)
		}
		path := filepath.Join(t.TempDir(), "headroom.db")
		db, err := sql.Open("sqlite", path)
		require.NoError(t, err)
		_, err = db.Exec(string(read(t, filepath.Join(dir, "dump.sql"))))
		require.NoError(t, errors.Join(err, db.Close()))
		checkStore(t, dir, path)
	})
}

func TestItsPostgreSQLStoreOpensWhole(t *testing.T) {
	inEachRelease(t, func(t *testing.T, release string) {
		dir := filepath.Join(release, "postgres")
		if *record != "" {
			recordPostgres(t, dir)
		}
		server := testpg.Start(t)
		require.Empty(t, server.Load(string(read(t, filepath.Join(dir, "dump.sql")))))
		checkStore(t, dir, server.URL)
	})
}

func TestItsSnapshotAnswersAsItDid(t *testing.T) {
	inEachRelease(t, func(t *testing.T, release string) {
		dir := filepath.Join(release, "sqlite")
		text := read(t, filepath.Join(dir, "snapshot.json"))
		file, err := snapshot.Decode(text)
		require.NoError(t, err)
		require.Empty(t, losses("", decode(t, text), decode(t, encode(t, file))), "every field is still read")

		handler, err := oracle.Replay(text, oracle.WhatIf{})
		require.NoError(t, err)
		expect(t, filepath.Join(release, "snapshot-answers.json"), encode(t, answers(t, handler, "",
			"/v1/capacity", "/v1/capacity/medium?cluster=dev", "/v1/fit?cpus=1&memory=1Gi&disk=20Gi",
			"/v1/machines", "/v1/clusters", "/v1/forecast", "/v1/explain/etl?count=2&cluster=batch")))
	})
}

// content is all that a store holds.
type content struct {
	Charged, Ended []model.Reservation
	Freezes        []model.Freeze
	Events         []history.Event
	Samples        []history.Sample
}

// checkStore reads the whole store, and then serves it with the views and the clock of the snapshot beside it.
func checkStore(t *testing.T, dir, location string) {
	views, err := snapshot.Decode(read(t, filepath.Join(dir, "snapshot.json")))
	require.NoError(t, err)
	// A loaded dump may count as a new store, whose wait for Omni must be over.
	db, err := store.Open(t.Context(), location, views.At.Add(-time.Hour))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })

	var (
		all  content
		errs [4]error
	)
	all.Charged, errs[0] = db.Charged(t.Context())
	all.Ended, errs[1] = db.Ended(t.Context(), "", "", 0)
	all.Freezes, errs[2] = db.Freezes(t.Context())
	all.Events, all.Samples, errs[3] = db.History(t.Context())
	require.NoError(t, errors.Join(errs[:]...))
	expect(t, filepath.Join(dir, "content.json"), encode(t, all))

	handler := serve(t, db, views.Snapshot())
	got := answers(t, handler, adminToken, "/v1/reservations", "/v1/freezes", "/v1/events", "/v1/usage", "/v1/capacity/small")
	got["the retry"] = ask(t, handler, adminToken, httptest.NewRequest(http.MethodPost, "/v1/reservations", strings.NewReader(keyedRequest)))
	expect(t, filepath.Join(dir, "answers.json"), encode(t, got))
	require.NoError(t, db.Apply(t.Context(), store.Batch{Put: all.Charged}), "it can still be written")
}

func serve(t *testing.T, db *store.Store, views model.Snapshot) http.Handler {
	log := slog.New(slog.DiscardHandler)
	svc, err := service.Start(t.Context(), service.Options{
		Config: views.Config, Store: db, Now: func() time.Time { return views.At }, Meter: noop.Meter{}, Log: log,
		Notify: func(history.Event) {}, RefreshHost: func(string) {}, Rebootstrap: func() {},
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, svc.Close()) })
	svc.ObserveOmni(*views.Omni)
	for name, view := range views.Hosts {
		view.Began = views.At
		svc.ObserveHost(name, view)
	}
	tokens := []access.Token{{Name: "ops", Secret: adminToken, Role: access.RoleAdmin}}
	return rest.NewHandler(svc, rest.Options{Auth: access.NewAuthenticator(tokens, 0), Log: log})
}

func answers(t *testing.T, handler http.Handler, token string, paths ...string) map[string]json.RawMessage {
	byPath := map[string]json.RawMessage{}
	for _, path := range paths {
		byPath[path] = ask(t, handler, token, httptest.NewRequest(http.MethodGet, path, nil))
	}
	return byPath
}

func ask(t *testing.T, handler http.Handler, token string, request *http.Request) json.RawMessage {
	request.RemoteAddr, request.Host = "127.0.0.1:1", "localhost"
	request.Header.Set("Idempotency-Key", requestKey)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, request)
	require.Less(t, reply.Code, http.StatusMultipleChoices, "%s: %s", request.URL, reply.Body)
	return reply.Body.Bytes()
}
