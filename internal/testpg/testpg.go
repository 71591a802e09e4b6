// Package testpg runs a real PostgreSQL server for one test.
package testpg

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Server listens on loopback, and trusts the user headroom.
type Server struct {
	URL string

	t        testing.TB
	bin, dir string
	port     int
	// owner is nil unless the tests run as root, which PostgreSQL refuses to be.
	owner   *syscall.Credential
	running bool
}

// Start skips the test if PostgreSQL is not installed.
func Start(t testing.TB) *Server {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/pg_ctl")
	if path, err := exec.LookPath("pg_ctl"); err == nil {
		found = append(found, path)
	}
	if len(found) == 0 {
		t.Skip("SKIPPED, NOT PASSED: PostgreSQL is not installed: its pg_ctl must be on PATH")
	}
	program, err := filepath.EvalSymlinks(found[0])
	require.NoError(t, err)
	s := &Server{t: t, bin: filepath.Dir(program)}
	s.dir, err = os.MkdirTemp("", "headroom-pg-")
	require.NoError(t, err)
	t.Cleanup(func() {
		s.Stop()
		require.NoError(t, os.RemoveAll(s.dir))
	})
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		require.NoError(t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		require.NoError(t, os.Chown(s.dir, uid, gid))
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s.port = listener.Addr().(*net.TCPAddr).Port
	s.URL = fmt.Sprintf("postgres://headroom@127.0.0.1:%d/postgres?sslmode=disable", s.port)
	s.run("initdb", "--no-sync", "--auth=trust", "--username=headroom", "--encoding=UTF8", "--locale=C", "data")
	require.NoError(t, listener.Close())
	s.Restart()
	return s
}

// Stop ends the server as a crash would.
func (s *Server) Stop() {
	if s.running {
		s.running = false
		s.run("pg_ctl", "stop", "-D", "data", "-m", "immediate")
	}
}

// Restart returns once the server takes connections again.
func (s *Server) Restart() {
	s.Stop()
	s.run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", fmt.Sprintf("-h 127.0.0.1 -p %d -k ''", s.port))
	s.running = true
}

// RequirePasswordOf restarts the server, which from then on asks this user for its password.
func (s *Server) RequirePasswordOf(user string) {
	s.t.Helper()
	rules := fmt.Sprintf("host all %s 127.0.0.1/32 scram-sha-256\nhost all headroom 127.0.0.1/32 trust\n", user)
	require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, "data", "pg_hba.conf"), []byte(rules), 0o600))
	s.Restart()
}

// Dump returns what pg_dump writes with the given options.
func (s *Server) Dump(options ...string) string {
	s.t.Helper()
	dump, err := exec.Command(filepath.Join(s.bin, "pg_dump"), append(options, "--dbname", s.URL)...).Output()
	require.NoError(s.t, err)
	return string(dump)
}

// Load runs a script as psql does by default: one statement at a time, going on after errors.
// It returns the errors that psql printed.
func (s *Server) Load(script string) string {
	s.t.Helper()
	var complaints strings.Builder
	cmd := exec.Command(filepath.Join(s.bin, "psql"), "--no-psqlrc", "--dbname", s.URL)
	cmd.Stdin, cmd.Stderr = strings.NewReader(script), &complaints
	require.NoError(s.t, cmd.Run(), &complaints)
	return complaints.String()
}

func (s *Server) run(program string, args ...string) {
	s.t.Helper()
	cmd := exec.Command(filepath.Join(s.bin, program), args...)
	cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.owner}
	output, err := cmd.CombinedOutput()
	require.NoError(s.t, err, "%s", output)
}
