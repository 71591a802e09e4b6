// Package config reads the oracle's settings from a file and from variables.
package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/classes"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/truenas"
)

const (
	defaultStore  = "headroom.db"
	defaultMaxAge = time.Minute
	defaultSettle = 15 * time.Second
	minMaxAge     = time.Second
	maxWait       = time.Hour
)

// Config is everything the oracle needs to start: validated, with defaults
// applied and every file that it names read. It holds secrets.
type Config struct {
	Listen     string
	GRPCListen string
	// TLS serves both listeners. It is nil when TLS is off.
	TLS *tls.Config
	// Store is the path of an SQLite file, or a postgres:// URL.
	Store  string
	Ledger ledger.Config
	// TrueNAS has an entry for each of Ledger.Hosts, by name.
	TrueNAS map[string]truenas.Config
	// Omni is nil when Omni is not a source.
	Omni   *omniconn.Config
	Tokens []access.Token
}

// Load reads the file at path, or the variables alone if path is empty. Beside
// a file, variables supply only the listeners, store and secrets that it leaves
// out. An error names each mistake found, with its line or variable.
func Load(path string, getenv func(string) string) (Config, error) {
	l := loader{getenv: getenv, variables: map[string]string{}}
	var f file
	var err error
	if path == "" {
		f, err = l.sourcesFromVariables()
	} else {
		l.doc, err = userfile.Load(path, &f)
	}
	if err != nil {
		return Config{}, err
	}

	var cfg Config
	cfg.Tokens = l.tokens(f.Tokens)
	cfg.Listen, cfg.GRPCListen = l.listeners(f, len(cfg.Tokens) > 0)
	cfg.TLS = l.tls(f.TLS)
	cfg.Store = l.store(f.Store)
	cfg.Ledger.MaxAge = l.duration("maxAge", f.MaxAge, defaultMaxAge, minMaxAge)
	cfg.Ledger.Hosts, cfg.TrueNAS = l.hosts(f.Hosts, cfg.Ledger.MaxAge)
	cfg.Ledger.Classes = l.classes(f.ClassFiles)
	cfg.Ledger.Settle = defaultSettle
	if f.Omni != nil {
		cfg.Omni, cfg.Ledger.Omni = l.omni(*f.Omni), true
		cfg.Ledger.Settle = l.duration("omni.settle", f.Omni.Settle, defaultSettle, 0)
	}
	if len(l.mistakes) > 0 {
		return Config{}, errors.Join(l.mistakes...)
	}
	return cfg, nil
}

func (l *loader) store(given string) string {
	const setting = "store"
	store := cmp.Or(l.orVariable(setting, given, "HEADROOM_STORE"), defaultStore)
	scheme, rest, isURL := strings.Cut(store, "://")
	scheme = strings.ToLower(scheme)
	switch {
	case isURL && (scheme == "postgres" || scheme == "postgresql"):
		return scheme + "://" + rest
	case isURL || strings.Contains(store, "password="): // Not quoted, for the password's sake.
		l.fail(setting, "give the path of an SQLite file, or a URL that starts with postgres://")
	case store == ":memory:":
		l.fail(setting, "grants must outlive the process: give the path of an SQLite file")
	case l.variables[setting] == "":
		return l.resolve(store)
	}
	return store
}

func (l *loader) duration(setting string, given *userfile.Duration, fallback, least time.Duration) time.Duration {
	if given == nil {
		return fallback
	}
	value := time.Duration(*given)
	if value < least || value > maxWait {
		l.fail(setting, "%s is out of range: use %s to 1h, or leave it out for %s", value, least, fallback)
		return fallback
	}
	return value
}

func (l *loader) omni(section omniSection) *omniconn.Config {
	const keySetting = "omni.serviceAccountKeyFile"
	key, ok := l.secret(keySetting, section.ServiceAccountKeyFile, "OMNI_SERVICE_ACCOUNT_KEY")
	cfg := omniconn.Config{Endpoint: section.Endpoint, ServiceAccountKey: key, InsecureSkipVerify: section.InsecureSkipVerify}
	switch err := cfg.Validate(); {
	case err == nil:
	case strings.HasPrefix(err.Error(), "endpoint"):
		l.fail("omni.endpoint", "%w", err)
	case ok:
		l.fail(keySetting, "%w", err)
	}
	return &cfg
}

func (l *loader) classes(paths []string) []ledger.Class {
	resolved := make([]string, len(paths))
	for i, path := range paths {
		if path == "" {
			l.fail(fmt.Sprintf("classFiles[%d]", i), "the path is empty: fill it in or remove it")
			return nil
		}
		resolved[i] = l.resolve(path)
	}
	loaded, err := classes.LoadFiles(resolved...)
	if err != nil {
		l.fail("classFiles", "%w", err)
	}
	return loaded
}
