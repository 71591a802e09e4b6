// Package truenastest gives tests the replies of one TrueNAS 25.10.1 host, for nassim to replay.
package truenastest

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

// EachHost runs a test with the path of a file of replies: always on the
// fixture, and on the recording of the real host where that is present.
func EachHost(t *testing.T, test func(t *testing.T, path string)) {
	t.Run("fixture", func(t *testing.T) {
		text, err := json.Marshal(fixture())
		require.NoError(t, err)
		path := filepath.Join(t.TempDir(), "replies.json")
		require.NoError(t, os.WriteFile(path, text, 0o600))
		test(t, path)
	})
	if path, isPresent := recording(); isPresent {
		t.Run("recording", func(t *testing.T) { test(t, path) })
	}
}

// recording lies beside the checkout, since it is not ours to ship.
func recording() (path string, isPresent bool) {
	_, thisFile, _, _ := runtime.Caller(0)
	path = filepath.Join(filepath.Dir(thisFile), "../../../../../../shared/recorded/truenas-25.10.1.json")
	_, err := os.Stat(path)
	return path, !errors.Is(err, fs.ErrNotExist)
}
