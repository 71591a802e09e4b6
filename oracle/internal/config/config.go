// Package config reads the oracle's settings from a file and from variables.
package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/notify"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
	"github.com/headroom-oracle/headroom/oracle/internal/source/classes"
	"github.com/headroom-oracle/headroom/oracle/internal/store"
)

const (
	storeVariable    = "HEADROOM_STORE"
	defaultStore     = "headroom.db"
	defaultMaxAge    = time.Minute
	defaultSettle    = 15 * time.Second
	defaultRateLimit = 50_000
	minRateLimit     = 20
	minMaxAge        = time.Second
	maxWait          = time.Hour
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
	Ledger model.Config
	// Sources has each of Ledger.Hosts, by its name.
	Sources   map[string]source.Host
	Platforms classes.Platforms
	// Omni is nil when Omni is not a source.
	Omni   *omniconn.Config
	Tokens []access.Token
	// RateLimit is in calls a second, for each token.
	RateLimit int
	Receivers []notify.Receiver
	// Files holds, by path, the userfile.State that each file had just before it was read.
	Files map[string]string
}

// Load reads the file at path, or the variables alone if path is empty. Beside
// a file, variables supply only the listeners, store and secrets that it leaves
// out. An error names each mistake found, with its line or variable.
// Beside an error, only Files is set: a change to one of them may mend the mistake.
func Load(path string, getenv func(string) string) (Config, error) {
	l := loader{getenv: getenv, variables: map[string]string{}, addresses: firstUses{}}
	var f file
	var err error
	if path == "" {
		f, err = l.sourcesFromVariables()
	} else {
		l.noteFile(path)
		l.doc, err = userfile.Load(path, &f)
	}
	if err != nil {
		return Config{Files: l.files}, err
	}

	var cfg Config
	cfg.Tokens = l.tokens(f.Tokens)
	cfg.Listen, cfg.GRPCListen = l.listeners(f, len(cfg.Tokens) > 0)
	cfg.TLS = l.tls(f.TLS)
	cfg.Store = l.store(f.Store)
	if cfg.RateLimit = valueOr(f.RateLimit, defaultRateLimit); cfg.RateLimit < minRateLimit {
		l.fail("rateLimit", "%d is too low for the page and the adapters: give at least %d calls a second", cfg.RateLimit, minRateLimit)
	}
	cfg.Receivers = l.receivers(f.Notifications, l.pageURL(f.PageURL))
	l.ledger(f, &cfg)
	if f.Omni != nil {
		cfg.Omni = l.omni(*f.Omni)
	}
	return l.finish(cfg)
}

// LoadWithoutSecrets fills in only what the ledger needs, and reads no key, token or certificate.
func LoadWithoutSecrets(path string) (cfg Config, err error) {
	l := loader{withoutSecrets: true}
	var f file
	if l.doc, err = userfile.Load(path, &f); err != nil {
		return cfg, err
	}
	l.ledger(f, &cfg)
	return l.finish(cfg)
}

func (l *loader) ledger(f file, cfg *Config) {
	cfg.Ledger.MaxAge = l.duration("maxAge", f.MaxAge, defaultMaxAge, minMaxAge)
	cfg.Ledger.Settle, cfg.Ledger.Omni = defaultSettle, f.Omni != nil
	if f.Omni != nil {
		cfg.Ledger.Settle = l.duration("omni.settle", f.Omni.Settle, defaultSettle, 0)
	}
	l.hosts(f.Hosts, cfg)
	cfg.Ledger.Classes = l.classes(f.ClassFiles, cfg.Platforms)
	cfg.Ledger.Policy = l.policy(f, cfg.Ledger.Hosts)
}

func (l *loader) finish(cfg Config) (Config, error) {
	if len(l.mistakes) > 0 {
		return Config{Files: l.files}, errors.Join(l.mistakes...)
	}
	cfg.Files = l.files
	return cfg, nil
}

// CheckReload names the settings that differ in next, and need a restart.
func (c Config) CheckReload(next Config) error {
	providers := func(c Config) map[string]string {
		byHost := map[string]string{}
		for _, host := range c.Ledger.Hosts {
			byHost[host.Name] = host.ProviderID
		}
		return byHost
	}
	var changed []string
	for _, host := range c.Ledger.Hosts {
		if other, stays := next.Sources[host.Name]; stays && !reflect.DeepEqual(withoutCredentials(c.Sources[host.Name]), withoutCredentials(other)) {
			changed = append(changed, host.Platform)
		}
	}
	for setting, same := range map[string]bool{
		"listen":            c.Listen == next.Listen,
		"grpcListen":        c.GRPCListen == next.GRPCListen,
		"tls":               (c.TLS == nil) == (next.TLS == nil),
		"rateLimit":         c.RateLimit == next.RateLimit,
		"store":             store.WithoutPassword(c.Store) == store.WithoutPassword(next.Store),
		"maxAge":            c.Ledger.MaxAge == next.Ledger.MaxAge,
		"omni":              withoutKey(c.Omni) == withoutKey(next.Omni),
		"the list of hosts": maps.Equal(providers(c), providers(next)),
	} {
		if !same {
			changed = append(changed, setting)
		}
	}
	if slices.Sort(changed); len(changed) > 0 {
		return fmt.Errorf("a change to %s needs a restart: restart the oracle, or undo it", strings.Join(slices.Compact(changed), " and "))
	}
	return nil
}

func withoutCredentials(host source.Host) source.Host {
	if credentialed, ok := host.(source.CredentialedHost); ok {
		return credentialed.WithoutCredentials()
	}
	return host
}

func withoutKey(omni *omniconn.Config) omniconn.Config {
	if omni == nil {
		return omniconn.Config{}
	}
	return omni.WithKey("")
}

func (l *loader) store(given string) string {
	const setting = "store"
	if given == "" && l.hasSecretVariable(storeVariable) {
		given, _ = l.secret(setting, "", storeVariable)
	}
	location := cmp.Or(given, defaultStore)
	scheme, rest, isURL := strings.Cut(location, "://")
	scheme = strings.ToLower(scheme)
	switch {
	case isURL && (scheme == "postgres" || scheme == "postgresql"):
		return scheme + "://" + rest
	case isURL || strings.Contains(location, "password="): // Not quoted, for the password's sake.
		l.fail(setting, "give the path of an SQLite file, or a URL that starts with postgres://")
	case location == ":memory:":
		l.fail(setting, "grants must outlive the process: give the path of an SQLite file")
	case l.variables[setting] == "":
		if l.doc != nil {
			return l.doc.Resolve(location)
		}
	}
	return location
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
	switch err, failed := errors.AsType[*omniconn.SettingError](cfg.Validate()); {
	case !failed:
	case err.Setting == omniconn.SettingEndpoint:
		l.fail("omni.endpoint", "%w", err)
	case ok:
		l.fail(keySetting, "%w", err)
	}
	return &cfg
}

func (l *loader) classes(paths []string, platforms classes.Platforms) []model.Class {
	resolved := make([]string, len(paths))
	for i, path := range paths {
		if path == "" {
			l.fail(fmt.Sprintf("classFiles[%d]", i), "the path is empty: fill it in or remove it")
			return nil
		}
		resolved[i] = l.resolve(path)
	}
	loaded, err := platforms.LoadFiles(resolved...)
	if err != nil {
		l.fail("classFiles", "%w", err)
	}
	return loaded
}
