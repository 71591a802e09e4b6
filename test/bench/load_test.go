package bench

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const rounds = 5

// caller is one keep-alive connection. It is lean, since it shares the cores with the server.
type caller struct {
	address string
	conn    net.Conn
	replies *bufio.Reader
}

func (c *caller) call(method, target, headers, body string) (status int, err error) {
	if c.conn == nil {
		if c.conn, err = net.Dial("tcp", c.address); err != nil {
			return 0, err
		}
		c.replies = bufio.NewReader(c.conn)
	}
	fmt.Fprintf(c.conn, "%s %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n%s\r\n%s", method, target, len(body), headers, body)
	reply, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		c.hangUp()
		return 0, err
	}
	_, err = io.Copy(io.Discard, reply.Body)
	if _ = reply.Body.Close(); reply.Close {
		c.hangUp()
	}
	return reply.StatusCode, err
}

func (c *caller) hangUp() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}

// rate makes calls from several callers until the time or the count is up, and returns those that succeeded per second.
func rate(b *testing.B, url string, callers int, d time.Duration, most int, call func(*caller) (int, error)) float64 {
	var (
		running     sync.WaitGroup
		begun, done atomic.Int64
	)
	began := time.Now()
	for range callers {
		running.Go(func() {
			c := &caller{address: strings.TrimPrefix(url, "http://")}
			defer c.hangUp()
			for time.Since(began) < d && begun.Add(1) <= int64(most) {
				if status, err := call(c); !assert.NoError(b, err) || !assert.Less(b, status, 300) {
					return
				}
				done.Add(1)
			}
		})
	}
	running.Wait()
	return float64(done.Load()) / time.Since(began).Seconds()
}
