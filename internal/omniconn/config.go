// Package omniconn connects to Sidero Omni, explains its errors, and mirrors
// its resources in memory.
package omniconn

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/siderolabs/go-api-signature/pkg/serviceaccount"

	"github.com/headroom-oracle/headroom/internal/credential"
)

// Config says how to reach Omni. Printing or logging it shows only the endpoint.
type Config struct {
	// Endpoint is a URL: https://, or http:// or grpc:// for no TLS.
	Endpoint string
	// ServiceAccountKey is the base64 text that omnictl prints, with or without the lines around it.
	ServiceAccountKey  string
	InsecureSkipVerify bool
	// Key, if set, takes the place of ServiceAccountKey. Open connections follow it.
	Key *credential.Holder[string]
}

// Setting names a field of Config.
type Setting string

// The settings that Validate checks.
const (
	SettingEndpoint Setting = "endpoint"
	SettingKey      Setting = "serviceAccountKey"
)

// SettingError says which setting cannot work, so that a caller can point to
// the line of the file that gave it.
type SettingError struct {
	Setting Setting
	Err     error
}

func (e *SettingError) Error() string { return e.Err.Error() }

func (e *SettingError) Unwrap() error { return e.Err }

// Validate returns a *SettingError for the first setting that cannot work. It
// makes no connection and never quotes the key.
func (c Config) Validate() error {
	if _, err := c.address(); err != nil {
		return &SettingError{Setting: SettingEndpoint, Err: err}
	}
	if _, err := c.account(); err != nil {
		return &SettingError{Setting: SettingKey, Err: err}
	}
	return nil
}

// String returns the endpoint, or nothing if it is not valid.
func (c Config) String() string {
	address, _ := c.address()
	return address
}

// LogValue implements slog.LogValuer.
func (c Config) LogValue() slog.Value { return slog.StringValue(c.String()) }

// address returns the endpoint as scheme://host:port.
func (c Config) address() (string, error) {
	const example = "https://omni.example.com"
	if c.Endpoint == "" {
		return "", errors.New("endpoint is missing: give Omni's URL, such as " + example)
	}
	u, err := url.Parse(c.Endpoint)
	if err != nil || u.Hostname() == "" {
		return "", errors.New("endpoint is not a URL: write it like " + example)
	}
	defaultPort, known := map[string]string{"https": "443", "http": "80", "grpc": "80"}[u.Scheme]
	port := cmp.Or(u.Port(), defaultPort)
	number, portErr := strconv.ParseUint(port, 10, 16)
	hasExtras := u.User != nil || u.RawQuery != "" || strings.Trim(u.Path, "/") != ""
	switch {
	case !known:
		return "", fmt.Errorf("endpoint has the scheme %q: use https://%s", u.Scheme, u.Host)
	case hasExtras:
		return "", fmt.Errorf("endpoint must have no user, path or query: use %s://%s", u.Scheme, u.Host)
	case portErr != nil || number == 0:
		return "", fmt.Errorf("endpoint has the port %s: use one from 1 to 65535", port)
	}
	return u.Scheme + "://" + net.JoinHostPort(u.Hostname(), port), nil
}

func (c Config) account() (*serviceaccount.ServiceAccount, error) {
	key := c.key()
	switch {
	case key == "":
		return nil, errors.New("the service account key is missing: make one with `omnictl serviceaccount create`")
	case strings.Contains(key, keyPrefix):
		return nil, errors.New("there are several service account keys: keep only the line with the one to use")
	}
	// The decoder's errors can quote the key, so they are dropped.
	account, err := serviceaccount.Decode(key)
	if err != nil || account.Name == "" || !account.Key.IsPrivate() {
		return nil, errors.New("the service account key is cut short or is not one: " +
			"give all the base64 text that `omnictl serviceaccount create` printed after " + keyPrefix)
	}
	return account, nil
}
