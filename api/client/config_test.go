package client

import (
	"crypto/tls"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// New does not connect, so these addresses are never dialled.
func TestNewAccepts(t *testing.T) {
	for _, config := range []Config{
		{Address: "localhost:7481", Token: "secret"},
		{Address: "[::1]:7481", Token: "\ufeffsecret\r\n"},
		{Address: "nas.example:7481"},
		{Address: "nas.example:7481", Token: "secret", TLS: &tls.Config{}},
		{Address: "nas.example:7481", Token: "secret", AllowCleartextToken: true},
	} {
		c, err := New(config)
		require.NoError(t, err, "%+v", config)
		assert.NoError(t, c.Close())
	}
}

func TestNewRefuses(t *testing.T) {
	notPEM := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(notPEM, []byte("text"), 0o600))
	for _, bad := range []struct {
		config  Config
		mention string
	}{
		{Config{Address: "nas.example:7481", Token: "secret"}, "in clear"},
		{Config{Address: "localhost.example:7481", Token: "secret"}, "in clear"},
		{Config{Address: "nas.example"}, "host:port"},
		{Config{Address: "https://nas.example"}, "host:port"},
		{Config{Address: ":7481"}, "host:port"},
		{Config{Address: "localhost:7481", Token: "secret\nsecret"}, "one line"},
		{Config{Address: "localhost:7481", CAFile: notPEM}, "no certificate"},
		{Config{Address: "localhost:7481", CAFile: notPEM + ".missing"}, "ca.pem.missing"},
	} {
		_, err := New(bad.config)
		require.ErrorContains(t, err, bad.mention)
		assert.NotContains(t, err.Error(), "secret")
	}
}
