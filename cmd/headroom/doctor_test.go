package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	oracleclient "github.com/headroom-oracle/headroom/api/client"
	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/sim"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/testcert"
)

const day = 24 * time.Hour

// closedPort returns a loopback address at which nothing listens.
func closedPort(t *testing.T) string {
	listener, err := net.Listen("tcp", anyPort)
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

// startClusters has the class small, and clusters with these values of the annotation. An empty value is none.
func startClusters(t *testing.T, annotations map[string]string) *sim.World {
	world, err := sim.Start(t.Context(), sim.Config{})
	require.NoError(t, err)
	t.Cleanup(world.Close)
	small := omnisim.Hardware{CPUs: 2, MemoryMiB: 4096, DiskGiB: 40}
	require.NoError(t, world.Omni.AddClass(omnisim.Class{Name: "small", Provider: world.Hosts[0].ProviderID, Hardware: small}))
	for name, value := range annotations {
		require.NoError(t, world.Omni.AddCluster(name))
		require.NoError(t, world.Omni.AddSet(omnisim.Set{Cluster: name, Class: "small"}))
		if value != "" {
			require.NoError(t, world.Omni.AnnotateCluster(name, omniconn.AnnotationAutoscale, value))
		}
	}
	return world
}

func assertFindings(t *testing.T, findings string, wanted ...string) {
	t.Helper()
	for _, finding := range wanted {
		assert.Regexp(t, "(?m)^"+finding, findings)
	}
}

func TestDoctorFindsWrongNamesAndEndingKeysWithoutAnOracle(t *testing.T) {
	t.Parallel()
	world, dir := startClusters(t, map[string]string{"batch": "true", "dev": "ture", "staging": ""}), t.TempDir()
	writeFile(t, dir, "a.token", "first-0123456789")
	writeFile(t, dir, "b.token", "second-0123456789")
	file, err := world.WriteOracleConfig(dir, sim.OracleConfig{Listen: closedPort(t), Extra: `
tokens:
  - {name: slip, tokenFile: a.token, role: scaler, clusters: [btach]}
  - {name: later, tokenFile: b.token, role: scaler, clusters: [staging2]}
clusters: {stagign: {guarantee: {small: 1}}}
freezes: [{cluster: bacth}]`})
	require.NoError(t, err)
	ending, err := world.Omni.RenewKey(omnisim.Reader, 20*day)
	require.NoError(t, err)
	writeFile(t, dir, "reader.key", ending)
	nas := world.Hosts[0].NAS
	nas.SetAPIKeyExpiry(nas.APIKey(), time.Now().Add(20*day))

	findings := variables{}.want(t, cli.ExitFailure, "doctor", "--config", file).stdout
	assertFindings(t, findings,
		`problem +token slip .*"btach".*the nearest name is "batch"`,
		`warning +token later .*"staging2"`,
		`problem +clusters +cluster stagign has terms.*the nearest name is "staging"`,
		`warning +freezes .*"bacth".*the nearest name is "batch"`,
		`problem +cluster dev +the annotation .* "ture"`,
		`warning +omni +the key expires on .*serviceaccount renew`,
		`warning +host nas +the key is valid only until`,
		`warning +oracle +neither it nor its adapters were checked: cannot reach the oracle`,
	)
	assert.NotContains(t, findings, "0123456789")
}

func TestDoctorFindsTheRunningOracleAndAsksAboutItsAdapters(t *testing.T) {
	t.Parallel()
	const token = "admin-0123456789"
	world, dir := startClusters(t, map[string]string{"batch": "true", "dev": "true", "staging": ""}), t.TempDir()
	// It does not list the address at which doctor calls.
	certificate, err := testcert.SelfSigned("test", time.Now().Add(-day), time.Now().Add(300*day))
	require.NoError(t, err)
	caFile := writeFile(t, dir, "cert.pem", string(certificate.CertPEM))
	writeFile(t, dir, "key.pem", string(certificate.KeyPEM))
	writeFile(t, dir, "admin.token", token)
	settings := sim.OracleConfig{Listen: closedPort(t), GRPCListen: closedPort(t), Extra: `
tls: {certFile: cert.pem, keyFile: key.pem}
tokens: [{name: admin, tokenFile: admin.token, role: admin}]
clusters: {staging: {reclaim: all}}
`}
	file, err := world.WriteOracleConfig(dir, settings)
	require.NoError(t, err)
	byName := func(address string) string {
		_, port, _ := net.SplitHostPort(address)
		return "localhost:" + port
	}
	// These are the variables of the oracle's container.
	user := variables{"HEADROOM_SERVER": byName(settings.Listen), "HEADROOM_CA_FILE": caFile, "HEADROOM_TOKEN_FILE": filepath.Join(dir, "admin.token")}
	server := variables{}.spawn(t, "serve", "--config", file)
	user.waitUntilFresh(t)

	adapter, err := oracleclient.New(oracleclient.Config{Address: byName(settings.GRPCListen), Token: token, CAFile: caFile})
	require.NoError(t, err)
	defer adapter.Close()
	report := func(trouble string, keyLeft time.Duration) {
		end := time.Now().Add(keyLeft)
		key := &headroomv1.Credential{Name: "Omni key", Advice: "renew it", ExpiresAt: timestamppb.New(end), WarnFrom: timestamppb.New(end.Add(-30 * day))}
		_, err := adapter.ReportAdapter(t.Context(), &headroomv1.ReportAdapterRequest{Cluster: "batch", Report: &headroomv1.AdapterReport{
			Kind: "karpenter", Version: "v2", Trouble: trouble, Credentials: []*headroomv1.Credential{key},
		}})
		require.NoError(t, err)
	}

	report("", 20*day)
	for _, environment := range []variables{{}, user} {
		assertFindings(t, environment.want(t, cli.ExitOK, "doctor", "--config", file).stdout,
			`ok +oracle +it answers at https://`,
			`ok +cluster batch +the karpenter adapter .* is heard`,
			`warning +cluster dev .*no adapter has been heard yet`,
			`warning +cluster staging +it has terms but no adapter`,
			`warning +credentials +the Omni key of the karpenter adapter \(batch\) expires on`,
		)
	}

	report("there is no NodePool", -day)
	writeFile(t, dir, "headroom.yaml", readFile(t, file)+"maxAge: 2m\n")
	server.await(t, "the configuration file was refused")
	assertFindings(t, variables{}.want(t, cli.ExitFailure, "doctor", "--config", file).stdout,
		`problem +oracle +the configuration file was refused.*maxAge needs a restart`,
		`problem +cluster batch .*cannot scale it: there is no NodePool`,
		`problem +credentials +the Omni key of the karpenter adapter \(batch\) expired on`,
	)

	named := variables{"HEADROOM_SERVER": user["HEADROOM_SERVER"], "HEADROOM_CA_FILE": caFile}
	assert.Regexp(t, "warning +oracle .*Give a token", named.run(t, "doctor", "--config", file).stdout, "the file's token goes only to the file's listener")
}

// The first step of an upgrade is to run the new doctor beside the old oracle.
func TestDoctorOnlyWarnsOfAnOracleOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	released := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/credentials" {
			w.Header().Set("Content-Type", "application/problem+json")
			w.WriteHeader(http.StatusNotFound)
			fmt.Fprint(w, `{"status": 404, "code": "not-found", "detail": "there is no route"}`)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"classes": [], "hosts": [], "clusters": []}`)
	}))
	defer released.Close()
	findings := variables{}.want(t, cli.ExitOK, "doctor", "--config", writeConfig(t, startNAS(t, "plex"), ""), "--server", released.URL).stdout
	assertFindings(t, findings, "ok +oracle +it answers", "warning +oracle +its adapters were not checked, because it is too old")
}
