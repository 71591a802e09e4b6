package config_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/siderolabs/go-api-signature/pkg/pgp"
	"github.com/siderolabs/go-api-signature/pkg/serviceaccount"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/testcert"
	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
	"github.com/headroom-oracle/headroom/oracle/internal/source/classes"
	"github.com/headroom-oracle/headroom/oracle/internal/source/truenas"
)

// Every secret in these tests but Omni's has this in it.
const secretMark = "hunter2"

const (
	apiKey     = "1-" + secretMark
	opsToken   = secretMark + "-ops-0123456789"
	batchToken = secretMark + "-batch-0123456789"
	oneHost    = "hosts:\n  - truenas: {url: nas.lan, apiKeyFile: truenas.key}\n"
)

type variables map[string]string

func (v variables) get(name string) string { return v[name] }

// folder holds the files that the examples name.
type folder struct {
	t            *testing.T
	dir, omniKey string
}

func newFolder(t *testing.T) folder {
	t.Helper()
	key, err := pgp.GenerateKey("reader", "", "reader@example.com", time.Hour)
	require.NoError(t, err)
	omniKey, err := serviceaccount.Encode("reader", key)
	require.NoError(t, err)
	ca, err := testcert.NewCA()
	require.NoError(t, err)
	cert, err := ca.Server()
	require.NoError(t, err)
	f := folder{t: t, dir: t.TempDir(), omniKey: omniKey}
	for name, content := range map[string]string{
		"truenas.key": apiKey + "\r\n", "prism.key": secretMark, "attic.key": "2-" + secretMark, "reader.key": omniKey + "\n", "ops.token": opsToken, "batch.token": batchToken,
		"ca.pem": string(ca.PEM()), "cert.pem": "\ufeff" + string(cert.CertPEM), "key.pem": string(cert.KeyPEM),
		"vc.password":  secretMark + "\n",
		"classes.yaml": "metadata: {type: MachineClasses.omni.sidero.dev, id: gpu}\nspec: {matchlabels: [gpu]}",
		"pve.token":    "headroom@pve!oracle=" + secretMark, "pve-ca.pem": string(ca.PEM()),
	} {
		f.write(name, content)
	}
	return f
}

func (f folder) write(name, content string) string {
	path := filepath.Join(f.dir, name)
	require.NoError(f.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (f folder) load(text string, env variables) (config.Config, error) {
	return config.Load(f.write("headroom.yaml", text), env.get)
}

func TestDefaults(t *testing.T) {
	f := newFolder(t)
	cfg, err := f.load(oneHost, nil)
	require.NoError(t, err)
	rules := hypervisors.Platform("truenas")
	want := config.Config{
		Listen: "127.0.0.1:7480", GRPCListen: "127.0.0.1:7481", Store: filepath.Join(f.dir, "headroom.db"),
		Ledger: model.Config{MaxAge: time.Minute, Settle: 15 * time.Second, Policy: model.Policy{
			Timezone: model.Zone{Location: time.UTC}, Lead: 30 * time.Minute, Clusters: map[string]model.ClusterPolicy{},
		}, Hosts: []model.HostConfig{{
			Name: "nas", ProviderID: "truenas", Platform: "truenas", DefaultPool: "default", ARCFloor: model.Portion{Size: 4 * model.GiB, Percent: 12.5},
			SystemReserve: 4 * model.GiB, VMOverhead: 128 * model.MiB, Patience: 2 * time.Minute, CPURatio: 4, KeepFree: model.Portion{Percent: 10},
		}}},
		Sources:   map[string]source.Host{"nas": truenas.Config{URL: "wss://nas.lan/api/current", APIKey: apiKey, PollInterval: 15 * time.Second}},
		Platforms: classes.Platforms{ByProvider: map[string]platform.Platform{"truenas": rules}, Default: rules},
		RateLimit: 50_000,
	}
	want.Files = map[string]string{}
	for _, name := range []string{"headroom.yaml", "truenas.key"} {
		path := filepath.Join(f.dir, name)
		want.Files[path] = userfile.State(path)
	}
	assert.Equal(t, want, cfg)

	cfg, err = config.Load("", variables{"TRUENAS_HOST": "nas.lan", "TRUENAS_API_KEY": apiKey}.get)
	require.NoError(t, err)
	want.Store, want.Files = "headroom.db", nil
	assert.Equal(t, want, cfg)
}

func TestZeroIsNotLeftOut(t *testing.T) {
	cfg, err := newFolder(t).load(oneHost+`    memory: {arcFloor: 0, systemReserve: 0Gi, vmOverhead: 0, patience: 0s}
    disk: {keepFree: 0%}
omni: {endpoint: "https://omni.lan", serviceAccountKeyFile: reader.key, settle: 0s}`, nil)
	require.NoError(t, err)
	assert.Equal(t, model.HostConfig{Name: "nas", ProviderID: "truenas", Platform: "truenas", DefaultPool: "default", CPURatio: 4}, cfg.Ledger.Hosts[0])
	assert.Zero(t, cfg.Ledger.Settle)
}

func TestThinPolicy(t *testing.T) {
	f := newFolder(t)
	for setting, all := range map[string]bool{"{}": false, "{thin: null}": false, "{thin: vms}": false, "{thin: all}": true, "{Thin: ALL}": true} {
		cfg, err := f.load(oneHost+"    disk: "+setting, nil)
		require.NoError(t, err, setting)
		assert.Equal(t, all, cfg.Ledger.Hosts[0].ChargeAllThin, setting)
	}
}

func TestDocumentedExamples(t *testing.T) {
	page, err := os.ReadFile("../../../docs/configuration.md")
	require.NoError(t, err)
	f := newFolder(t)
	var configs []config.Config
	var documented []model.Class
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		if strings.HasPrefix(block[1], "metadata:") {
			loaded, err := classes.Platforms{Default: hypervisors.Platform("truenas")}.LoadFiles(f.write("example.yaml", block[1]))
			require.NoError(t, err)
			documented = append(documented, loaded...)
			continue
		}
		cfg, err := f.load(block[1], nil)
		require.NoError(t, err, block[1])
		configs = append(configs, cfg)
	}
	require.NotEmpty(t, documented)
	for _, class := range documented {
		assert.Empty(t, class.Problem)
		assert.Empty(t, class.Warnings)
	}

	require.GreaterOrEqual(t, len(configs), 2)
	assert.Equal(t, []model.Class{{Name: "gpu", ReadyMade: true}}, configs[0].Ledger.Classes)
	full := configs[1]
	assert.Len(t, full.TLS.Certificates, 1)
	assert.True(t, full.Ledger.Omni)
	assert.Equal(t, f.omniKey, full.Omni.ServiceAccountKey)
	assert.Equal(t, model.Portion{Size: 32 * model.GiB}, full.Ledger.Hosts[0].ARCFloor)
	assert.Equal(t, model.Portion{Percent: 25}, full.Ledger.Hosts[1].ARCFloor)
	assert.Equal(t, model.Portion{Size: 500 * model.GiB}, full.Ledger.Hosts[1].KeepFree)
	assert.Contains(t, string(full.Sources["nas"].(truenas.Config).CAPEM), "BEGIN CERTIFICATE")
	assert.Equal(t, truenas.Config{URL: "wss://attic.lan:8443/api/current", APIKey: "2-" + secretMark, InsecureSkipVerify: true, PollInterval: 15 * time.Second}, full.Sources["attic"].(truenas.Config))
	assert.Equal(t, []access.Token{
		{Name: "ops", Secret: opsToken, Role: access.RoleAdmin},
		{Name: "batch", Secret: batchToken, Role: access.RoleScaler, Clusters: []string{"batch"}},
	}, full.Tokens)
}

func TestExamplesOnOtherPages(t *testing.T) {
	pages, err := filepath.Glob("../../../docs/*.md")
	require.NoError(t, err)
	f, count := newFolder(t), 0
	f.write("webhook.secret", opsToken)
	for _, name := range pages {
		page, err := os.ReadFile(name)
		require.NoError(t, err)
		for _, block := range regexp.MustCompile("(?s)```yaml\n# headroom.yaml\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
			if count++; !strings.Contains(block[1], "hosts:") {
				block[1] += oneHost
			}
			_, err := f.load(block[1], nil)
			assert.NoError(t, err, name)
		}
	}
	assert.Positive(t, count)
}

func TestMistakesNameLineAndFix(t *testing.T) {
	f := newFolder(t)
	f.write("spaced.token", secretMark+" 0123456789 0123456789")
	const (
		named = "hosts:\n  - {name: a, truenas: {url: a.lan, apiKeyFile: truenas.key}}\n"
		token = oneHost + "tokens:\n  - {name: a, tokenFile: ops.token, role: admin}\n"
	)
	nas := func(settings string) string { return "hosts:\n  - truenas:\n      url: nas.lan\n      " + settings }
	for _, c := range []struct{ text, want string }{
		{"listen: localhost:1", ":1: hosts: no host is given"},
		{oneHost + "    memory: {arcFlor: 1Gi}", `:3: hosts[0].memory: unknown key "arcFlor": the nearest known key is "arcFloor"`},
		{oneHost + "    memory: {arcFloor: 32}", "has no unit"},
		{oneHost + "    disk: {keepFree: 100%}", "from 0 to under 100"},
		{oneHost + "    disk: {keepFree: NaN%}", "from 0 to under 100"},
		{oneHost + "    disk: {thin: true}", `:3: hosts[0].disk.thin: "true" is not known: write vms`},
		{oneHost + "    cpu: {ratio: 0}", ":3: hosts[0].cpu.ratio: 0 is out of range"},
		{oneHost + "    defaultPool: tank/vms", ":3: hosts[0].defaultPool: pool"},
		{oneHost + "    name: my nas", ":3: hosts[0].name: \"my nas\" is not a usable name"},
		{oneHost + "listen: :7480", ":3: listen: \":7480\" can be reached from other machines"},
		{oneHost + "grpcListen: nas.lan:7481", ":3: grpcListen: \"nas.lan:7481\" can be reached"},
		{oneHost + "listen: 7480", "write host:port"},
		{oneHost + "listen: 127.0.0.1:70000", "write host:port"},
		{token + "listen: 0.0.0.0:7481", ":5: listen: HTTP (0.0.0.0:7481) and gRPC (127.0.0.1:7481) would share a port"},
		{oneHost + "maxAge: 0s", ":3: maxAge: 0s is out of range"},
		{oneHost + "maxAge: 15s", ":2: hosts[0].truenas.pollInterval: 15s is not under maxAge"},
		{oneHost + "store: mysql://u:" + secretMark + "@db/x", ":3: store: give the path"},
		{oneHost + "store: ':memory:'", "outlive the process"},
		{oneHost + "tls: {certFile: cert.pem}", "both certFile and keyFile"},
		{oneHost + "tls: {certFile: ca.pem, keyFile: key.pem}", "does not match"},
		{oneHost + "tls: {certFile: key.pem, keyFile: cert.pem}", "tls.certFile: " + f.dir + "/key.pem has no -----BEGIN CERTIFICATE"},
		{oneHost + "classFiles: [none.yaml]", "none.yaml does not exist"},
		{oneHost + "omni:\n  serviceAccountKeyFile: reader.key\n  endpoint: omni.lan", ":5: omni.endpoint: endpoint is not a URL"},
		{oneHost + "omni:\n  endpoint: https://omni.lan\n  serviceAccountKeyFile: truenas.key", ":5: omni.serviceAccountKeyFile: the service account key is cut short"},
		{oneHost + "omni: {endpoint: 'https://omni.lan'}", "or set OMNI_SERVICE_ACCOUNT_KEY"},
		{nas("apiKey: " + apiKey), `nearest known key is "apiKeyFile"`},
		{nas("apiKeyFile: " + apiKey + "0123456789"), ":4: hosts[0].truenas.apiKeyFile: the file that it names does not exist"},
		{nas("apiKeyFile: spaced.token"), ":4: hosts[0].truenas.apiKeyFile: the API key has spaces"},
		{nas("apiKeyFile: truenas.key\n      fingerprint: abc"), ":5: hosts[0].truenas.fingerprint: "},
		{nas("apiKeyFile: truenas.key\n      pollInterval: 0s"), "cannot be turned off"},
		{strings.Replace(oneHost, "nas.lan", "'http://nas.lan'", 1), "in clear"},
		{named + "  - {name: A, providerID: b, truenas: {url: b.lan, apiKeyFile: attic.key}}", ":3: hosts[1].name: is the same as hosts[0].name"},
		{named + "  - {name: b, truenas: {url: b.lan, apiKeyFile: attic.key}}", ":3: hosts[1].providerID: is the same as hosts[0].providerID"},
		{named + "  - {name: b, providerID: b, truenas: {url: 'https://A.lan:443', apiKeyFile: attic.key}}", "promised twice"},
		{named + "  - {providerID: b, truenas: {url: b.lan, apiKeyFile: attic.key}}", ":3: hosts[1].name: is missing"},
		{token + "  - {name: a, tokenFile: batch.token, role: reader}", ":5: tokens[1].name: is the same as tokens[0].name"},
		{token + "  - {name: b, tokenFile: ops.token, role: reader}", "a secret of its own"},
		{token + "  - {name: b, role: reader}", "tokens[1].tokenFile: is missing"},
		{token + "  - {name: b, tokenFile: truenas.key, role: reader}", "needs 16 to 1024 characters"},
		{token + "  - {name: b, tokenFile: spaced.token, role: reader}", "a header cannot carry"},
		{token + "  - {name: b, tokenFile: batch.token}", "must be reader, scaler or admin"},
		{token + "  - {name: b, tokenFile: batch.token, role: scaler}", "could reserve nothing"},
		{token + "  - {name: b, tokenFile: batch.token, role: admin, clusters: [a]}", "only a scaler"},
	} {
		_, err := f.load(c.text, nil)
		if assert.ErrorContains(t, err, c.want, c.text) {
			assert.NotContains(t, err.Error(), secretMark)
			assert.NotContains(t, err.Error(), "\n", "one mistake gets one message")
		}
	}
}
