package loopback_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/internal/loopback"
)

func TestIsHost(t *testing.T) {
	for _, host := range []string{"localhost", "LocalHost", "127.0.0.1", "127.9.9.9", "::1", "::1%lo", "::ffff:127.0.0.1"} {
		assert.True(t, loopback.IsHost(host), host)
	}
	for _, host := range []string{"", "0.0.0.0", "::", "192.0.2.1", "localhost.example.com", "127.0.0.1.example.com", "127.1"} {
		assert.False(t, loopback.IsHost(host), host)
	}
}
