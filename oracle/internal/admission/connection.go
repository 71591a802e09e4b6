package admission

import (
	"net"
	"sync/atomic"
	"time"
)

// connection is one that a Listener has accepted.
type connection struct {
	net.Conn
	listener *Listener
	// calls counts the authenticated calls in flight.
	calls atomic.Int32

	// The listener's lock guards the rest.
	admittedAt time.Time
	// token is the name of the token that the connection counts for.
	token       string
	isProtected bool
	isRemoved   bool
}

// Close frees the connection's place.
func (c *connection) Close() error {
	c.listener.mu.Lock()
	c.listener.remove(c)
	c.listener.mu.Unlock()
	return c.Conn.Close()
}

// LocalAddr returns an address that leads back to the connection. It is the one
// thing of a connection that both HTTP and gRPC hand to a call, with or without TLS.
func (c *connection) LocalAddr() net.Addr {
	return localAddr{Addr: c.Conn.LocalAddr(), conn: c}
}

type localAddr struct {
	net.Addr
	conn *connection
}

// Call is an authenticated call in flight.
type Call struct{ conn *connection }

// BeginCall notes that the connection with this local address carries a call
// of the named token, until End. It does nothing for a connection that no
// Listener accepted.
func BeginCall(local net.Addr, token string) Call {
	address, ok := local.(localAddr)
	if !ok {
		return Call{}
	}
	conn := address.conn
	conn.calls.Add(1)
	conn.listener.protect(conn, token)
	return Call{conn: conn}
}

// End must be called once, when the call has been answered.
func (c Call) End() {
	if c.conn != nil {
		c.conn.calls.Add(-1)
	}
}
