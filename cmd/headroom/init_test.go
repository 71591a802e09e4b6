package main

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/sim"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/sim/providersim"
	"github.com/headroom-oracle/headroom/internal/testcert"
)

// twoHosts has providers and pools whose names give no hint. Each provider's default pool is its host's second.
type twoHosts struct {
	*sim.World
	t *testing.T
}

func startTwoHosts(t *testing.T) twoHosts {
	host := func(provider, pool string) sim.HostConfig {
		pools := []nassim.Pool{{Name: "archive", Size: 1024 * nassim.GiB}, {Name: pool, Size: 1024 * nassim.GiB}}
		return sim.HostConfig{NAS: nassim.Config{Pools: pools}, Provider: providersim.Config{ID: provider, DefaultPool: pool}}
	}
	world, err := sim.Start(t.Context(), sim.Config{Hosts: []sim.HostConfig{host("west", "fast"), host("east", "quick")}})
	require.NoError(t, err)
	t.Cleanup(world.Close)
	require.NoError(t, world.Omni.AddCluster("dev"))
	return twoHosts{world, t}
}

func (w twoHosts) buildMachineOn(host int) {
	id := w.Hosts[host].ProviderID
	require.NoError(w.t, w.Omni.AddClass(omnisim.Class{Name: id, Provider: id, ProviderData: "{cpus: 2, memory: 2048}"}))
	require.NoError(w.t, w.Omni.AddSet(omnisim.Set{ID: "dev-" + id, Cluster: "dev", Class: id, Count: 1}))
	_, err := w.Omni.AwaitNodes(w.t.Context(), "dev-"+id, 1)
	require.NoError(w.t, err)
}

func (w twoHosts) hostFlags(host int) []string {
	nas := w.Hosts[host].NAS
	return []string{"--truenas", nas.URL(), "--fingerprint", nas.Fingerprint(), "--truenas-key-file", writeFile(w.t, w.t.TempDir(), "nas.key", nas.APIKey())}
}

func (w twoHosts) keyFile(role omnisim.Role) string {
	return writeFile(w.t, w.t.TempDir(), "omni.key", w.Omni.Key(role))
}

// initApp is a whole command line for the first host. A flag in more replaces the usual one.
func (w twoHosts) initApp(dir string, more ...string) []string {
	return slices.Concat([]string{
		"init", dir, "--programs", writePrograms(w.t, elf.EM_X86_64), "--omni", w.Omni.Endpoint(),
		"--omni-key-file", w.keyFile(omnisim.Reader), "--omni-operator-key-file", w.keyFile(omnisim.Operator),
	}, w.hostFlags(0), more)
}

// writePrograms writes two files that are no more than the header of a Linux program.
func writePrograms(t *testing.T, machine elf.Machine) string {
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: uint32(elf.EV_CURRENT)}
	copy(header.Ident[:], elf.ELFMAG+string([]byte{byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)}))
	var program bytes.Buffer
	require.NoError(t, binary.Write(&program, binary.LittleEndian, header))
	dir := t.TempDir()
	writeFile(t, dir, "headroom", program.String())
	writeFile(t, dir, "headroom-karpenter", program.String())
	return dir
}

// contents maps each file below dir to its text.
func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = readFile(t, filepath.Join(dir, name))
		}
		return err
	}))
	return files
}

func holders(files map[string]string, secret string) (names []string) {
	for name, text := range files {
		if strings.Contains(text, secret) {
			names = append(names, name)
		}
	}
	return names
}

func TestInitWritesAnAppThatKeepsEachKeyToItsProgram(t *testing.T) {
	t.Parallel()
	world, dir := startTwoHosts(t), t.TempDir()
	world.buildMachineOn(0)
	got := variables{}.want(t, cli.ExitOK, world.initApp(dir)...)

	files := contents(t, dir)
	files["the output"] = got.stdout + got.stderr
	assert.Equal(t, []string{"adapter/omni-operator.key"}, holders(files, world.Omni.Key(omnisim.Operator)))
	assert.Equal(t, []string{"oracle/omni-reader.key"}, holders(files, world.Omni.Key(omnisim.Reader)))
	assert.Equal(t, []string{"oracle/truenas.key"}, holders(files, world.Hosts[0].NAS.APIKey()))
	assert.Equal(t, []string{"oracle/admin.token"}, holders(files, strings.TrimSpace(files["oracle/admin.token"])))
	for _, text := range []string{`providerID: "west"`, `defaultPool: "fast"`, "otherClusters: {reclaim: all}", "\"dev\":\n    reclaim: all"} {
		assert.Contains(t, files["oracle/headroom.yaml"], text)
	}
	assert.Contains(t, files["compose.yaml"], `source: "/mnt/fast/headroom/oracle"`)
	assert.Regexp(t, `(?s)Copy the folder.*/mnt/fast/headroom.*chown -R 568:568.*Install via YAML.*omnictl edit cluster dev`, got.stdout)
	assert.Contains(t, got.stderr, `no host is configured for its provider "east"`)
	for name, mode := range map[string]fs.FileMode{"bin/headroom": 0o755, "adapter": 0o700, "adapter/omni-operator.key": 0o600} {
		info, err := os.Stat(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.Equal(t, mode, info.Mode().Perm(), name)
	}

	before := contents(t, dir)
	assert.Contains(t, variables{}.want(t, cli.ExitFailure, world.initApp(dir)...).stderr, "is set up already")
	assert.Contains(t, variables{}.want(t, cli.ExitFailure, world.initApp(filepath.Join(dir, "oracle"))...).stderr, "must not hold the Operator key")
	assert.Equal(t, before, contents(t, dir))
}

func TestInitRefusesAnAppThatCouldNotRunAndWritesNothing(t *testing.T) {
	t.Parallel()
	world := startTwoHosts(t)
	notLinux := t.TempDir()
	writeFile(t, notLinux, "headroom", "\xcf\xfa\xed\xfe")
	for wanted, flags := range map[string][]string{
		"--omni-key-file: .*role Operator, and the oracle must have Reader":           {"--omni-key-file", world.keyFile(omnisim.Operator)},
		"--omni-key-file: .*role Admin":                                               {"--omni-key-file", world.keyFile(omnisim.Admin)},
		"--omni-operator-key-file: .*role Reader, and the adapter must have Operator": {"--omni-operator-key-file", world.keyFile(omnisim.Reader)},
		"--omni: endpoint is not a URL":                                               {"--omni=omni.lan"},
		"--truenas-key-file is missing":                                               {"--truenas-key-file="},
		"--truenas-key-file: nope.key does not exist":                                 {"--truenas-key-file=nope.key"},
		"TrueNAS rejected the API key":                                                {"--truenas-key-file", writeFile(t, t.TempDir(), "other.key", world.Hosts[1].NAS.APIKey())},
		"is not trusted.* with --fingerprint":                                         {"--fingerprint="},
		"--omni-key-file is missing":                                                  {"--omni-key-file="},
		"need --omni-operator-key-file":                                               {"--omni-operator-key-file="},
		`PROVIDER_ID .* may be any of "east", "west": .*--provider-id`:                nil,
		`DEFAULT_POOL .* may be any of "archive", "fast": .*--pool`:                   {"--provider-id=west"},
		`--pool "tnak" does not fit`:                                                  {"--provider-id=west", "--pool=tnak"},
		"not a whole Linux program: run `make nas":                                    {"--programs", notLinux},
		"for another processor":                                                       {"--programs", writePrograms(t, elf.EM_AARCH64)},
		"must differ":                                                                 {"--port=7482"},
		"from 1024 up":                                                                {"--port=443"},
		"no absolute path":                                                            {"--nas-dir=tank/headroom"},
		"cannot be pasted":                                                            {"--provider-id=west", "--pool=fast", "--nas-dir=/mnt/a\nb"},
	} {
		dir := t.TempDir()
		got := variables{}.run(t, world.initApp(dir, flags...)...)
		assert.NotEqual(t, cli.ExitOK, got.code, wanted)
		assert.Regexp(t, wanted, got.stderr)
		assert.Empty(t, contents(t, dir), wanted)
	}

	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "oracle"), 0o700))
	writeFile(t, dir, "oracle/operator.key", "left here by the user")
	assert.Contains(t, variables{}.want(t, cli.ExitFailure, world.initApp(dir)...).stderr, "oracle is in the way")
}

func TestInitHandsThisComputersPrivateAuthoritiesToTheApp(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("SKIPPED, NOT PASSED: only Linux takes the system's authorities from SSL_CERT_DIR")
	}
	world, dir, system := startTwoHosts(t), t.TempDir(), t.TempDir()
	world.buildMachineOn(0)
	nasCA := string(world.Hosts[0].NAS.CAPEM())
	writeFile(t, system, "nas.pem", nasCA)
	omniCA, err := testcert.SelfSigned("Omni", time.Now(), time.Now().Add(time.Hour))
	require.NoError(t, err)
	withItsKey := writeFile(t, t.TempDir(), "ca.pem", string(omniCA.KeyPEM)+string(omniCA.CertPEM))

	run := variables{"SSL_CERT_DIR": system, "SSL_CERT_FILE": withItsKey}.spawn(t, world.initApp(dir, "--fingerprint=")...)
	require.Equal(t, cli.ExitOK, run.exitCode(t))
	files := contents(t, dir)
	assert.Equal(t, []string{"oracle/authorities.pem"}, holders(files, nasCA))
	assert.ElementsMatch(t, []string{"oracle/authorities.pem", "adapter/authorities.pem"}, holders(files, string(omniCA.CertPEM)))
	assert.Empty(t, holders(files, string(omniCA.KeyPEM)))
}

func TestInitAddsAHostAndKeepsTheUsersLines(t *testing.T) {
	t.Parallel()
	world, dir := startTwoHosts(t), t.TempDir()
	world.buildMachineOn(0)
	variables{}.want(t, cli.ExitOK, world.initApp(dir)...)
	file := filepath.Join(dir, "oracle", "headroom.yaml")
	edited := strings.Replace(readFile(t, file), "\nomni:", "    cpu: {ratio: 2}   # Plex needs the rest.\n\n# Renew in May.\nomni:", 1)
	writeFile(t, dir, "oracle/headroom.yaml", edited)
	addHost := func(host int, more ...string) []string {
		return slices.Concat([]string{"init", dir, "--add-host"}, world.hostFlags(host), more)
	}

	before := contents(t, dir)
	assert.Contains(t, variables{}.want(t, cli.ExitFailure, addHost(0)...).stderr, "configured already as nas")
	assert.Contains(t, variables{}.want(t, cli.ExitUsage, addHost(1, "--name=NAS")...).stderr, "is taken")
	assert.Equal(t, before, contents(t, dir))

	assert.Contains(t, variables{}.want(t, cli.ExitOK, addHost(1, "--pool=quick")...).stdout, "Restart the app")
	head, tail, _ := strings.Cut(edited, "\n# Renew in May.")
	added, keptHead := strings.CutPrefix(readFile(t, file), head)
	added, keptTail := strings.CutSuffix(added, "\n# Renew in May."+tail)
	assert.True(t, keptHead && keptTail, readFile(t, file))
	assert.Regexp(t, `(?s)- name: nas2.*providerID: "east".*defaultPool: "quick"`, added)
	assert.Regexp(t, "ok +host nas2 +TrueNAS .* answers", variables{}.run(t, "doctor", "--config", file, "--server", closedPort(t)).stdout)
}

func TestAddingAHostThatBreaksTheFileChangesNothing(t *testing.T) {
	t.Parallel()
	nas := startNAS(t, "plex")
	dir := filepath.Dir(writeConfig(t, nas, ""))
	key := filepath.Join(dir, "nas.key")
	before := contents(t, dir)
	got := variables{}.want(t, cli.ExitFailure, "init", dir, "--add-host", "--truenas", nas.URL(), "--fingerprint", nas.Fingerprint(), "--truenas-key-file", key, "--provider-id=other")
	assert.Contains(t, got.stderr, "list each host once")
	assert.Equal(t, before, contents(t, dir))
}

// converse runs the program in a terminal. Each step waits for a question, and types its answer.
func converse(t *testing.T, args []string, steps ...[2]string) (screen string, code int) {
	self, err := os.Executable()
	require.NoError(t, err)
	p := &process{cmd: exec.Command(self, args...), exited: make(chan struct{})}
	p.cmd.Env = []string{beProgram + "=1"}
	terminal, err := pty.Start(p.cmd)
	require.NoError(t, err)
	defer terminal.Close()
	go func() {
		_, _ = io.Copy(p, terminal)
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	defer func() {
		_ = p.cmd.Process.Kill()
		if t.Failed() {
			t.Log(p.output())
		}
	}()
	for _, step := range steps {
		p.await(t, step[0])
		_, err := terminal.WriteString(step[1] + "\r")
		require.NoError(t, err)
	}
	code = p.exitCode(t)
	return p.output(), code
}

func TestInitAsksInATerminalAndShowsNoKey(t *testing.T) {
	t.Parallel()
	world, dir := startTwoHosts(t), t.TempDir()
	nas, reader, operator := world.Hosts[0].NAS, world.Omni.Key(omnisim.Reader), world.Omni.Key(omnisim.Operator)
	screen, code := converse(t, []string{"init", dir, "--programs", writePrograms(t, elf.EM_X86_64)},
		[2]string{`Write the app\? .*: `, ""},
		[2]string{"TrueNAS's address: ", nas.URL()},
		[2]string{`API key \(not shown\): `, nas.APIKey()},
		[2]string{"Omni's URL: ", world.Omni.Endpoint()},
		[2]string{`Reader's key \(not shown\): `, operator},
		[2]string{`(?s)role Operator, and the oracle.*Reader's key \(not shown\): `, "OMNI_SERVICE_ACCOUNT_KEY=" + reader},
		[2]string{`Operator's key \(not shown\): `, operator},
		[2]string{`Trust this certificate\? .*: `, "yes"},
		[2]string{"PROVIDER_ID: ", "west"},
		[2]string{"DEFAULT_POOL: ", "fast"},
	)
	require.Equal(t, cli.ExitOK, code, screen)
	files := contents(t, dir)
	for name, secret := range map[string]string{"oracle/truenas.key": nas.APIKey(), "oracle/omni-reader.key": reader, "adapter/omni-operator.key": operator} {
		assert.Equal(t, secret+"\n", files[name])
		assert.NotContains(t, screen, secret[:20])
	}
	assert.Contains(t, strings.ToLower(strings.ReplaceAll(files["oracle/headroom.yaml"], ":", "")), strings.ToLower(strings.ReplaceAll(nas.Fingerprint(), ":", "")))
}

// omnictlOutput is all that `omnictl serviceaccount create` prints.
func omnictlOutput(key string) string {
	return "Created service account \"headroom\" with public key ID \"0123\"\n\n" +
		"Set the following environment variables to use the service account:\n" +
		"OMNI_ENDPOINT=https://omni.lan\nOMNI_SERVICE_ACCOUNT_KEY=" + key + "\n\n" +
		"Note: Store the service account key securely, it will not be displayed again\n"
}

// pasted is what a terminal sends for a paste.
func pasted(text string) string {
	return "\x1b[200~" + strings.ReplaceAll(text, "\n", "\r") + "\x1b[201~"
}

func TestInitInATerminalKeepsTheOtherAnswersAfterAMistake(t *testing.T) {
	t.Parallel()
	world, dir := startTwoHosts(t), t.TempDir()
	world.buildMachineOn(0)
	nas, reader, operator := world.Hosts[0].NAS, world.Omni.Key(omnisim.Reader), world.Omni.Key(omnisim.Operator)
	screen, code := converse(t, []string{"init", dir, "--programs", writePrograms(t, elf.EM_X86_64)},
		[2]string{`Write the app\? .*: `, "y"},
		[2]string{"TrueNAS's address: ", nas.URL()},
		[2]string{`API key \(not shown\): `, "1-mistyped"},
		[2]string{"Omni's URL: ", "omni.lan"},
		[2]string{`Reader's key \(not shown\): `, pasted(omnictlOutput(reader))},
		[2]string{`(?s)not a URL.*Omni's URL \[omni.lan\]: `, world.Omni.Endpoint()},
		[2]string{`Reader's key, or Enter for the same \(not shown\): `, ""},
		[2]string{`Operator's key \(not shown\): `, pasted("export OMNI_ENDPOINT=https://omni.lan\nexport OMNI_SERVICE_ACCOUNT_KEY=" + operator)},
		[2]string{`Trust this certificate\? .*: `, "yes"},
		[2]string{`(?s)Correct your answers.*TrueNAS's address \[.*\]: `, ""},
		[2]string{`API key, or Enter for the same \(not shown\): `, pasted(nas.APIKey() + "\n")},
	)
	require.Equal(t, cli.ExitOK, code, screen)
	files := contents(t, dir)
	for name, secret := range map[string]string{"oracle/truenas.key": nas.APIKey(), "oracle/omni-reader.key": reader, "adapter/omni-operator.key": operator} {
		assert.Equal(t, secret+"\n", files[name])
		assert.NotContains(t, screen, secret[:20])
	}
}

func TestInitTakesKeyFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	world := startTwoHosts(t)
	world.buildMachineOn(0)
	nasKey, reader, operator := world.Hosts[0].NAS.APIKey(), world.Omni.Key(omnisim.Reader), world.Omni.Key(omnisim.Operator)
	onWindows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text+"\n", "\n", "\r\n") }
	dir, keys := t.TempDir(), t.TempDir()
	variables{}.want(t, cli.ExitOK, world.initApp(dir,
		"--truenas-key-file", writeFile(t, keys, "truenas.key", onWindows(nasKey)),
		"--omni-key-file", writeFile(t, keys, "reader.key", onWindows(omnictlOutput(reader))),
		"--omni-operator-key-file", writeFile(t, keys, "operator.key", onWindows("OMNI_SERVICE_ACCOUNT_KEY="+operator)),
	)...)
	files := contents(t, dir)
	assert.Equal(t, nasKey+"\n", files["oracle/truenas.key"])
	assert.Equal(t, reader+"\n", files["oracle/omni-reader.key"])
	assert.Equal(t, operator+"\n", files["adapter/omni-operator.key"])
}

func TestInitInATerminalTrustsNothingUnaskedAndLeavesScriptsAlone(t *testing.T) {
	t.Parallel()
	nas, dir := startNAS(t, "plex"), t.TempDir()
	args := []string{"init", dir, "--truenas", nas.URL(), "--truenas-key-file", writeFile(t, t.TempDir(), "nas.key", nas.APIKey())}
	for answer, wanted := range map[string]string{"": "is not trusted", "\x03": "nothing was written"} {
		screen, code := converse(t, args, [2]string{`Trust this certificate\? .*: `, answer})
		assert.Equal(t, cli.ExitFailure, code)
		assert.Contains(t, screen, wanted)
		assert.Empty(t, contents(t, dir))
	}
	screen, code := converse(t, append(args, "--fingerprint", nas.Fingerprint()))
	assert.Equal(t, cli.ExitOK, code, screen)
	assert.FileExists(t, filepath.Join(dir, "headroom.yaml"))
}
