package config

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle/internal/classes"
	"github.com/headroom-oracle/headroom/oracle/internal/declared"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/truenas"
)

const (
	defaultHostName = "nas"
	// The provider has the same two defaults.
	defaultProviderID = "truenas"
	defaultPool       = "default"

	defaultARCFloor        = 4 * ledger.GiB
	defaultARCFloorPercent = 12.5
	defaultSystemReserve   = 4 * ledger.GiB
	defaultVMOverhead      = 128 * ledger.MiB
	defaultCPURatio        = 4
	defaultKeepFreePercent = 10

	maxCPURatio = 1000
	maxHosts    = 2000
	apiPath     = "/api/current"
)

func (l *loader) hosts(sections []hostSection, cfg *Config) {
	switch {
	case len(sections) == 0:
		l.fail("hosts", "no host is given: add one, with truenas.url and truenas.apiKeyFile")
	case len(sections) > maxHosts:
		l.fail("hosts", "%d hosts are given: one oracle serves at most %d", len(sections), maxHosts)
		return
	}
	cfg.TrueNAS, cfg.Declared, cfg.Dialects = map[string]truenas.Config{}, map[string]declared.Size{}, classes.Dialects{}
	names, providers := firstUses{}, firstUses{}
	for i, section := range sections {
		at := fmt.Sprintf("hosts[%d]", i)
		if len(sections) == 1 {
			section.Name = cmp.Or(section.Name, defaultHostName)
		}
		if section.Declared != nil {
			section.Memory.ARCFloor = cmp.Or(section.Memory.ARCFloor, &portion{})
			if section.TrueNAS != (truenasSection{}) || section.ProviderID == "" || !cfg.Ledger.Omni {
				l.fail(at+".declared", "a declared host needs its providerID and omni, which says what it holds, and has no truenas")
			}
			cfg.Declared[section.Name], cfg.Dialects[section.ProviderID] = l.declared(at+".declared", *section.Declared)
		}
		host := l.host(at, section)
		l.unique(names, at+".name", strings.ToLower(host.Name), "give each host a name of its own")
		l.unique(providers, at+".providerID", host.ProviderID, "give each host the PROVIDER_ID of its own provider")
		cfg.Ledger.Hosts = append(cfg.Ledger.Hosts, host)
	}
}

// connect reads how to reach the ith host.
func (l *loader) connect(i int, sections []hostSection, cfg *Config) {
	at, keyVariable := fmt.Sprintf("hosts[%d].truenas", i), ""
	if len(sections)-len(cfg.Declared) == 1 {
		keyVariable = "TRUENAS_API_KEY"
	}
	connection := l.truenas(at, sections[i].TrueNAS, keyVariable, cfg.Ledger.MaxAge)
	l.unique(l.addresses, at+".url", hostPort(connection.URL), "list each host once, or its room is promised twice")
	cfg.TrueNAS[cfg.Ledger.Hosts[i].Name] = connection
}

func (l *loader) host(at string, section hostSection) ledger.HostConfig {
	host := ledger.HostConfig{
		Name:          section.Name,
		Declared:      section.Declared != nil,
		ProviderID:    cmp.Or(section.ProviderID, defaultProviderID),
		DefaultPool:   cmp.Or(section.DefaultPool, defaultPool),
		ARCFloor:      ledger.Portion(valueOr(section.Memory.ARCFloor, portion{Size: defaultARCFloor, Percent: defaultARCFloorPercent})),
		SystemReserve: ledger.Bytes(valueOr(section.Memory.SystemReserve, userfile.Size(defaultSystemReserve))),
		VMOverhead:    ledger.Bytes(valueOr(section.Memory.VMOverhead, userfile.Size(defaultVMOverhead))),
		CPURatio:      valueOr(section.CPU.Ratio, defaultCPURatio),
		KeepFree:      ledger.Portion(valueOr(section.Disk.KeepFree, portion{Percent: defaultKeepFreePercent})),
		ChargeAllThin: valueOr(section.Disk.Thin, thinPolicy{}).all,
	}
	l.name(at+".name", host.Name)
	l.name(at+".providerID", host.ProviderID)
	if err := classes.CheckPool(host.DefaultPool); err != nil {
		l.fail(at+".defaultPool", "%w", err)
	}
	if host.CPURatio <= 0 || host.CPURatio > maxCPURatio {
		l.fail(at+".cpu.ratio", "%g is out of range: give the vCPUs per logical core, above 0 and at most %d", host.CPURatio, maxCPURatio)
	}
	return host
}

func (l *loader) truenas(at string, section truenasSection, keyVariable string, maxAge time.Duration) truenas.Config {
	cfg := truenas.Config{
		URL:                apiURL(section.URL),
		Username:           section.Username,
		Fingerprint:        section.Fingerprint,
		InsecureSkipVerify: section.InsecureSkipVerify,
		PollInterval:       time.Duration(valueOr(section.PollInterval, userfile.Duration(truenas.DefaultPollInterval))),
	}
	switch {
	case cfg.PollInterval == 0:
		l.fail(at+".pollInterval", "polling cannot be turned off: leave it out for %s", truenas.DefaultPollInterval)
	case cfg.PollInterval >= maxAge:
		l.fail(at+".pollInterval", "%s is not under maxAge (%s), so the view would go stale between reads: lower it, or raise maxAge", cfg.PollInterval, maxAge)
	}
	if section.CAFile != "" {
		cfg.CAPEM = l.pem(at+".caFile", section.CAFile)
	}
	var hasKey bool
	cfg.APIKey, hasKey = l.secret(at+".apiKeyFile", section.APIKeyFile, keyVariable)
	if err := cfg.Validate(); err != nil {
		// Its errors start with the name of the setting, or speak of the key.
		setting, _, _ := strings.Cut(strings.Replace(err.Error(), "the API key", "apiKeyFile", 1), " ")
		if hasKey || setting != "apiKeyFile" {
			l.fail(at+"."+setting, "%w", err)
		}
	}
	return cfg
}

// apiURL turns a host, a host:port or the address of the web interface into the
// URL of the API. What it cannot read it leaves for validation to name.
func apiURL(address string) string {
	if address == "" {
		return ""
	}
	if ip, err := netip.ParseAddr(address); err == nil && ip.Is6() {
		address = "[" + url.PathEscape(address) + "]"
	}
	if !strings.Contains(address, "://") {
		address = "wss://" + address
	}
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	u.Scheme = cmp.Or(map[string]string{"https": "wss", "http": "ws"}[u.Scheme], u.Scheme)
	if path := strings.TrimRight(u.Path, "/"); path == "" || path == "/ui" || strings.HasPrefix(path, "/ui/") {
		u.Path = apiPath
	}
	return u.String()
}

// hostPort is the same for two URLs of one listener, and empty for a bad URL.
func hostPort(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return ""
	}
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	return net.JoinHostPort(host, cmp.Or(u.Port(), map[string]string{"wss": "443", "ws": "80"}[u.Scheme]))
}
