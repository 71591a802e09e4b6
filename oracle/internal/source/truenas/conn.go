package truenas

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/headroom-oracle/headroom/internal/sleep"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

type request struct {
	Version string `json:"jsonrpc"`
	ID      int64  `json:"id"`
	Method  string `json:"method"`
	Params  []any  `json:"params,omitempty"`
}

// message is a reply or, when it has a Method, a notification.
type message struct {
	ID     int64           `json:"id"`
	Error  *callError      `json:"error"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	// text is the whole message. The caller decodes its result from that, so a reply of megabytes is not copied.
	text []byte
}

// conn is a JSON-RPC connection. A call that is not answered in time ends it,
// so abandoned calls never pile up towards the host's limit of 20.
type conn struct {
	socket *websocket.Conn
	limits limits
	// secret is struck from any error text that echoes it.
	secret string
	// life ends, with the reason as its cause, when the connection does.
	life context.Context
	end  context.CancelCauseFunc
	// listening is closed when the last message has been handled.
	listening chan struct{}

	writing sync.Mutex
	mu      sync.Mutex
	lastID  int64
	waiting map[int64]chan message
}

// newConn serves socket until ctx ends or the connection fails. notify must not block.
func newConn(ctx context.Context, socket *websocket.Conn, limits limits, secret string, notify func(message)) *conn {
	c := &conn{socket: socket, limits: limits, secret: secret, listening: make(chan struct{}), waiting: map[int64]chan message{}}
	c.life, c.end = context.WithCancelCause(ctx)
	socket.SetReadLimit(int64(limits.reply))
	context.AfterFunc(c.life, func() { _ = socket.Close() })
	go func() {
		defer close(c.listening)
		c.end(c.listen(notify))
	}()
	return c
}

func (c *conn) close() {
	c.end(context.Canceled)
	<-c.listening
}

func (c *conn) listen(notify func(message)) error {
	for {
		_, text, err := c.socket.ReadMessage()
		if err != nil {
			return explainLoss(err, c.limits.reply)
		}
		m := message{text: text}
		if json.Unmarshal(text, &m) != nil || m.ID == 0 && m.Method == "" {
			return errors.New("the host sent something that is no JSON-RPC reply: check that url names " + defaultPath + " on TrueNAS")
		}
		if m.Method != "" {
			notify(m)
			continue
		}
		c.mu.Lock()
		if reply, ok := c.waiting[m.ID]; ok {
			delete(c.waiting, m.ID)
			reply <- m
		}
		c.mu.Unlock()
	}
}

func explainLoss(err error, limit model.Bytes) error {
	switch {
	case websocket.IsCloseError(err, websocket.ClosePolicyViolation):
		return errors.New("TrueNAS closed the connection because this address is not on its allowlist: " + allowlistAdvice)
	case errors.Is(err, websocket.ErrReadLimit):
		return fmt.Errorf("TrueNAS sent a reply larger than the limit of %s, so the host cannot be read: "+
			"count its datasets with `zfs list -H | wc -l`, and remove those that are not needed", limit)
	default:
		return fmt.Errorf("the connection to TrueNAS was lost (%s): if this lasts, check the host and the network", quote(err.Error()))
	}
}

// call returns the text of the whole reply, a *callError, or why the connection ended.
func (c *conn) call(method string, params ...any) ([]byte, error) {
	overdue := time.AfterFunc(c.limits.call, func() {
		c.end(fmt.Errorf("TrueNAS did not answer %s within %s: check its load, its pools and the network", method, c.limits.call))
	})
	defer overdue.Stop()

	reply := make(chan message, 1)
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	c.waiting[id] = reply
	c.mu.Unlock()

	c.writing.Lock()
	// A broken socket also ends listen, which learns the host's reason for closing it.
	_ = c.socket.WriteJSON(request{Version: "2.0", ID: id, Method: method, Params: params})
	c.writing.Unlock()

	select {
	case m := <-reply:
		return c.outcome(method, m)
	case <-c.listening:
		if len(reply) > 0 {
			return c.outcome(method, <-reply)
		}
		return nil, context.Cause(c.life)
	}
}

func (c *conn) outcome(method string, m message) ([]byte, error) {
	if m.Error == nil {
		return m.text, nil
	}
	m.Error.method = method
	m.Error.Message = strings.ReplaceAll(m.Error.Message, c.secret, "[key]")
	m.Error.Data.Reason = strings.ReplaceAll(m.Error.Data.Reason, c.secret, "[key]")
	return nil, m.Error
}

// keepAlive pings until the connection ends: the host sends no pings of its
// own, and its proxy drops a link that is idle for a minute.
func (c *conn) keepAlive() {
	for sleep.For(c.life, c.limits.ping) {
		_, _ = c.call("core.ping") // any answer will do, and silence ends the connection
	}
}

// ask calls a method and decodes its result, which may not be null.
func ask[T any](c *conn, method string, params ...any) (result T, err error) {
	text, err := c.call(method, params...)
	if err != nil {
		return result, err
	}
	var reply struct {
		Result *T `json:"result"`
	}
	if json.Unmarshal(text, &reply) != nil || reply.Result == nil {
		return result, unknownForm(method)
	}
	return *reply.Result, nil
}

// askList calls a method that gives a list. A field of the wrong type is left empty, and spoils no other.
func askList[T any](c *conn, method string, params ...any) ([]T, error) {
	text, err := c.call(method, params...)
	if err != nil {
		return nil, err
	}
	var reply struct {
		Result []T `json:"result"`
	}
	if _ = json.Unmarshal(text, &reply); reply.Result == nil {
		return nil, unknownForm(method)
	}
	return reply.Result, nil
}

func unknownForm(method string) error {
	return fmt.Errorf("the reply to %s has an unknown form: check that Headroom supports this TrueNAS release", method)
}
