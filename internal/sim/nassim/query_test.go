package nassim_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
)

func (c *client) names(method, params string) []string {
	c.t.Helper()
	var rows []struct{ Name string }
	require.NoError(c.t, json.Unmarshal([]byte(c.result(method, params)), &rows))
	names := []string{}
	for _, row := range rows {
		names = append(names, row.Name)
	}
	return names
}

func TestFiltersAndOptions(t *testing.T) {
	c := login(t, start(t, nassim.Config{VMs: []nassim.VM{
		{Name: "omni_a", Memory: 2 * GiB, MinMemory: GiB, State: nassim.Running},
		{Name: "omni_b", Memory: 16 * GiB},
		{Name: "desktop", Memory: 8 * GiB, State: nassim.Suspended},
	}}))
	for params, want := range map[string][]string{
		`[[["name","^","omni_"],["memory",">",4096]]]`:     {"omni_b"},
		`[[["OR",[["id","=",1],["name","$","top"]]]]]`:     {"omni_a", "desktop"},
		`[[["status.state","nin",["RUNNING","STOPPED"]]]]`: {"desktop"},
		`[[["min_memory","!=",null]]]`:                     {"omni_a"},
		`[[],{"offset":1,"limit":1}]`:                      {"omni_b"},
	} {
		require.Equal(t, want, c.names("vm.query", params), params)
	}
	require.JSONEq(t, `{"memory":2048,"status":{"state":"RUNNING"}}`,
		c.result("vm.query", `[[["id","=",1]],{"get":true,"select":["memory","status.state"]}]`))

	missing := c.failure("vm.query", `[[["id","=",9]],{"get":true}]`)
	require.Equal(t, []any{-32001, 22, "MatchNotFound()"}, []any{missing.Code, missing.Data.Error, missing.Data.Reason})
	malformed := c.failure("vm.query", `[[["id","is",9]]]`)
	require.Equal(t, -32602, malformed.Code)
	require.JSONEq(t, `[["filters","Invalid operation: is",22]]`, string(malformed.Data.Extra))
}

func storage(release nassim.Release) nassim.Config {
	return nassim.Config{
		Release:  release,
		Datasets: []nassim.Dataset{{Name: "tank/vault", Locked: true}, {Name: "tank/ix-apps", Used: GiB}},
		Zvols: []nassim.Zvol{{
			Name: "tank/vms/disk", Size: GiB, Sparse: true, Encrypted: true, Properties: map[string]string{"org.omni:passphrase": "in-clear"},
		}},
	}
}

func TestDatasetWalkByRelease(t *testing.T) {
	for release, volumes := range map[nassim.Release][]string{nassim.Release2504: {}, nassim.Release2510: {"tank/vms/disk"}} {
		c := login(t, start(t, storage(release)))
		const shallow = `{"extra":{"retrieve_children":false}}`
		require.Equal(t, []string{"tank", "tank/vault", "tank/vms", "tank/vms/disk"}, c.names("pool.dataset.query", `[]`))
		require.Equal(t, []string{"tank"}, c.names("pool.dataset.query", `[[],`+shallow+`]`))
		require.Equal(t, []string{"tank/vms"}, c.names("pool.dataset.query", `[[["id","in",["tank/vms","tank/no"]]],`+shallow+`]`))
		require.Equal(t, volumes, c.names("pool.dataset.query", `[[["type","=","VOLUME"]],`+shallow+`]`))
	}
}

func TestDatasetProperties(t *testing.T) {
	c := login(t, start(t, storage(nassim.Release2510)))
	get := func(name, extra string) string {
		return c.result("pool.dataset.query", `[[["id","=","`+name+`"]],{"get":true,"extra":`+extra+`}]`)
	}
	require.Contains(t, get("tank", `{}`), "in-clear", "descendants are nested, with their secrets")
	require.NotContains(t, get("tank", `{"retrieve_user_props":false}`), "in-clear")
	require.NotContains(t, get("tank/vms/disk", `{}`), "quota")
	require.Contains(t, get("tank", `{"retrieve_children":false,"properties":["used"]}`), `"rawvalue":"1073741824"`, "hidden datasets take space")
	require.Contains(t, get("tank/vault", `{}`), `"locked":true`)
	require.Contains(t, get("tank/vault", `{"properties":["keystatus"]}`), `"locked":true`)
	require.JSONEq(t, `{"id":"tank/vault","name":"tank/vault","pool":"tank","type":"FILESYSTEM","mountpoint":"/mnt/tank/vault",
		"children":[],"user_properties":{},"quota":{"parsed":null,"rawvalue":"0","value":null,"source":"DEFAULT","source_info":null}}`,
		get("tank/vault", `{"properties":["quota"]}`))
}

func TestPoolFreeCountsParityAndNoReservation(t *testing.T) {
	nas := start(t, nassim.Config{
		Pools: []nassim.Pool{{Name: "tank", Size: 1000 * GiB, Vdevs: []nassim.Vdev{{Layout: nassim.RAIDZ1}}}},
		Zvols: []nassim.Zvol{{Name: "tank/z", Size: 900 * GiB}},
	})
	c := login(t, nas)
	var pool struct {
		Free     int64
		Topology struct {
			Data []struct {
				Type     string
				Children []struct{}
			}
		}
	}
	require.NoError(t, json.Unmarshal([]byte(c.result("pool.query", `[[],{"get":true}]`)), &pool))
	require.Greater(t, pool.Free, int64(1500*GiB))
	require.Equal(t, "RAIDZ1", pool.Topology.Data[0].Type)
	require.Len(t, pool.Topology.Data[0].Children, 3)

	require.NoError(t, nas.SetPoolHealth("tank", nassim.Offline))
	require.JSONEq(t, `[{"status":"OFFLINE","topology":null,"free":null}]`, c.result("pool.query", `[[],{"select":["status","topology","free"]}]`))
	require.Empty(t, c.names("pool.dataset.query", `[]`))
}

func TestLibvirtDownHidesRunningVMs(t *testing.T) {
	for release, state := range map[nassim.Release]string{nassim.Release2510: "ERROR", nassim.Release26: "STOPPED"} {
		nas := start(t, nassim.Config{Release: release, VMs: []nassim.VM{{Name: "a", Memory: GiB, State: nassim.Running}}})
		arc := nas.ARC()
		nas.SetLibvirtDown(true)
		require.JSONEq(t, `[{"status":{"state":"`+state+`"}}]`, login(t, nas).result("vm.query", `[[],{"select":["status.state"]}]`))
		require.Equal(t, arc, nas.ARC(), "the RAM is still taken")
	}
}

func TestIncusIsApartFromVMsAndGoneIn26(t *testing.T) {
	nas := start(t, nassim.Config{Release: nassim.Release2504})
	arc := nas.ARC()
	require.NoError(t, nas.CreateInstance(nassim.Instance{Name: "old", Memory: 4 * GiB, State: nassim.Running}))
	c := login(t, nas)
	require.JSONEq(t, `[{"type":"VM","memory":4294967296,"cpu":null}]`, c.result("virt.instance.query", `[[],{"select":["type","memory","cpu"]}]`))
	require.Empty(t, c.names("vm.query", `[]`))
	nas.TouchAll()
	require.Equal(t, arc-4*GiB-64*MiB, nas.ARC())
	require.NoError(t, nas.DeleteInstance("old"))
	require.Greater(t, nas.ARC(), arc-2*GiB, "the cache grows back")

	require.Equal(t, -32601, login(t, start(t, nassim.Config{Release: nassim.Release26})).failure("virt.instance.query", `[]`).Code)
}

func TestReplay(t *testing.T) {
	path := filepath.Join(t.TempDir(), "recording.json")
	require.NoError(t, os.WriteFile(path, []byte(`{
		"system.info": {"physmem": 9007199254740993},
		"pool.dataset.query": [{"name": "p", "type": "FILESYSTEM", "children": [{"name": "p/z", "type": "VOLUME", "children": []}]}]
	}`), 0o600))
	c := login(t, start(t, nassim.Config{Recording: path}))
	require.Equal(t, `{"physmem":9007199254740993}`, c.result("system.info", `[]`))
	require.Equal(t, []string{"p/z"}, c.names("pool.dataset.query", `[[["type","=","VOLUME"]]]`))
	require.Equal(t, -32601, c.failure("vm.get_available_memory", `[]`).Code)
}

func TestWhatADatasetQueryOpens(t *testing.T) {
	const byName = `[[["id","in",["tank/a","tank/gone"]]], {"extra":{"retrieve_children":false}}]`
	for release, opened := range map[nassim.Release]int{nassim.Release2504: 1, nassim.Release2510: 4, nassim.Release26: 4} {
		nas := start(t, nassim.Config{Release: release, Datasets: []nassim.Dataset{{Name: "tank/a/b"}, {Name: "tank/c"}}})
		require.Contains(t, login(t, nas).result("pool.dataset.query", byName), `"tank/a"`)
		require.Equal(t, opened, nas.Traffic().DatasetsOpened, release)
	}
}

func TestResourceQueryByRelease(t *testing.T) {
	const paths = `[{"paths":["tank","tank/gone"],"properties":["used"]}]`
	clientOf := func(release nassim.Release) *client { return login(t, start(t, nassim.Config{Release: release})) }
	require.Equal(t, -32601, clientOf(nassim.Release2504).failure("zfs.resource.query", paths).Code)
	require.Equal(t, -32602, clientOf(nassim.Release2510).failure("zfs.resource.query", paths).Code)
	require.Contains(t, clientOf(nassim.Release26).result("zfs.resource.query", paths), `"used":{"raw":"0","source":null,"value":0}`)
}

func TestADestroyedSnapshotIsToldAsARemovedDataset(t *testing.T) {
	nas := start(t, nassim.Config{})
	c := login(t, nas)
	c.result("core.subscribe", `["pool.dataset.query"]`)
	require.NoError(t, nas.PruneSnapshots("tank", "auto-1"))
	event := c.event().Params
	require.Equal(t, "removed", event.Msg)
	require.Equal(t, "pool.dataset.query", event.Collection)
}
