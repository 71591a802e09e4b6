package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/demo"
	"github.com/headroom-oracle/headroom/internal/sim"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

func startWorld(t *testing.T) *sim.World {
	world, err := demo.Start(t.Context())
	require.NoError(t, err)
	t.Cleanup(world.Close)
	return world.World
}

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestInitWritesWhatDoctorAndServeTake(t *testing.T) {
	t.Parallel()
	world, dir := startWorld(t), t.TempDir()
	nas := world.Hosts[0].NAS
	args := []string{
		"init", dir, "--truenas", nas.URL(), "--truenas-key-file", writeFile(t, dir, "truenas.key", nas.APIKey()),
		"--omni", world.Omni.Endpoint(), "--omni-key-file", writeFile(t, t.TempDir(), "reader.key", world.Omni.Key(omnisim.Reader)),
	}
	assert.Contains(t, variables{}.want(t, cli.ExitFailure, args...).stderr, "set it as fingerprint")
	args = append(args, "--fingerprint", nas.Fingerprint())
	variables{}.want(t, cli.ExitOK, args...)
	file := filepath.Join(dir, "headroom.yaml")
	written := readFile(t, file)
	for _, text := range []string{`defaultPool: "tank"`, "arcFloor: 32Gi", "systemReserve: 13Gi", "#   worker: 4 vCPUs and 8 GiB; 1 more fit", `# guarantee: {"etl": 4}`, "scaler-dev.token"} {
		assert.Contains(t, written, text)
	}
	assert.NotContains(t, written, nas.APIKey())
	assert.Contains(t, variables{}.want(t, cli.ExitFailure, args...).stderr, "is in the way")

	// Its suggestions work once they are uncommented.
	writeFile(t, dir, "headroom.yaml", strings.NewReplacer("# listen", "listen", "# grpcListen", "grpcListen", "0.0.0.0:7480", "127.0.0.1:0", "0.0.0.0:7481", "127.0.0.1:0",
		"# guarantee", "guarantee", "# shifts", "shifts", "#   - {", "  - {").Replace(written))
	findings := variables{}.want(t, cli.ExitOK, "doctor", "--config", file).stdout
	assert.Contains(t, findings, "every guarantee of the week ahead fits")
	assert.Regexp(t, "warning +oracle +neither it nor its adapters were checked", findings)
	assert.NotRegexp(t, "(?m)^warning", regexp.MustCompile("warning +(host nas +its certificate is valid only|oracle +neither)").ReplaceAllString(findings, ""))
	user := variables{}.spawn(t, "serve", "--config", file).client(t)
	assert.Len(t, answer[restv1.ClusterList](t, user.with("HEADROOM_TOKEN_FILE", filepath.Join(dir, "admin.token")), cli.ExitOK, "clusters").Clusters, 2)
}

func TestInitAndDoctorMeasureTheHostAndWarnOfItsCertificate(t *testing.T) {
	t.Parallel()
	nas, dir := startNAS(t, "plex"), t.TempDir()
	require.NoError(t, nas.UseDefaultCertificate(0))
	nas.TouchAll()
	nas.SetAppMemory(18 * nassim.GiB)
	written := variables{}.want(t, cli.ExitOK, "init", dir, "--truenas", nas.URL(),
		"--truenas-key-file", writeFile(t, dir, "truenas.key", nas.APIKey()), "--fingerprint", nas.Fingerprint())
	assert.Contains(t, written.stderr, "TrueNAS will replace its default certificate")
	file := filepath.Join(dir, "headroom.yaml")
	assert.Contains(t, readFile(t, file), "systemReserve: 23Gi", "the system's 2, the apps' 18, and 2.2 that ZFS keeps free")

	nas.SetAppMemory(28 * nassim.GiB)
	user := variables{"HEADROOM_LISTEN": anyPort}
	findings := user.want(t, cli.ExitOK, "doctor", "--config", file).stdout
	assert.Regexp(t, "warning +host nas +the system and its apps use 29.9 GiB", findings)
	assert.Regexp(t, "warning +host nas +TrueNAS will replace its default certificate", findings)

	nas.SetNetdataDown(true)
	assert.Regexp(t, "warning +host nas +TrueNAS has sent no live memory figures", user.want(t, cli.ExitOK, "doctor", "--config", file).stdout)
}

func TestDoctorFindsEachMistake(t *testing.T) {
	t.Parallel()
	world, err := sim.Start(t.Context(), sim.Config{Hosts: []sim.HostConfig{
		{NAS: nassim.Config{Roles: []nassim.Role{nassim.FullAdmin}, Zvols: []nassim.Zvol{{Name: "tank/omni-vms/lost-abc123", Size: nassim.GiB}}}}, {},
	}})
	require.NoError(t, err)
	t.Cleanup(world.Close)
	world.Hosts[0].NAS.SetFault("system.info", nassim.Fault{Result: []byte(`{"version": "24.10.2", "physmem": 68719476736, "cores": 16, "datetime": {"$date": 1000}}`)})
	world.Hosts[1].NAS.SetKeyRevoked(true)
	for name, data := range map[string]string{"lost": "{pool: attic}", "balloon": "{memory: 8192, min_memory: 2048, storage_disk_size: 10}", "huge": "{memory: 131072}"} {
		require.NoError(t, world.Omni.AddClass(omnisim.Class{Name: name, Provider: "truenas", ProviderData: data}))
	}
	dir := t.TempDir()
	writeFile(t, dir, "classes.yaml", "metadata: {id: readme}\nspec: {autoprovision: {providerid: truenas, configpatch: 'cpus: 2'}}")
	file, err := world.WriteOracleConfig(dir, sim.OracleConfig{Extra: "classFiles: [classes.yaml]\nclusters: {dev: {guarantee: {balloon: 9}}}"})
	require.NoError(t, err)
	writeFile(t, dir, "reader.key", world.Omni.Key(omnisim.Operator))

	findings := variables{}.want(t, cli.ExitFailure, "doctor", "--config", file).stdout
	for _, finding := range []string{
		`warning +omni +the key has the role "Operator"`, "ok +omni +v1.9.3 answers", "warning +host nas +TrueNAS 24.10.2 is not", "warning +host nas +the key can change",
		"warning +host nas +its clock", "warning +host nas .*tank/omni-vms/lost-abc123", "problem +host nas2 .*revoked",
		`problem +class lost .*no pool "attic"`, "warning +class balloon .*remove min_memory", "problem +class huge", "class readme .*rename it to providerdata",
		"warning +class balloon .*has a data disk", "problem +clusters .*cannot all fit", "problem +clusters +cluster dev has terms",
	} {
		assert.Regexp(t, finding, findings)
	}
}

func TestSnapshotsAndPlansAnswerAsTheOracleDoes(t *testing.T) {
	t.Parallel()
	world, dir := startWorld(t), t.TempDir()
	file, err := world.WriteOracleConfig(dir, sim.OracleConfig{HostExtra: demo.HostPolicy, Extra: "clusters: {dev: {guarantee: {medium: 5}}}"})
	require.NoError(t, err)
	_, user := startOracle(t, file)
	user.want(t, cli.ExitOK, "reserve", "small", "--cluster=batch", "--note=hunter2", "--idempotency-key=hunter3")
	counts := func(args ...string) (all []map[string]int) {
		for _, fit := range answer[restv1.Capacity](t, user, cli.ExitOK, append(args, "capacity")...).Classes {
			all = append(all, fit.FitsBy)
		}
		return all
	}

	snapshot := user.want(t, cli.ExitOK, "snapshot")
	assert.NotRegexp(t, `hunter|batch|\bdev|windows|tank|worker|nas|`+world.Hosts[0].NAS.APIKey(), snapshot.stdout)
	assert.Regexp(t, `Class worker is called n\d+`, snapshot.stderr)
	assert.NotContains(t, user.want(t, cli.ExitOK, "snapshot", "--keep-names").stdout, "hunter3")
	saved := writeFile(t, dir, "snapshot.json", "\ufeff"+strings.ReplaceAll(snapshot.stdout, "\n", "\r\n"))
	assert.ElementsMatch(t, counts(), counts("--snapshot="+saved))
	assert.Contains(t, user.want(t, cli.ExitUsage, "capacity", "--snapshot", file).stderr, "no whole snapshot")

	before := counts()
	tried := writeFile(t, t.TempDir(), "new.yaml", strings.Replace(readFile(t, file), "medium: 5", "medium: 20", 1))
	assert.Regexp(t, `(?s)DOES NOT FIT.*batch owes .*cannot all fit`, user.want(t, exitNoRoom, "plan", "--config", tried).stdout)
	class := writeFile(t, dir, "class.yaml", "metadata: {type: MachineClasses.omni.sidero.dev, id: worker}\nspec: {autoprovision: {providerid: truenas, providerdata: 'memory: 2048'}}")
	assert.Regexp(t, `(?m)^worker .* 2 GiB .* 6 +memory`, user.want(t, cli.ExitOK, "plan", "--class-file", class).stdout)
	assert.Contains(t, user.want(t, cli.ExitOK, "explain", "big").stdout, "It would fit without")
	assert.Equal(t, before, counts())
}

func TestASnapshotOfFormat1StillAnswers(t *testing.T) {
	var fits []int
	for _, fit := range answer[restv1.Capacity](t, variables{}, cli.ExitOK, "capacity", "--snapshot", "testdata/snapshot-1.json").Classes {
		fits = append(fits, fit.Fits)
	}
	assert.ElementsMatch(t, []int{0, 0, 1, 1, 3}, fits)
}

func TestReloadKeepsTheOldFileIfTheNewOneIsBad(t *testing.T) {
	t.Parallel()
	file := writeConfig(t, startNAS(t, "plex"), "")
	server, user := startOracle(t, file)
	original := readFile(t, file)
	rewrite := func(text, wanted string) {
		writeFile(t, filepath.Dir(file), "headroom.yaml", text)
		require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Regexp(c, wanted, user.run(t, "capacity").stdout) }, patience, tick)
	}
	rewrite(original+"clusters: {batch: {guarantee: {small: 3}}}", " 7 +share")
	rewrite(original+"clusters: {batch: {guarantie: {small: 9}}}", `(?s) 7 +share.*stays in force.*"guarantee"`)
	rewrite(original+"maxAge: 2m", `(?s) 7 +share.*maxAge needs a restart`)
	rewrite(original+"freezes: [{host: nas}]", ` 0 +frozen`)
	user.want(t, exitConflict, "unfreeze", "file-1")
	assert.Contains(t, user.want(t, cli.ExitOK, "events").stdout, "config-rejected")

	// Only the signal can bring this change, which leaves the file's size and time as they were.
	stamp, err := os.Stat(file)
	require.NoError(t, err)
	next := writeFile(t, filepath.Dir(file), "next.yaml", original+"#reezes: [{host: nas}]")
	require.NoError(t, errors.Join(os.Chtimes(next, stamp.ModTime(), stamp.ModTime()), os.Rename(next, file), server.cmd.Process.Signal(syscall.SIGHUP)))
	require.Eventually(t, func() bool { return fits(t, user) == 10 }, patience, tick)

	frozen := answer[restv1.Freeze](t, user, cli.ExitOK, "freeze", "--host=nas", "--ttl=1h")
	assert.Contains(t, user.want(t, cli.ExitOK, "freezes").stdout, frozen.ID)
	user.want(t, exitNoRoom, "reserve", "small")
	user.want(t, cli.ExitOK, "unfreeze", frozen.ID)
	user.want(t, cli.ExitOK, "health", user["HEADROOM_SERVER"])
}
