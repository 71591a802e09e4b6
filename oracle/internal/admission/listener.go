package admission

import (
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"
)

// grace is how long a new connection is safe from being closed, so that it can
// shake hands and make a call even while others pour in behind it.
const grace = 500 * time.Millisecond

// Listener bounds the number of open connections, and yet always takes a new
// one: at the limit it closes an old one to make room.
//
// A connection that has carried an authenticated call (see BeginCall) is
// protected from that. Only half of all places are protected, so there are
// always some to close, and the tokens share those places evenly. The peer's
// address plays no part, since a proxy gives all callers the same one.
type Listener struct {
	net.Listener
	limit   int
	crowded *pacedWarning

	mu sync.Mutex
	// open is oldest first.
	open []*connection
	// protected counts the protected connections of each token, and protectedTotal those of all.
	protected      map[string]int
	protectedTotal int
}

// Limit keeps at most limit connections of inner open. The limit is at least 2.
func Limit(inner net.Listener, limit int, log *slog.Logger) *Listener {
	const message = "the listener is full, so old connections are closed to let new ones in: find out what holds so many open"
	return &Listener{
		Listener:  inner,
		limit:     limit,
		crowded:   newPacedWarning(log, message),
		protected: map[string]int{},
	}
}

// Accept returns the next connection. At the limit it may wait for up to half a second.
func (l *Listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	conn := &connection{Conn: accepted, listener: l}
	for {
		displaced, admitted := l.admit(conn)
		if displaced != nil {
			l.closeDisplaced(displaced)
		}
		if admitted {
			return conn, nil
		}
		time.Sleep(grace / 20)
	}
}

// admit gives conn a free place, or else that of a connection which the caller
// must close. It fails while all that could be closed are within their grace.
func (l *Listener) admit(conn *connection) (displaced *connection, admitted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if len(l.open) >= l.limit {
		displaced = l.leastNeeded(func(c *connection) bool {
			return !c.isProtected && now.Sub(c.admittedAt) >= grace
		})
		if displaced == nil {
			return nil, false
		}
		l.remove(displaced)
	}
	conn.admittedAt = now
	l.open = append(l.open, conn)
	return displaced, true
}

// closeDisplaced needs no lock, since nothing changes a connection once it is removed.
func (l *Listener) closeDisplaced(conn *connection) {
	l.crowded.note(
		slog.String("listener", l.Addr().String()),
		slog.Int("limit", l.limit),
		slog.String("peer", conn.RemoteAddr().String()),
		slog.String("token", conn.token),
	)
	_ = conn.Conn.Close() // Its server may have closed it first.
}

// leastNeeded returns the oldest eligible connection with no call in flight,
// or else the oldest eligible one, or else nil.
func (l *Listener) leastNeeded(eligible func(*connection) bool) *connection {
	var oldestBusy *connection
	for _, conn := range l.open {
		if !eligible(conn) {
			continue
		}
		if conn.calls.Load() == 0 {
			return conn
		}
		if oldestBusy == nil {
			oldestBusy = conn
		}
	}
	return oldestBusy
}

// protect gives conn a protected place. If none is free, it takes one from the
// token that has the most, provided that this makes their shares more even.
func (l *Listener) protect(conn *connection, token string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if conn.isProtected || conn.isRemoved {
		return
	}
	conn.token = token
	if l.protectedTotal >= l.limit/2 {
		largest := l.largestHolder()
		if l.protected[largest] <= l.protected[token]+1 {
			return
		}
		l.unprotect(l.leastNeeded(func(c *connection) bool { return c.isProtected && c.token == largest }))
	}
	conn.isProtected = true
	l.protected[token]++
	l.protectedTotal++
}

// largestHolder returns the token that has the most protected connections.
func (l *Listener) largestHolder() (largest string) {
	for token, count := range l.protected {
		if count > l.protected[largest] {
			largest = token
		}
	}
	return largest
}

func (l *Listener) unprotect(conn *connection) {
	if !conn.isProtected {
		return
	}
	conn.isProtected = false
	l.protectedTotal--
	l.protected[conn.token]--
	if l.protected[conn.token] == 0 {
		delete(l.protected, conn.token)
	}
}

// remove frees the place of conn. It is safe to repeat.
func (l *Listener) remove(conn *connection) {
	if conn.isRemoved {
		return
	}
	conn.isRemoved = true
	l.unprotect(conn)
	l.open = slices.DeleteFunc(l.open, func(c *connection) bool { return c == conn })
}
