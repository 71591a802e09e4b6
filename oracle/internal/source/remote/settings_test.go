package remote

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle/internal/source/sourcetest"
)

func TestAddressesAsPeopleWriteThem(t *testing.T) {
	for written, want := range map[string]string{
		"host.lan":                           "https://host.lan:8006",
		"Host.LAN:443":                       "https://host.lan:443",
		"HTTPS://host.lan:8006/#v1:0:18:4::": "https://host.lan:8006",
		"https://host.lan/api2/json":         "https://host.lan:8006",
		"fd00::1":                            "https://[fd00::1]:8006",
		"http://127.0.0.1:9":                 "http://127.0.0.1:9",
	} {
		var file sourcetest.File
		host := Settings{URL: written}.Host(file.Entry(), greeter{}, Login{})
		require.Empty(t, file.Mistakes, written)
		require.Equal(t, want, host.Origin)
		require.Equal(t, 15*time.Second, host.PollInterval)
	}
}

func TestTwoSpellingsClaimOneAddress(t *testing.T) {
	var file sourcetest.File
	for _, written := range []string{"host.lan", "https://HOST.lan.:8006/"} {
		Settings{URL: written}.Host(file.Entry(), greeter{}, Login{})
	}
	require.Equal(t, []string{"host.lan:8006", "host.lan:8006"}, file.Addresses)
}

func TestBadSettings(t *testing.T) {
	pin := strings.Repeat("AB:", 31) + "AB"
	for want, settings := range map[string]Settings{
		"url: is missing":                      {},
		"url: is missing or no web address":    {URL: "ftp://host.lan"},
		"url: has a user or password":          {URL: "https://root:" + secret + "@host.lan"},
		"url: http:// would send":              {URL: "http://host.lan"},
		"url: has the port 80060":              {URL: "host.lan:80060"},
		"fingerprint: is no SHA-256":           {URL: "host.lan", Fingerprint: "AB:CD"},
		": has more than one of":               {URL: "host.lan", Fingerprint: pin, InsecureSkipVerify: true},
		"caFile: is missing":                   {URL: "host.lan", CAFile: "absent.pem"},
		"pollInterval: 0s is out of range":     {URL: "host.lan", PollInterval: new(userfile.Duration(0))},
		"pollInterval: 1m0s is out of range: ": {URL: "host.lan", PollInterval: new(userfile.Duration(time.Minute))},
	} {
		var file sourcetest.File
		settings.Host(file.Entry(), greeter{}, Login{})
		require.Len(t, file.Mistakes, 1, want)
		require.Contains(t, file.Mistakes[0], want)
		require.NotContains(t, file.Mistakes[0], secret)
	}
}

func TestAHostMustNameItsProvider(t *testing.T) {
	var file sourcetest.File
	entry := file.Entry()
	entry.NamesProvider = false
	Settings{URL: "host.lan"}.Host(entry, greeter{}, Login{})
	require.Contains(t, strings.Join(file.Mistakes, "\n"), "needs a providerID")
}
