package store

import (
	"bufio"
	"bytes"
	"database/sql"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// rawFile makes a SQLite file without the store's help.
func rawFile(t *testing.T, script string) string {
	path := newPath(t)
	db, err := sql.Open("sqlite", path+"?_pragma=synchronous(OFF)")
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Exec(script)
	require.NoError(t, err)
	return path
}

func contents(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func version1(t *testing.T, changes string) string {
	return rawFile(t, string(contents(t, "testdata/v1.sql"))+changes)
}

func TestReadsVersion1(t *testing.T) {
	s := open(t, version1(t, ""))
	assert.Equal(t, at(0), s.CreatedAt())
	gpu := hold("r2", 3)
	gpu.Class, gpu.Count = "gpu", 3
	charged, err := s.Charged(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []model.Reservation{settling(), gpu}, charged)
	put(t, s, hold("r3", 4))
}

func TestMigrationsApplyWholeOrNotAtAll(t *testing.T) {
	db, err := connect(version1(t, ""), 1, "synchronous(OFF)")
	require.NoError(t, err)
	defer db.Close()
	steps := append(migrations(), "ALTER TABLE reservations ADD COLUMN later TEXT")
	require.ErrorContains(t, migrate(t.Context(), db, append(steps, "nonsense"), at(9)), "upgrading to schema version")
	require.NoError(t, migrate(t.Context(), db, steps, at(9)))
	require.NoError(t, migrate(t.Context(), db, steps, at(9)))
	var kept int
	require.NoError(t, db.QueryRow("SELECT count(*) FROM reservations, store WHERE later IS NULL").Scan(&kept))
	assert.Equal(t, 2, kept)
}

func TestBadLocations(t *testing.T) {
	dir := t.TempDir()
	dangling := filepath.Join(dir, "link.db")
	require.NoError(t, os.Symlink(filepath.Join(dir, "unmounted", "a.db"), dangling))
	for location, want := range map[string]string{
		"postgres://u:hunter2@127.0.0.1:port/h": "URL is malformed",
		"mysql://u:hunter2@db.example/h":        "mysql:// is not supported",
		"":                                      "give the path",
		":memory:":                              "outlive a restart",
		dir:                                     "is a directory",
		dangling:                                "which does not exist",
		filepath.Join(dir, "missing", "a.db"):   "missing does not exist: create or mount it",
	} {
		_, err := Open(t.Context(), location, at(0))
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestBadFilesAreRefusedAndLeftAlone(t *testing.T) {
	const page = 4096
	edited := func(edit func([]byte) []byte) string {
		path := version1(t, "")
		require.NoError(t, os.WriteFile(path, edit(contents(t, path)), 0o600))
		return path
	}
	emptied := edited(func([]byte) []byte { return nil })
	require.NoError(t, os.WriteFile(emptied+"-wal", []byte("grants"), 0o600))
	for name, c := range map[string]struct{ path, want string }{
		"emptied":   {emptied, "is damaged"},
		"text":      {edited(func([]byte) []byte { return []byte("listen: 127.0.0.1:7480\n") }), "not a Headroom store"},
		"one byte":  {edited(func([]byte) []byte { return []byte("x") }), "not a Headroom store"},
		"foreign":   {rawFile(t, "CREATE TABLE songs (title)"), "not a Headroom store"},
		"newer":     {version1(t, "PRAGMA user_version = 99"), "upgrade Headroom"},
		"truncated": {edited(func(b []byte) []byte { return b[:len(b)-2*page] }), "is damaged"},
		"scribbled": {edited(func(b []byte) []byte { copy(b[2*page:], bytes.Repeat([]byte{0x5a}, page)); return b }), "is damaged"},
		"bad index": {edited(func(b []byte) []byte { b[bytes.LastIndex(b, []byte("scaler"))] = 'X'; return b }), "is damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			before := contents(t, c.path)
			for range 2 { // the second try would find a lock that the first had kept
				_, err := Open(t.Context(), c.path, at(0))
				require.ErrorContains(t, err, c.want)
				assert.ErrorContains(t, err, c.path)
			}
			assert.Equal(t, before, contents(t, c.path))
		})
	}
}

func TestADamagedRowIsNeverSkipped(t *testing.T) {
	for _, change := range []string{"shape = '{'", "state = 'hald'", "unseen = '[]'"} {
		s := open(t, version1(t, "UPDATE reservations SET "+change+" WHERE id = 'r1'"))
		_, err := s.Charged(t.Context())
		assert.ErrorContains(t, err, "is damaged", change)
	}
}

func TestFullDisk(t *testing.T) {
	s := open(t, newPath(t))
	put(t, s, hold("a", 1))
	limitPages := func(pages int) {
		_, err := s.writer.Exec(fmt.Sprint("PRAGMA max_page_count = ", pages))
		require.NoError(t, err)
	}
	big := hold("big", 3)
	big.Note = strings.Repeat("x", 1<<16)
	batch := Batch{Delete: []string{"a"}, Put: []model.Reservation{hold("b", 2), big}}

	limitPages(1) // SQLite raises this to the pages in use
	require.ErrorContains(t, s.Apply(t.Context(), batch), "the disk is full")
	assert.Equal(t, "a", ids(s.Charged(t.Context())))

	limitPages(1000)
	require.NoError(t, s.Apply(t.Context(), batch))
	assert.Equal(t, "b big", ids(s.Charged(t.Context())))
}

func TestADeletedFileTakesNoGrant(t *testing.T) {
	path := newPath(t)
	s := open(t, path)
	require.NoError(t, os.Remove(path))
	assert.ErrorContains(t, s.Apply(t.Context(), Batch{Put: []model.Reservation{hold("a", 1)}}), "deleted or moved")
}

func TestOneProcessAtATimeEvenAfterAKill(t *testing.T) {
	const variable = "STORE_TEST_CHILD_PATH"
	if path := os.Getenv(variable); path != "" {
		put(t, open(t, path), hold("granted", 1))
		fmt.Println("stored")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	path := newPath(t)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+path)
	_, err := child.StdinPipe()
	require.NoError(t, err)
	output, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "stored\n", line)

	alias := newPath(t)
	require.NoError(t, os.Symlink(path, alias))
	for _, name := range []string{path, alias} {
		_, err = Open(t.Context(), name, at(0))
		require.ErrorContains(t, err, "in use by another Headroom process")
	}
	require.NoError(t, child.Process.Kill())
	require.ErrorContains(t, child.Wait(), "killed")
	assert.Equal(t, "granted", ids(open(t, path).Charged(t.Context())))
}
