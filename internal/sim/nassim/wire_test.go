package nassim_test

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
)

func TestFingerprintIsThatOfTheServedCertificate(t *testing.T) {
	nas := start(t, nassim.Config{})
	sum := sha256.Sum256(dial(t, nas).conn.NetConn().(*tls.Conn).ConnectionState().PeerCertificates[0].Raw)
	require.Equal(t, hex.EncodeToString(sum[:]), nas.Fingerprint())
}

func TestBadEnvelopes(t *testing.T) {
	c := dial(t, start(t, nassim.Config{}))
	for text, code := range map[string]int{
		`{`: -32700,
		`[{"jsonrpc":"2.0","id":1,"method":"core.ping"}]`:            -32700,
		`{"id":1,"method":"core.ping"}`:                              -32600,
		`{"jsonrpc":"2.0","id":1.5,"method":"core.ping"}`:            -32600,
		`{"jsonrpc":"2.0","id":1,"method":"core.ping","params":{}}`:  -32600,
		`{"jsonrpc":"2.0","id":1,"method":"vm.query","params":null}`: -32600,
		`{"jsonrpc":"2.0","id":1,"method":"no.such"}`:                -32601,
		`{"jsonrpc":"2.0","id":1,"method":"core.ping","params":[1]}`: -32602,
	} {
		c.write(text)
		require.Equal(t, code, c.reply().Error.Code, text)
	}
	c.write(`{"jsonrpc":"2.0","method":"no.such"}`)
	require.Equal(t, `"pong"`, c.result("core.ping", `[]`), "a message without an id gets no reply")
}

func TestFramingLimits(t *testing.T) {
	nas := start(t, nassim.Config{})
	padded := func(length int) string {
		const ping = `{"jsonrpc":"2.0","id":1,"method":"core.ping"}`
		return ping + strings.Repeat(" ", length-len(ping))
	}
	for limit, tc := range map[int]struct {
		client *client
		code   int
	}{8192: {dial(t, nas), 1007}, 65536: {login(t, nas), 1009}} {
		tc.client.write(padded(limit))
		require.Nil(t, tc.client.reply().Error)
		tc.client.write(padded(limit + 1))
		require.Equal(t, tc.code, tc.client.closeCode())
	}
	c := dial(t, nas)
	require.NoError(t, c.conn.WriteMessage(websocket.BinaryMessage, []byte("{}")))
	require.Equal(t, 1003, c.closeCode())
}

func TestTenCallsRunTenWaitAndTheNextIsRefused(t *testing.T) {
	nas := start(t, nassim.Config{})
	c := login(t, nas)
	var running atomic.Int32
	release := make(chan struct{})
	nas.SetFault("vm.query", nassim.Fault{Before: func() {
		running.Add(1)
		select {
		case <-release:
		case <-t.Context().Done():
		}
	}})
	for range 21 {
		c.send("vm.query", `[]`)
	}
	require.Equal(t, -32000, c.reply().Error.Code)
	require.Eventually(t, func() bool { return running.Load() == 10 }, patience, tick)
	require.Equal(t, `"pong"`, login(t, nas).result("core.ping", `[]`), "the limit is per connection")
	require.EqualValues(t, 10, running.Load())

	close(release)
	for range 20 {
		require.Nil(t, c.reply().Error)
	}
	traffic := nas.Traffic()
	require.Equal(t, []int{20, 1, 21}, []int{traffic.MostConcurrent, traffic.TooManyCalls, nas.Calls("vm.query")})
}

func TestLogins(t *testing.T) {
	nas := start(t, nassim.Config{})
	loginEx := func(user, key string) string {
		return dial(t, nas).result("auth.login_ex", fmt.Sprintf(`[{"mechanism":"API_KEY_PLAIN","username":%q,"api_key":%q}]`, user, key))
	}
	require.Equal(t, 207, dial(t, nas).failure("system.info", `[]`).Data.Error)
	require.Equal(t, "false", dial(t, nas).result("auth.login_with_api_key", `["1-wrong"]`))
	require.Contains(t, loginEx("headroom", nas.APIKey()), "SUCCESS")
	require.Contains(t, loginEx("root", nas.APIKey()), "AUTH_ERR")
	nas.SetKeyRevoked(true)
	require.Contains(t, loginEx("headroom", nas.APIKey()), "EXPIRED")
	require.Equal(t, []int{1, 3}, []int{nas.Traffic().Logins, nas.Traffic().FailedLogins})
}

func TestTheTwentyFirstLoginIsRateLimited(t *testing.T) {
	nas := start(t, nassim.Config{LoginWindow: time.Hour})
	var c *client
	for range 20 {
		c = login(t, nas)
	}
	refusal := dial(t, nas).failure("auth.login_with_api_key", `["`+nas.APIKey()+`"]`)
	require.Equal(t, "[EBUSY] Rate Limit Exceeded", refusal.Data.Reason)
	require.Equal(t, 16, refusal.Data.Error)
	for range 25 {
		require.Equal(t, `"pong"`, c.result("core.ping", `[]`), "no limit after login")
	}
}

func TestAnExpiredSessionStillAnswersPings(t *testing.T) {
	nas := start(t, nassim.Config{})
	c := login(t, nas)
	nas.ExpireSessions()
	require.Equal(t, "[ENOTAUTHENTICATED] Not authenticated", c.failure("vm.query", `[]`).Data.Reason)
	require.Equal(t, `"pong"`, c.result("core.ping", `[]`))
	require.Equal(t, "[]", login(t, nas).result("vm.query", `[]`))
}

func TestRoles(t *testing.T) {
	c := login(t, start(t, nassim.Config{Roles: []nassim.Role{nassim.VMRead}}))
	c.result("vm.query", `[]`)
	c.result("system.version", `[]`)
	c.result("core.subscribe", `["vm.query"]`)
	require.Equal(t, 13, c.failure("system.info", `[]`).Data.Error)
	require.Equal(t, 13, c.failure("pool.dataset.query", `[]`).Data.Error)
	require.Equal(t, 13, c.failure("core.subscribe", `["reporting.realtime"]`).Data.Error)
}

func TestAnIdleLinkIsDropped(t *testing.T) {
	c := dial(t, start(t, nassim.Config{IdleTimeout: 20 * time.Millisecond}))
	require.Equal(t, websocket.CloseAbnormalClosure, c.closeCode())
}

func TestEvents(t *testing.T) {
	for release, stopped := range map[nassim.Release]string{nassim.Release2510: `"state":"SHUTOFF"`, nassim.Release26: `"state":"STOPPED"`} {
		nas := start(t, nassim.Config{Release: release, VMs: []nassim.VM{{Name: "a", Memory: GiB, State: nassim.Running}}})
		c := login(t, nas)
		c.result("core.subscribe", `["vm.query"]`)
		c.result("core.subscribe", `["pool.dataset.query"]`)

		require.NoError(t, nas.Write("tank", GiB), "silent")
		require.NoError(t, nas.SetPoolHealth("tank", nassim.Degraded), "not subscribed")
		require.NoError(t, nas.StopVM("a"))
		fields := c.event().Params.Fields
		require.Contains(t, string(fields["status"]), stopped)
		require.Equal(t, release == nassim.Release26, fields["devices"] != nil)

		nas.SetDropEvents(true)
		require.NoError(t, nas.DeleteVM("a"))
		nas.SetDropEvents(false)
		require.NoError(t, nas.CreateZvol(nassim.Zvol{Name: "tank/z", Size: GiB}))
		added := c.event().Params
		require.Equal(t, "added pool.dataset.query", added.Msg+" "+added.Collection)
	}
}

func TestRealtime(t *testing.T) {
	nas := start(t, nassim.Config{RealtimeInterval: tick})
	c := login(t, nas)
	c.result("core.subscribe", `["reporting.realtime:{\"interval\":1}"]`)
	require.Equal(t, "notify_unsubscribed", c.event().Method)

	c.result("core.subscribe", `["reporting.realtime:{\"interval\":10}"]`)
	arc := func() int64 {
		sample := c.event().Params
		require.Equal(t, `reporting.realtime:{"interval":10}`, sample.Collection)
		var memory map[string]int64
		require.NoError(t, json.Unmarshal(sample.Fields["memory"], &memory))
		return memory["arc_size"]
	}
	require.Equal(t, nas.ARC(), arc())
	nas.SetRealtimeZero(true)
	for size := arc(); size != 0; size = arc() {
		require.Equal(t, nas.ARC(), size, "a sample from before the fault")
	}
}

func TestFaultsFallOnEitherSideOfTheSnapshot(t *testing.T) {
	nas := start(t, nassim.Config{})
	c := login(t, nas)
	create := func(name string) func() { return func() { _ = nas.CreateVM(nassim.VM{Name: name, Memory: GiB}) } }
	nas.SetFault("vm.query", nassim.Fault{Before: create("early"), After: create("late"), DelayAfter: tick, Times: 1})
	require.JSONEq(t, `[{"name":"early"}]`, c.result("vm.query", `[[],{"select":["name"]}]`))
	require.Equal(t, "2", c.result("vm.query", `[[],{"count":true}]`))
	require.Empty(t, nas.Refusals(), "the fault applied once")
}

func TestSpoiledReplies(t *testing.T) {
	nas := start(t, nassim.Config{})
	c := login(t, nas)
	nas.SetFault(nassim.AnyMethod, nassim.Fault{Err: &nassim.Error{Errno: nassim.EFAULT, Reason: "broken"}})
	nas.SetFault("system.info", nassim.Fault{Result: json.RawMessage(`"nonsense"`)})
	nas.SetFault("vm.query", nassim.Fault{Frame: `{"id":99}`})
	nas.SetFault("system.version", nassim.Fault{Hang: true})

	c.send("system.version", `[]`)
	require.Equal(t, "[EFAULT] broken", c.failure("pool.query", `[]`).Data.Reason)
	require.Equal(t, `"nonsense"`, c.result("system.info", `[]`))
	c.send("vm.query", `[]`)
	require.Equal(t, "99", string(c.reply().ID))
	nas.ClearFaults()
	require.Equal(t, `"TrueNAS-25.10.1"`, string(c.reply().Result))
}

func TestReboot(t *testing.T) {
	nas := start(t, nassim.Config{Memory: 16 * GiB, VMs: []nassim.VM{
		{Name: "auto", Memory: GiB, Autostart: true},
		{Name: "manual", Memory: GiB, State: nassim.Running},
		{Name: "huge", Memory: 15 * GiB, Autostart: true},
	}})
	c := login(t, nas)
	nas.Down()
	require.Equal(t, websocket.CloseAbnormalClosure, c.closeCode())
	_, err := tryDial(t, nas)
	require.Error(t, err)
	require.ErrorIs(t, nas.StartVM("auto"), nassim.ErrDown)

	nas.Up()
	require.JSONEq(t, `[{"name":"auto"}]`, login(t, nas).result("vm.query", `[[["status.state","=","RUNNING"]],{"select":["name"]}]`))
	require.Len(t, nas.Refusals(), 1)
	require.Equal(t, "huge", nas.Refusals()[0].Subject)
}
