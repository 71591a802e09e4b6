package userfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/userfile"
)

func TestASecretGivenForAPathIsNeverQuoted(t *testing.T) {
	// Every part of each secret has the mark Zq.
	for _, secret := range []string{
		"Zq", "Zq1/Zq2", "/Zq1/Zq2", "Zq1/Zq2/", "Zq1+Zq2/Zq3==", "1-ZqPastedInPlaceOfThePath", "Zq1.Zq2.Zq3", "Zq1 Zq2",
		"ntfy://user:Zq1@ntfy.lan/Zq2.key", "-----BEGIN KEY-----\nZq1/Zq2\n-----END KEY-----", strings.Repeat("Zq", 3000), "Zq1\x00Zq2",
	} {
		for _, path := range []string{secret, filepath.Join(t.TempDir(), secret)} {
			_, readErr := userfile.ReadSecret(path)
			for _, err := range []error{readErr, userfile.CheckSecretPath(path)} {
				require.ErrorContains(t, err, "put the secret in a file and give the file's path")
				assert.NotContains(t, err.Error(), "Zq")
			}
		}
	}
}

func TestWhatIsSurelyAPathIsQuoted(t *testing.T) {
	dir := t.TempDir()
	_, err := userfile.ReadSecret(dir)
	assert.ErrorContains(t, err, dir+" is a directory")

	dangling := filepath.Join(dir, "token")
	require.NoError(t, os.Symlink("gone", dangling))
	assert.ErrorContains(t, userfile.CheckSecretPath(dangling), dangling+" does not exist")
	assert.ErrorContains(t, userfile.CheckSecretPath("keys/dev.kubeconfig"), "keys/dev.kubeconfig does not exist")
	assert.NoError(t, userfile.CheckSecretPath(write(t, "secret")))
}
