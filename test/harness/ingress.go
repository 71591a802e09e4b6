package harness

import (
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// PutOmniBehindIngress makes the oracle and later adapters reach Omni through a real nginx, as
// Omni's chart does by default. nginx cuts a stream that has been quiet for readTimeout.
func (s *Site) PutOmniBehindIngress(readTimeout time.Duration) *Process {
	s.t.Helper()
	address, dir := FreeAddress(s.t), s.t.TempDir()
	config := WriteFile(s.t, dir, "nginx.conf", fmt.Sprintf(`
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {}
http {
	access_log off;
	client_body_temp_path body;
	proxy_temp_path proxy;
	fastcgi_temp_path fastcgi;
	uwsgi_temp_path uwsgi;
	scgi_temp_path scgi;
	server {
		listen %s http2;
		location / {
			grpc_pass grpc://%s;
			grpc_read_timeout %dms;
		}
	}
}`, address, strings.TrimPrefix(s.Omni.Endpoint(), "http://"), readTimeout.Milliseconds()))
	nginx := Start(s.t, nil, Need(s.t, "nginx"), "-e", "stderr", "-p", dir, "-c", config)
	Eventually(s.t, func(c *assert.CollectT) {
		conn, err := net.Dial("tcp", address)
		require.NoError(c, err)
		assert.NoError(c, conn.Close())
	})
	s.config.OmniEndpoint = "http://" + address
	s.Configure(s.config.Extra)
	s.Oracle.Restart()
	s.awaitOracle()
	return nginx
}
