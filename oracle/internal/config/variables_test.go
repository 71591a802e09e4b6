package config_test

import (
	"maps"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/source/truenas"
)

func TestVariablesAlone(t *testing.T) {
	f := newFolder(t)
	cfg, err := config.Load("", variables{
		"TRUENAS_HOST": "nas.lan", "TRUENAS_API_KEY_FILE": filepath.Join(f.dir, "truenas.key"), "TRUENAS_INSECURE_SKIP_VERIFY": "True\r",
		"PROVIDER_ID": "lab", "DEFAULT_POOL": `"tank"`, "OMNI_ENDPOINT": "https://omni.lan", "OMNI_SERVICE_ACCOUNT_KEY": f.omniKey,
		"OMNI_INSECURE_SKIP_VERIFY": "1", "HEADROOM_LISTEN": ":80", "HEADROOM_GRPC_LISTEN": "[::]:81",
		"HEADROOM_STORE": "postgres://db/headroom", "HEADROOM_TOKEN": opsToken,
	}.get)
	require.NoError(t, err)
	assert.Equal(t, apiKey, cfg.Sources["nas"].(truenas.Config).APIKey)
	assert.True(t, cfg.Sources["nas"].(truenas.Config).InsecureSkipVerify)
	assert.Equal(t, []string{"lab", "tank"}, []string{cfg.Ledger.Hosts[0].ProviderID, cfg.Ledger.Hosts[0].DefaultPool})
	assert.Equal(t, &omniconn.Config{Endpoint: "https://omni.lan", ServiceAccountKey: f.omniKey, InsecureSkipVerify: true}, cfg.Omni)
	assert.Equal(t, []string{":80", "[::]:81", "postgres://db/headroom"}, []string{cfg.Listen, cfg.GRPCListen, cfg.Store})
	assert.Equal(t, []access.Token{{Name: "admin", Secret: opsToken, Role: access.RoleAdmin}}, cfg.Tokens)
}

func TestFormsOfTheHost(t *testing.T) {
	for host, want := range map[string]string{
		"192.0.2.1:8443":               "wss://192.0.2.1:8443/api/current",
		"2001:db8::1":                  "wss://[2001:db8::1]/api/current",
		"[2001:db8::1]:444":            "wss://[2001:db8::1]:444/api/current",
		"HTTPS://nas.lan/ui/dashboard": "wss://nas.lan/api/current",
		"http://localhost:81/":         "ws://localhost:81/api/current",
		"wss://nas.lan/api/v25.10.0":   "wss://nas.lan/api/v25.10.0",
	} {
		cfg, err := config.Load("", variables{"TRUENAS_HOST": host, "TRUENAS_API_KEY": apiKey}.get)
		require.NoError(t, err, host)
		assert.Equal(t, want, cfg.Sources["nas"].(truenas.Config).URL)
	}
}

func TestMistakesNameTheVariable(t *testing.T) {
	for want, change := range map[string]variables{
		"pass --config FILE, or set TRUENAS_HOST":       {"TRUENAS_HOST": ""},
		"TRUENAS_HOST: url must have no user":           {"TRUENAS_HOST": "root:" + secretMark + "@nas.lan"},
		"TRUENAS_API_KEY is not set":                    {"TRUENAS_API_KEY": ""},
		"TRUENAS_API_KEY_FILE: TRUENAS_API_KEY is set":  {"TRUENAS_API_KEY_FILE": "a.key"},
		"TRUENAS_INSECURE_SKIP_VERIFY: needs true":      {"TRUENAS_INSECURE_SKIP_VERIFY": "maybe"},
		"OMNI_SERVICE_ACCOUNT_KEY is not set":           {"OMNI_ENDPOINT": "https://omni.lan"},
		"OMNI_ENDPOINT: endpoint is missing":            {"OMNI_SERVICE_ACCOUNT_KEY": secretMark},
		"HEADROOM_LISTEN: \":7480\" can be reached":     {"HEADROOM_LISTEN": ":7480"},
		"HEADROOM_TOKEN: a token needs":                 {"HEADROOM_TOKEN": secretMark},
		"HEADROOM_TOKEN_FILE: no.token does not exist:": {"HEADROOM_TOKEN_FILE": "no.token"},
	} {
		env := variables{"TRUENAS_HOST": "nas.lan", "TRUENAS_API_KEY": apiKey}
		maps.Copy(env, change)
		_, err := config.Load("", env.get)
		if assert.ErrorContains(t, err, want) {
			assert.NotContains(t, err.Error(), secretMark)
		}
	}
}

func TestVariablesOnlyFillWhatAFileLeavesOut(t *testing.T) {
	f := newFolder(t)
	env := variables{
		"TRUENAS_HOST": "other.lan", "TRUENAS_API_KEY": "9-other", "OMNI_ENDPOINT": "https://omni.lan",
		"HEADROOM_LISTEN": ":80", "HEADROOM_STORE": "here.db", "HEADROOM_TOKEN": batchToken,
	}
	cfg, err := f.load("hosts: [{truenas: {url: nas.lan}}]", env)
	require.NoError(t, err)
	assert.Equal(t, []string{":80", "here.db", "9-other"}, []string{cfg.Listen, cfg.Store, cfg.Sources["nas"].(truenas.Config).APIKey})
	assert.Equal(t, "wss://nas.lan/api/current", cfg.Sources["nas"].(truenas.Config).URL)
	assert.Nil(t, cfg.Omni)
	assert.Len(t, cfg.Tokens, 1)

	cfg, err = f.load(oneHost+"listen: :90\nstore: /data/h.db\ntokens: [{name: a, tokenFile: ops.token, role: Reader}]", env)
	require.NoError(t, err)
	assert.Equal(t, []string{":90", "/data/h.db", apiKey}, []string{cfg.Listen, cfg.Store, cfg.Sources["nas"].(truenas.Config).APIKey})
	assert.Equal(t, []access.Token{{Name: "a", Secret: opsToken, Role: access.RoleReader}}, cfg.Tokens)
}
