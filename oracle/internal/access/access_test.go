package access

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func requireRefusal(t *testing.T, code model.Code, a *Authenticator, c Credentials) {
	t.Helper()
	caller, err := a.Authenticate(c)
	var refusal *model.Refusal
	require.ErrorAs(t, err, &refusal, "%+v", c)
	assert.Equal(t, code, refusal.Code)
	assert.Zero(t, caller)
}

func TestTokens(t *testing.T) {
	a := NewAuthenticator([]Token{
		{Name: "batch", Secret: "first", Role: RoleScaler, Clusters: []string{"batch"}},
		{Name: "empty", Role: RoleAdmin},
	}, 0)
	for _, header := range []string{"Bearer first", "bearer  first "} {
		caller, err := a.Authenticate(Credentials{Authorization: header, Host: "nas.example", Peer: "192.0.2.1:1"})
		require.NoError(t, err)
		assert.Equal(t, Caller{Name: "batch", Role: RoleScaler, Clusters: []string{"batch"}}, caller)
	}
	for _, header := range []string{"", "Bearer", "Bearer ", "first", "Basic first", "Bearer firs", "Bearer FIRST"} {
		requireRefusal(t, CodeUnauthenticated, a, Credentials{Authorization: header, Host: "localhost", Peer: "127.0.0.1:1"})
	}
}

func TestWithoutTokens(t *testing.T) {
	const local = "127.0.0.1:1"
	a := NewAuthenticator(nil, 0)
	for _, c := range []Credentials{
		{Peer: local, Host: "LocalHost:7480"},
		{Peer: "[::1]:1", Host: "[::1]:7480"},
		{Peer: "[::ffff:127.0.0.1]:1", Host: "127.0.0.1"},
		{Peer: local, Host: "localhost:7480", Origin: "http://localhost:7480"},
	} {
		caller, err := a.Authenticate(c)
		require.NoError(t, err)
		assert.Equal(t, Caller{Role: RoleAdmin}, caller)
	}
	for _, c := range []Credentials{
		{Host: "localhost"},
		{Peer: "192.0.2.1:1", Host: "localhost"},
		{Peer: local},
		{Peer: local, Host: "localhost.example"},
		{Peer: local, Host: "127.0.0.1.example:7480"},
		{Peer: local, Host: "localhost:7480", Origin: "null"},
		{Peer: local, Host: "localhost:7480", Origin: "http://localhost:3000"},
	} {
		requireRefusal(t, model.CodeForbidden, a, c)
	}
}

func TestMayReserveFor(t *testing.T) {
	for role, want := range map[Role][]bool{
		"":         {false, false, false},
		RoleReader: {false, false, false},
		RoleScaler: {true, false, false},
		RoleAdmin:  {true, true, true},
	} {
		c := Caller{Role: role, Clusters: []string{"batch", ""}}
		assert.Equal(t, want, []bool{c.MayReserveFor("batch"), c.MayReserveFor("dev"), c.MayReserveFor("")}, role)
	}
}

func TestAScalerMayServeEveryCluster(t *testing.T) {
	c := Caller{Role: RoleScaler, Clusters: []string{EveryCluster}}
	assert.True(t, c.MayReserveFor("made-next-year"))
	assert.False(t, c.MayReserveFor(""), "room for no cluster is still for admins")
}
