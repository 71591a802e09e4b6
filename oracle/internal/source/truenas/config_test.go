package truenas

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestValidate(t *testing.T) {
	const key = "1-secretsecret"
	pin := strings.Repeat("ab", 32)
	for name, c := range map[string]struct {
		change func(*Config)
		want   string
	}{
		"no path":           {func(c *Config) { c.URL = "WSS://nas.example:8443/" }, ""},
		"clear on loopback": {func(c *Config) { c.URL = "ws://[::1]:80/api/current" }, ""},
		"plain pin":         {func(c *Config) { c.Fingerprint = pin }, ""},
		"openssl pin":       {func(c *Config) { c.Fingerprint = "sha256 Fingerprint=" + strings.Repeat("AB:", 31) + "AB\r\n" }, ""},
		"no url":            {func(c *Config) { c.URL = "" }, "url is missing"},
		"bare host":         {func(c *Config) { c.URL = "nas.example" }, "write it like wss://"},
		"https":             {func(c *Config) { c.URL = "https://nas.example" }, "use wss://nas.example/api/current"},
		"clear":             {func(c *Config) { c.URL = "ws://nas.example" }, "revokes"},
		"loopback in name":  {func(c *Config) { c.URL = "ws://localhost.example" }, "revokes"},
		"key in url":        {func(c *Config) { c.URL = "wss://u:" + key + "@nas.example" }, "no user, password"},
		"bad port":          {func(c *Config) { c.URL = "wss://nas.example:70000" }, "1 to 65535"},
		"old API":           {func(c *Config) { c.URL = "wss://nas.example/websocket" }, "older API"},
		"no key":            {func(c *Config) { c.APIKey = "" }, "READONLY_ADMIN"},
		"labelled key":      {func(c *Config) { c.APIKey = "key: " + key }, "stray text"},
		"not PEM":           {func(c *Config) { c.CAPEM = []byte("hello") }, "no PEM certificate"},
		"SHA-1 pin":         {func(c *Config) { c.Fingerprint = pin[:40] }, "64 hex digits"},
		"pin and insecure":  {func(c *Config) { c.Fingerprint, c.InsecureSkipVerify = pin, true }, "keep one"},
		"pin without TLS":   {func(c *Config) { c.URL, c.Fingerprint = "ws://localhost", pin }, "no effect"},
		"negative poll":     {func(c *Config) { c.PollInterval = -time.Second }, "at least 100ms"},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := Config{URL: "wss://nas.example/api/current", APIKey: key}
			c.change(&cfg)
			err := cfg.Validate()
			if c.want == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, c.want)
			assert.NotContains(t, err.Error(), key)
		})
	}
}

func TestRequireLoopback(t *testing.T) {
	assert.NoError(t, requireLoopback("127.0.0.1:80"))
	assert.ErrorContains(t, requireLoopback("192.0.2.1:80"), "in clear")
}
