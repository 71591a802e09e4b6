// Package remote is what the sources that poll an HTTP API have in common:
// their address and trust in the configuration, their connections, and the renewal of their credentials.
package remote

import (
	"cmp"
	"encoding/hex"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/internal/loopback"
	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
)

const (
	defaultPollInterval = 15 * time.Second
	minPollInterval     = 100 * time.Millisecond
)

// Settings are the keys that each such section has. A section inlines them.
type Settings struct {
	URL                string             `yaml:"url"`
	CAFile             string             `yaml:"caFile"`
	Fingerprint        string             `yaml:"fingerprint"`
	InsecureSkipVerify bool               `yaml:"insecureSkipVerify"`
	PollInterval       *userfile.Duration `yaml:"pollInterval"`
}

// Host checks the settings, and reports each mistake to the entry's file.
func (s Settings) Host(entry source.Entry, api API, login Login) Host {
	host := Host{API: api, Access: Access{Login: login}, PollInterval: min(defaultPollInterval, entry.MaxAge/2)}
	if !entry.NamesProvider {
		entry.Fail("", "the host needs a providerID: give the ID under which its provider is registered in Omni")
	}
	host.Origin = s.origin(entry, api.DefaultPort())
	if s.PollInterval != nil {
		host.PollInterval = time.Duration(*s.PollInterval)
	}
	if host.PollInterval < minPollInterval || host.PollInterval >= entry.MaxAge {
		entry.Fail("pollInterval", "%s is out of range: give at least %s, and less than maxAge (%s)", host.PollInterval, minPollInterval, entry.MaxAge)
	}
	host.Trust = s.trust(entry)
	return host
}

// origin takes a name, a name and port, or any address of the web interface.
func (s Settings) origin(entry source.Entry, defaultPort string) string {
	address := strings.TrimSpace(s.URL)
	if ip, err := netip.ParseAddr(address); err == nil && ip.Is6() {
		address = "[" + address + "]"
	}
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		entry.Fail("url", "is missing or no web address: write it like https://host.lan:%s", defaultPort)
		return ""
	case u.User != nil:
		entry.Fail("url", "has a user or password in it, which logs would show: take that out")
		return ""
	case u.Scheme == "http" && !loopback.IsHost(u.Hostname()):
		entry.Fail("url", "http:// would send the secret in the clear, and is for loopback only: use https://")
	}
	name, port := strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPort)
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		entry.Fail("url", "has the port %.10s, which is out of range: the usual one is %s", port, defaultPort)
	}
	// A name with a final dot is the same host.
	entry.ClaimAddress("url", net.JoinHostPort(strings.TrimSuffix(name, "."), port))
	return u.Scheme + "://" + net.JoinHostPort(name, port)
}

func (s Settings) trust(entry source.Entry) Trust {
	trust := Trust{Fingerprint: strings.ToLower(strings.ReplaceAll(strings.TrimSpace(s.Fingerprint), ":", "")), SkipVerify: s.InsecureSkipVerify}
	if digest, err := hex.DecodeString(trust.Fingerprint); s.Fingerprint != "" && (err != nil || len(digest) != 32) {
		entry.Fail("fingerprint", "is no SHA-256 fingerprint: give its 64 hex digits, with or without colons")
	}
	hasCA, hasPin := s.CAFile != "", s.Fingerprint != ""
	if hasCA && hasPin || s.InsecureSkipVerify && (hasCA || hasPin) {
		entry.Fail("", "has more than one of caFile, fingerprint and insecureSkipVerify: keep one")
	}
	if hasCA && !entry.WithoutSecrets {
		trust.CAPEM = string(entry.PEM("caFile", s.CAFile))
	}
	return trust
}
