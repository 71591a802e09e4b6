package nassim_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
)

const (
	MiB      = nassim.MiB
	GiB      = nassim.GiB
	patience = 30 * time.Second
	tick     = 2 * time.Millisecond
)

func start(t *testing.T, cfg nassim.Config) *nassim.NAS {
	t.Helper()
	nas, err := nassim.Start(cfg)
	require.NoError(t, err)
	t.Cleanup(nas.Close)
	return nas
}

type rpcError struct {
	Code int
	Data struct {
		Error  int
		Reason string
		Extra  json.RawMessage
	}
}

type message struct {
	ID     json.RawMessage
	Result json.RawMessage
	Error  *rpcError
	Method string
	Params struct {
		Msg, Collection string
		Fields          map[string]json.RawMessage
	}
}

type client struct {
	t      *testing.T
	conn   *websocket.Conn
	events []message
}

func tryDial(t *testing.T, nas *nassim.NAS) (*client, error) {
	t.Helper()
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(nas.CAPEM()))
	dialer := websocket.Dialer{TLSClientConfig: &tls.Config{RootCAs: roots}}
	conn, response, err := dialer.DialContext(t.Context(), nas.URL(), nil)
	if err != nil {
		return nil, err
	}
	_ = response.Body.Close()
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetReadDeadline(time.Now().Add(patience)))
	return &client{t: t, conn: conn}, nil
}

func dial(t *testing.T, nas *nassim.NAS) *client {
	t.Helper()
	c, err := tryDial(t, nas)
	require.NoError(t, err)
	return c
}

func login(t *testing.T, nas *nassim.NAS) *client {
	t.Helper()
	c := dial(t, nas)
	require.Equal(t, "true", c.result("auth.login_with_api_key", `["`+nas.APIKey()+`"]`))
	return c
}

func (c *client) write(text string) {
	c.t.Helper()
	require.NoError(c.t, c.conn.WriteMessage(websocket.TextMessage, []byte(text)))
}

func (c *client) send(method, params string) {
	c.t.Helper()
	c.write(fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params))
}

func (c *client) read() (m message) {
	c.t.Helper()
	require.NoError(c.t, c.conn.ReadJSON(&m))
	return m
}

func (c *client) reply() message {
	c.t.Helper()
	for {
		m := c.read()
		if m.Method == "" {
			return m
		}
		c.events = append(c.events, m)
	}
}

func (c *client) event() message {
	c.t.Helper()
	if len(c.events) == 0 {
		return c.read()
	}
	m := c.events[0]
	c.events = c.events[1:]
	return m
}

func (c *client) result(method, params string) string {
	c.t.Helper()
	c.send(method, params)
	m := c.reply()
	require.Nil(c.t, m.Error)
	return string(m.Result)
}

func (c *client) failure(method, params string) *rpcError {
	c.t.Helper()
	c.send(method, params)
	m := c.reply()
	require.NotNil(c.t, m.Error, "got %s", m.Result)
	return m.Error
}

// closeCode waits for the server to end the connection.
func (c *client) closeCode() int {
	c.t.Helper()
	_, _, err := c.conn.ReadMessage()
	var closed *websocket.CloseError
	require.ErrorAs(c.t, err, &closed)
	return closed.Code
}
