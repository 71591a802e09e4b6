package userfile_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/userfile"
)

func TestStateFollowsTheContentAlone(t *testing.T) {
	path := write(t, "one")
	first := userfile.State(path)
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
	assert.Equal(t, first, userfile.State(path))

	require.NoError(t, os.WriteFile(path, []byte("two"), 0o600))
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
	assert.NotEqual(t, first, userfile.State(path))

	require.NoError(t, os.Truncate(path, 0))
	empty := userfile.State(path)
	require.NoError(t, os.Remove(path))
	assert.NotEqual(t, empty, userfile.State(path))
}

func TestStateLeavesAPipeUnread(t *testing.T) {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	_, err = writer.WriteString("secret")
	require.NoError(t, err)
	require.NoError(t, writer.Close())

	path := fmt.Sprint("/dev/fd/", reader.Fd())
	userfile.State(path)
	secret, err := userfile.ReadSecret(path)
	require.NoError(t, err)
	assert.Equal(t, "secret", secret)
}
