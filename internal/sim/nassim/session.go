package nassim

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/gorilla/websocket"
)

const (
	anonymousMessageLimit = 8192 // characters
	messageLimit          = 65536
	runningCalls          = 10
	callsInFlight         = 20
	outboxSize            = 4096
)

// session is one WebSocket connection.
type session struct {
	nas    *NAS
	conn   *websocket.Conn
	ctx    context.Context
	drop   context.CancelFunc
	outbox chan []byte
	slots  chan struct{}

	// Guarded by nas.mu.
	loggedIn      bool
	expiresAt     time.Time
	inFlight      int
	subscriptions map[string]subscription
}

func (n *NAS) apiVersions() []string {
	versions := []string{"v25.04.0", "v25.04.1", "v25.04.2", "v25.10.0", "v25.10.1", "v26.0.0"}
	return versions[:slices.Index(versions, "v"+string(n.cfg.Release))+1]
}

func (n *NAS) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/versions", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(n.apiVersions())
	})
	for _, version := range append(n.apiVersions(), "current") {
		mux.HandleFunc("GET /api/"+version, n.serveSession)
	}
	return mux
}

func (n *NAS) serveSession(w http.ResponseWriter, r *http.Request) {
	ctx, drop := context.WithCancel(r.Context())
	defer drop()
	s := &session{
		nas: n, ctx: ctx, drop: drop,
		outbox:        make(chan []byte, outboxSize),
		slots:         make(chan struct{}, runningCalls),
		subscriptions: map[string]subscription{},
	}
	if !n.admit(s) {
		http.Error(w, "the middleware is not running", http.StatusBadGateway)
		return
	}
	defer n.workers.Done()
	defer n.locked(func() { delete(n.sessions, s) })

	var err error
	if s.conn, err = new(websocket.Upgrader).Upgrade(w, r, nil); err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = s.conn.Close() })
	n.workers.Go(s.writeLoop)
	s.readLoop()
}

// admit registers a session before its handshake ends, so that a fault injected after a dial always reaches it.
func (n *NAS) admit(s *session) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.faults.down || n.faults.unreachable {
		return false
	}
	n.sessions[s] = struct{}{}
	n.traffic.Connections++
	n.workers.Add(1)
	return true
}

// keepAlive restarts the idle timer of the proxy in front of the middleware, which any traffic does.
func (s *session) keepAlive() {
	_ = s.conn.NetConn().SetReadDeadline(time.Now().Add(s.nas.cfg.IdleTimeout))
}

func (s *session) readLoop() {
	s.conn.SetReadLimit(4 * MiB)
	pong := s.conn.PingHandler()
	s.conn.SetPingHandler(func(data string) error {
		s.keepAlive()
		return pong(data)
	})
	for {
		s.keepAlive()
		kind, message, err := s.conn.ReadMessage()
		if err != nil {
			return
		}
		switch length := utf8.RuneCount(message); {
		case kind != websocket.TextMessage:
			s.close(websocket.CloseUnsupportedData, "Invalid websocket message type")
			return
		case length > anonymousMessageLimit && !s.isLoggedIn():
			s.close(websocket.CloseInvalidFramePayloadData, "Anonymous connection max message length is 8 kB")
			return
		case length > messageLimit:
			s.close(websocket.CloseMessageTooBig, "Max message length is 64 kB")
			return
		}
		s.receive(message)
	}
}

func (s *session) isLoggedIn() (loggedIn bool) {
	s.nas.locked(func() { loggedIn = s.loggedIn })
	return loggedIn
}

func (s *session) close(code int, reason string) {
	_ = s.conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, reason), time.Now().Add(time.Minute))
}

func (s *session) writeLoop() {
	for {
		select {
		case <-s.ctx.Done():
			return
		case message := <-s.outbox:
			if s.ctx.Err() != nil || s.conn.WriteMessage(websocket.TextMessage, message) != nil {
				s.drop()
				return
			}
			s.keepAlive()
		}
	}
}

// send never blocks: a client that has stopped reading is dropped.
func (s *session) send(message []byte) {
	select {
	case s.outbox <- message:
	default:
		s.drop()
	}
}

func (s *session) sendJSON(message row) {
	message["jsonrpc"] = "2.0"
	encoded, err := json.Marshal(message)
	if err != nil {
		s.close(websocket.CloseInternalServerErr, "The reply is not JSON")
		s.drop()
		return
	}
	s.send(encoded)
}

// sleep reports false if the connection ended first.
func (s *session) sleep(d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-s.ctx.Done():
		}
	}
	return s.ctx.Err() == nil
}
