package main

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/sim"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/sim/pvesim"
	"github.com/headroom-oracle/headroom/internal/sim/pvesim/provider"
)

// withProxmox is a world with a NAS, and a cluster of three nodes whose provider's name gives no hint.
type withProxmox struct {
	twoHosts
	cluster *pvesim.Cluster
}

func startWithProxmox(t *testing.T) withProxmox {
	nodes := []pvesim.Node{{Name: "a", SystemUse: 2 * pvesim.GiB}, {Name: "b", SystemUse: 9 * pvesim.GiB}, {Name: "c", State: pvesim.Offline}}
	world, err := sim.Start(t.Context(), sim.Config{
		Hosts:   make([]sim.HostConfig, 1),
		Proxmox: []sim.ProxmoxConfig{{Cluster: pvesim.Config{Nodes: nodes}, Provider: provider.Config{ID: "rack"}}},
	})
	require.NoError(t, err)
	t.Cleanup(world.Close)
	require.NoError(t, world.Omni.AddCluster("dev"))
	w := withProxmox{twoHosts{world, t}, world.Proxmox[0].Cluster}
	w.addClass("worker", `name == "local-lvm"`)
	return w
}

func (w withProxmox) addClass(name, selector string) {
	data := "{node: a, cores: 2, sockets: 1, memory: 8192, disk_size: 20, storage_selector: " + selector + "}"
	require.NoError(w.t, w.Omni.AddClass(omnisim.Class{Name: name, Provider: "rack", ProviderData: data}))
}

func (w withProxmox) flags() []string {
	dir := w.t.TempDir()
	return []string{
		"--proxmox", w.cluster.URL(), "--proxmox-token-file", writeFile(w.t, dir, "token", w.cluster.Token()+"\r\n"),
		"--proxmox-ca-file", writeFile(w.t, dir, "ca.pem", string(w.cluster.CAPEM())),
	}
}

func TestInitWritesAProxmoxHostThatDoctorTakes(t *testing.T) {
	t.Parallel()
	world, dir := startWithProxmox(t), t.TempDir()
	args := slices.Concat([]string{"init", dir, "--omni", world.Omni.Endpoint(), "--omni-key-file", world.keyFile(omnisim.Reader)}, world.flags())
	assert.Contains(t, variables{}.want(t, cli.ExitFailure, args...).stderr, `may be any of "rack", "truenas"`)

	require.NoError(t, world.Omni.AddSet(omnisim.Set{ID: "dev-workers", Cluster: "dev", Class: "worker", Count: 1}))
	_, err := world.Omni.AwaitNodes(t.Context(), "dev-workers", 1)
	require.NoError(t, err)
	got := variables{"TRUENAS_HOST": world.Hosts[0].NAS.URL()}.want(t, cli.ExitOK, args...)
	assert.Contains(t, got.stderr, "node c is offline")
	files := contents(t, dir)
	files["the output"] = got.stdout + got.stderr
	assert.Equal(t, []string{"proxmox.token"}, holders(files, world.cluster.Token()))
	for _, text := range []string{"name: pve", `providerID: "rack"`, "caFile: proxmox-ca.pem", "systemReserve: 9Gi", "worker: 2 vCPUs and 8 GiB; 5 more fit"} {
		assert.Contains(t, files["headroom.yaml"], text)
	}

	file := filepath.Join(dir, "headroom.yaml")
	findings := variables{}.want(t, cli.ExitOK, "doctor", "--config", file).stdout
	for _, text := range []string{"change nothing", "node b has 55 GiB of 64 GiB free for guests; its storages: local-lvm", "node c is offline", "5 more fit"} {
		assert.Contains(t, findings, text)
	}
	require.NoError(t, world.cluster.UpdateNode("b", func(n *pvesim.Node) { n.SystemUse = 12 * pvesim.GiB }))
	world.addClass("astray", `name == "local"`)
	findings = variables{}.want(t, cli.ExitFailure, "doctor", "--config", file).stdout
	assert.Contains(t, findings, "the system of node b uses 12 GiB, and systemReserve is 9 GiB")
	assert.Regexp(t, "problem +class astray .*cannot hold the disks of VMs", findings)

	world.cluster.SetRights(pvesim.Auditor("/nodes"))
	assert.Regexp(t, "problem +host pve +the token lacks VM.Audit", variables{}.want(t, cli.ExitFailure, "doctor", "--config", file).stdout)
}

func TestInitAddsProxmoxBesideANAS(t *testing.T) {
	t.Parallel()
	world, dir := startWithProxmox(t), t.TempDir()
	variables{}.want(t, cli.ExitOK, slices.Concat([]string{"init", dir, "--omni", world.Omni.Endpoint(), "--omni-key-file", world.keyFile(omnisim.Reader)}, world.hostFlags(0))...)
	variables{}.want(t, cli.ExitOK, append([]string{"init", dir, "--add-host"}, world.flags()...)...)
	assert.Equal(t, world.cluster.Token()+"\n", contents(t, dir)["proxmox-pve.token"])
	assert.Regexp(t, "ok +class worker +6 more fit", variables{}.want(t, cli.ExitOK, "doctor", "--config", filepath.Join(dir, "headroom.yaml")).stdout)
}

func TestInitForProxmoxNamesWhatIsWrongAndWritesNothing(t *testing.T) {
	t.Parallel()
	world, dir := startWithProxmox(t), t.TempDir()
	flags := world.flags()
	for want, given := range map[string][]string{
		"--proxmox-token-file is missing":  flags[:2],
		"or the CA with --proxmox-ca-file": flags[:4],
		"is not of the form":               slices.Concat(flags, []string{"--proxmox-token-file", writeFile(t, t.TempDir(), "token", "only-the-secret")}),
		"the app runs on TrueNAS":          slices.Concat(flags, []string{"--omni-operator-key-file", world.keyFile(omnisim.Operator)}),
		"[proxmox truenas] were all set":   slices.Concat(flags, world.hostFlags(0)[:2]),
	} {
		got := variables{}.run(t, append([]string{"init", dir}, given...)...)
		assert.NotEqual(t, cli.ExitOK, got.code)
		assert.Contains(t, got.stderr, want)
		assert.NotContains(t, got.stderr, "only-the-secret")
		assert.Empty(t, contents(t, dir))
	}
}

func TestInitInATerminalAsksForProxmoxsToken(t *testing.T) {
	t.Parallel()
	cluster, dir := startWithProxmox(t).cluster, t.TempDir()
	screen, code := converse(t, []string{"init", dir, "--proxmox", cluster.URL()},
		[2]string{`(?s)pveum.*Proxmox's token \(not shown\): `, "only-the-secret"},
		[2]string{"Omni's URL: ", ""},
		[2]string{`(?s)not of the form.*token, or Enter for the same \(not shown\): `, cluster.Token()},
		[2]string{`(?s)pvenode cert info.*Trust this certificate\? .*: `, "yes"},
	)
	require.Equal(t, cli.ExitOK, code, screen)
	assert.NotContains(t, screen, cluster.Token())
	assert.Contains(t, variables{}.want(t, cli.ExitOK, "doctor", "--config", filepath.Join(dir, "headroom.yaml")).stdout, "node a has")
}
