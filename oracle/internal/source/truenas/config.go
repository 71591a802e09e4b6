// Package truenas reads a TrueNAS host over its JSON-RPC WebSocket API and
// turns it into views. It never writes to the host.
package truenas

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/headroom-oracle/headroom/internal/loopback"
)

// DefaultPollInterval applies when Config.PollInterval is 0.
const DefaultPollInterval = 15 * time.Second

const (
	minPollInterval = 100 * time.Millisecond
	defaultPath     = "/api/current"
	exampleURL      = "wss://nas.lan" + defaultPath
	maxKeyLength    = 1024
)

// Config says how to reach one host.
type Config struct {
	// URL is the API endpoint. Without a path, /api/current is used.
	URL string
	// Username is the owner of APIKey. It is optional.
	Username string
	APIKey   string
	// At most one of CAPEM, Fingerprint and InsecureSkipVerify may be set.
	// With none, the system's roots are trusted.
	CAPEM []byte
	// Fingerprint pins the SHA-256 of the host's certificate: hex in either
	// case, with or without colons.
	Fingerprint        string
	InsecureSkipVerify bool
	PollInterval       time.Duration
}

// keySetting is the key of the configuration file that leads to the API key.
const keySetting = "apiKeyFile"

// settingError is a mistake in one key of the configuration file.
type settingError struct {
	setting string
	error
}

// Validate reports the first setting that cannot work. It makes no connection and never quotes the key.
func (c Config) Validate() error {
	endpoint, err := c.endpoint()
	if err != nil {
		return &settingError{"url", err}
	}
	if err := validateKey(c.APIKey); err != nil {
		return &settingError{keySetting, err}
	}
	if c.PollInterval != 0 && c.PollInterval < minPollInterval {
		err := fmt.Errorf("pollInterval is %s: use at least %s, or leave it out for %s", c.PollInterval, minPollInterval, DefaultPollInterval)
		return &settingError{"pollInterval", err}
	}
	return c.validateTrust(endpoint)
}

func (c Config) endpoint() (*url.URL, error) {
	if c.URL == "" {
		return nil, errors.New("url is missing: give one such as " + exampleURL)
	}
	u, err := url.Parse(strings.TrimSpace(c.URL))
	switch {
	case err != nil || u.Hostname() == "":
		return nil, errors.New("url is not a WebSocket address: write it like " + exampleURL)
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("url must have no user, password, query or fragment: write it like " + exampleURL)
	case u.Scheme != "wss" && u.Scheme != "ws":
		return nil, fmt.Errorf("url has the scheme %q: use wss://%s%s", u.Scheme, u.Host, defaultPath)
	case u.Scheme == "ws" && !loopback.IsHost(u.Hostname()):
		return nil, fmt.Errorf("url would send the API key to %s in clear, and TrueNAS revokes such a key: use wss:// (ws:// is for loopback only)", u.Hostname())
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return nil, fmt.Errorf("url has the port %s: use one from 1 to 65535", u.Port())
	}
	switch u.Path = strings.TrimRight(u.Path, "/"); u.Path {
	case "":
		u.Path = defaultPath
	case "/websocket", "/api/v2.0":
		return nil, fmt.Errorf("url ends in %s, which is an older API: use %s", u.Path, defaultPath)
	}
	return u, nil
}

func validateKey(key string) error {
	switch {
	case key == "":
		return errors.New("the API key is missing: create one in TrueNAS for a user with the READONLY_ADMIN role")
	case len(key) > maxKeyLength || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }):
		return errors.New("the API key has spaces, line breaks or other stray text: give only the key, as TrueNAS showed it (1-abc...)")
	}
	return nil
}

func (c Config) validateTrust(endpoint *url.URL) error {
	var ways []string
	if len(c.CAPEM) > 0 {
		ways = append(ways, "caFile")
		if !x509.NewCertPool().AppendCertsFromPEM(c.CAPEM) {
			return &settingError{"caFile", errors.New("caFile holds no PEM certificate: it should have a -----BEGIN CERTIFICATE----- block")}
		}
	}
	if c.Fingerprint != "" {
		ways = append(ways, "fingerprint")
		if _, err := parseFingerprint(c.Fingerprint); err != nil {
			return &settingError{"fingerprint", err}
		}
	}
	if endpoint.Scheme == "ws" && len(ways) > 0 {
		return &settingError{ways[0], fmt.Errorf("%s has no effect on a ws:// url: use wss://, or remove it", ways[0])}
	}
	if c.InsecureSkipVerify {
		ways = append(ways, "insecureSkipVerify")
	}
	if len(ways) > 1 {
		return &settingError{ways[0], fmt.Errorf("%s exclude each other: keep one", strings.Join(ways, " and "))}
	}
	return nil
}

// parseFingerprint also takes openssl's "sha256 Fingerprint=AB:CD:..." and "sha256:abcd...".
func parseFingerprint(text string) ([sha256.Size]byte, error) {
	digits := strings.NewReplacer("sha256", "", "sha-256", "", "fingerprint=", "", ":", "", " ", "").Replace(strings.ToLower(strings.TrimSpace(text)))
	sum, err := hex.DecodeString(digits)
	if err != nil || len(sum) != sha256.Size {
		return [sha256.Size]byte{}, errors.New("fingerprint is not a SHA-256 digest: give the 64 hex digits that `openssl x509 -noout -fingerprint -sha256` prints")
	}
	return [sha256.Size]byte(sum), nil
}
