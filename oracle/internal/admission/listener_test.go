package admission

import (
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// endlessCallers is a listener at which a caller always waits.
type endlessCallers struct{ net.Listener }

func (endlessCallers) Accept() (net.Conn, error) {
	conn, _ := net.Pipe()
	return conn, nil
}

func (endlessCallers) Addr() net.Addr { return &net.TCPAddr{} }

func accept(t *testing.T, listener *Listener, count int) (conns []net.Conn) {
	t.Helper()
	for range count {
		conn, err := listener.Accept()
		require.NoError(t, err)
		conns = append(conns, conn)
	}
	return conns
}

func callOnce(token string, conns ...net.Conn) {
	for _, conn := range conns {
		BeginCall(conn.LocalAddr(), token).End()
	}
}

func countOpen(conns ...net.Conn) (count int) {
	for _, conn := range conns {
		// A pipe refuses a deadline once it is closed.
		if conn.SetDeadline(time.Time{}) == nil {
			count++
		}
	}
	return count
}

func TestTheOldestConnectionMakesRoomOnceItsGraceIsOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener, began := Limit(endlessCallers{}, 8, quiet), time.Now()
		conns := accept(t, listener, 8)
		assert.Zero(t, time.Since(began))

		conns = append(conns, accept(t, listener, 1)...)
		assert.Equal(t, 500*time.Millisecond, time.Since(began))
		assert.Zero(t, countOpen(conns[0]))
		assert.Equal(t, 8, countOpen(conns...))
	})
}

func TestAClosedConnectionFreesOnePlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := Limit(endlessCallers{}, 8, quiet)
		conns := accept(t, listener, 8)
		callOnce("dev", conns[7])
		require.NoError(t, conns[7].Close())
		require.NoError(t, conns[7].Close())
		callOnce("dev", conns[7])
		assert.Empty(t, listener.protected)

		accept(t, listener, 1)
		assert.Equal(t, 7, countOpen(conns...))
		accept(t, listener, 1)
		assert.Equal(t, 6, countOpen(conns...))
	})
}

func TestTokensShareHalfOfThePlacesEvenly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := Limit(endlessCallers{}, 8, quiet)
		greedy := accept(t, listener, 8)
		callOnce("reader", greedy...)
		adapter := accept(t, listener, 1)
		callOnce("dev", adapter...)
		callOnce("reader", greedy...)

		strangers := accept(t, listener, 100)
		assert.Equal(t, 1, countOpen(adapter...))
		assert.Equal(t, 3, countOpen(greedy...))
		assert.Equal(t, 4, countOpen(strangers...))
	})
}

func TestAnIdleConnectionIsClosedBeforeOneWithACall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := Limit(endlessCallers{}, 4, quiet)
		conns := accept(t, listener, 4)
		callOnce("", conns...)
		watching, idle := conns[2], conns[3]
		defer BeginCall(watching.LocalAddr(), "").End()

		accept(t, listener, 1)
		assert.Equal(t, 1, countOpen(watching))
		assert.Zero(t, countOpen(idle))
	})
}
