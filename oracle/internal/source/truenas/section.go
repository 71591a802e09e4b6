package truenas

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
	rules "github.com/headroom-oracle/headroom/oracle/internal/platform/truenas"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
)

// Section is the `truenas` key of a host. It implements source.Section.
type Section struct {
	URL                string             `yaml:"url"`
	APIKeyFile         string             `yaml:"apiKeyFile"`
	Username           string             `yaml:"username"`
	CAFile             string             `yaml:"caFile"`
	Fingerprint        string             `yaml:"fingerprint"`
	InsecureSkipVerify bool               `yaml:"insecureSkipVerify"`
	PollInterval       *userfile.Duration `yaml:"pollInterval"`
}

// Platform implements source.Section.
func (*Section) Platform() platform.Platform { return rules.Platform{} }

// DefaultARCFloor is an eighth of RAM, and at least 4 GiB.
func (*Section) DefaultARCFloor() model.Portion {
	return model.Portion{Size: 4 * model.GiB, Percent: 12.5}
}

// Host implements source.Section. It returns a Config.
func (s *Section) Host(entry source.Entry) source.Host {
	cfg := Config{
		URL: apiURL(s.URL), Username: s.Username, PollInterval: DefaultPollInterval,
		Fingerprint: s.Fingerprint, InsecureSkipVerify: s.InsecureSkipVerify,
	}
	if entry.WithoutSecrets {
		return cfg
	}
	if s.PollInterval != nil {
		cfg.PollInterval = time.Duration(*s.PollInterval)
	}
	if cfg.PollInterval == 0 {
		entry.Fail("pollInterval", "polling cannot be turned off: leave it out for %s", DefaultPollInterval)
	} else if cfg.PollInterval >= entry.MaxAge {
		entry.Fail("pollInterval", "%s is not under maxAge (%s), so the view would go stale between reads: lower it, or raise maxAge",
			cfg.PollInterval, entry.MaxAge)
	}
	if s.CAFile != "" {
		cfg.CAPEM = entry.PEM("caFile", s.CAFile)
	}
	var keyVariable string
	if entry.IsOnlyOfItsKind {
		keyVariable = "TRUENAS_API_KEY"
	}
	var hasKey bool
	cfg.APIKey, hasKey = entry.Secret(keySetting, s.APIKeyFile, keyVariable)
	if mistake, isWrong := errors.AsType[*settingError](cfg.Validate()); isWrong {
		if isReported := !hasKey && mistake.setting == keySetting; !isReported {
			entry.Fail(mistake.setting, "%w", mistake)
		}
	}
	entry.ClaimAddress("url", hostPort(cfg.URL))
	return cfg
}

// Open implements source.Host.
func (c Config) Open(log *slog.Logger) (source.Reader, error) { return New(c, log) }

// Follow implements source.Reader.
func (s *Source) Follow(ctx context.Context, sink source.Sink) {
	s.Followed = func() (parents []string) {
		for _, disk := range sink.PlannedDisks() {
			parents = append(parents, rules.ParentOf(disk))
		}
		slices.Sort(parents)
		return slices.Compact(parents)
	}
	s.Run(ctx, sink.Publish, sink.Fail)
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
		u.Path = defaultPath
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
