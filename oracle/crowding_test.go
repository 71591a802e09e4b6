package oracle

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/headroom-oracle/headroom/api/client"
	"github.com/headroom-oracle/headroom/api/headroomv1"
)

const (
	// crowd is a few more connections than a listener keeps open.
	crowd = 1024 + 8
	// promptly is less than the 10 seconds after which a silent connection is closed anyway.
	promptly = 8 * time.Second
)

func (s *site) connect(address string) net.Conn {
	conn, err := net.Dial("tcp", address)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// connectREST returns a function that makes requests on one connection, and gives their status.
func (s *site) connectREST() func(path, token string) int {
	conn := s.connect(s.RESTAddr())
	if s.trust != nil {
		conn = tls.Client(conn, s.trust)
	}
	replies := bufio.NewReader(conn)
	return func(path, token string) int {
		require.NoError(s.t, conn.SetDeadline(time.Now().Add(promptly)))
		_, err := fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n\r\n", path, token)
		require.NoError(s.t, err)
		reply, err := http.ReadResponse(replies, nil)
		require.NoError(s.t, err)
		defer reply.Body.Close()
		_, err = io.Copy(io.Discard, reply.Body)
		require.NoError(s.t, err)
		return reply.StatusCode
	}
}

// checkGRPCHealth leaves its connection open.
func (s *site) checkGRPCHealth() {
	transport := insecure.NewCredentials()
	if s.trust != nil {
		transport = credentials.NewTLS(s.trust)
	}
	conn, err := grpc.NewClient("passthrough:///"+s.GRPCAddr(), grpc.WithTransportCredentials(transport))
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	ctx, cancel := context.WithTimeout(s.t.Context(), promptly)
	defer cancel()
	_, err = healthv1.NewHealthClient(conn).Check(ctx, &healthv1.HealthCheckRequest{})
	require.NoError(s.t, err)
}

func (s *site) dial(token string) *client.Client {
	oracle, err := client.New(client.Config{Address: s.GRPCAddr(), Token: token, TLS: s.trust})
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = oracle.Close() })
	return oracle
}

// watch opens a stream and reads its first message.
func (s *site) watch(oracle *client.Client) (grpc.ServerStreamingClient[headroomv1.WatchResponse], error) {
	stream, err := oracle.Watch(s.t.Context(), &headroomv1.WatchRequest{Cluster: "batch"})
	if err == nil {
		_, err = stream.Recv()
	}
	return stream, err
}

func TestACrowdWithoutTokensShutsNobodyOut(t *testing.T) {
	crowds := map[string]func(*site){
		"silent": func(s *site) {
			s.connect(s.RESTAddr())
			s.connect(s.GRPCAddr())
		},
		"idle after a request": func(s *site) {
			require.Equal(s.t, http.StatusOK, s.connectREST()("/healthz", ""))
			s.checkGRPCHealth()
		},
	}
	for name, join := range crowds {
		for transport, settings := range map[string]string{"clear": withTokens, "TLS": withTokens + withTLS} {
			t.Run(name+", "+transport, func(t *testing.T) { testCrowd(startSite(t, settings), join) })
		}
	}
}

func testCrowd(s *site, join func(*site)) {
	t := s.t
	getEarly := s.connectREST()
	require.Equal(t, http.StatusOK, getEarly("/v1/capacity", readerToken))
	earlyWatch, err := s.watch(s.dial(scalerToken))
	require.NoError(t, err)

	for range crowd {
		join(s)
	}

	assert.Equal(t, http.StatusOK, s.connectREST()("/healthz", ""))
	s.checkGRPCHealth()
	_, err = s.watch(s.dial(scalerToken))
	assert.NoError(t, err, "a new adapter gets in")
	assert.Equal(t, http.StatusOK, getEarly("/v1/capacity", readerToken), "a connection with a token is kept")
	assert.NoError(t, earlyWatch.Context().Err())
	_, err = earlyWatch.Recv()
	assert.NoError(t, err, "an adapter's watch goes on")
	assert.Equal(t, 2, strings.Count(s.log.String(), "the listener is full"), "each listener logs one line")
}

func TestAReaderCannotTakeTheStreamsOfOthers(t *testing.T) {
	s := startSite(t, withTokens)
	reader := s.dial(readerToken)
	for n := 1; n <= 256; n++ {
		_, err := s.watch(reader)
		require.Equal(t, n > 64, err != nil, "stream %d: %v", n, err)
	}
	_, err := s.watch(s.dial(scalerToken))
	assert.NoError(t, err)

	followEvents := func(token string) int {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+s.RESTAddr()+"/v1/events", nil)
		require.NoError(t, err)
		request.Header = http.Header{"Accept": {"text/event-stream"}, "Authorization": {"Bearer " + token}}
		reply, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		t.Cleanup(func() { _ = reply.Body.Close() })
		return reply.StatusCode
	}
	for n := 1; n <= 64; n++ {
		require.Equal(t, n > 16, followEvents(readerToken) == http.StatusTooManyRequests, "event stream %d", n)
	}
	assert.Equal(t, http.StatusOK, followEvents(scalerToken))
	assert.Equal(t, 2, strings.Count(s.log.String(), "a stream was refused"), "each listener logs one line")
}

func TestAnOracleWithoutTokensKeepsItsCallersInACrowd(t *testing.T) {
	s := startSite(t, "")
	getEarly := s.connectREST()
	require.Equal(t, http.StatusOK, getEarly("/v1/capacity", ""))
	for range crowd {
		s.connect(s.RESTAddr())
	}
	assert.Equal(t, http.StatusOK, s.connectREST()("/v1/capacity", ""))
	assert.Equal(t, http.StatusOK, getEarly("/v1/capacity", ""))
}
