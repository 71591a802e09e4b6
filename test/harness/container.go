package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Container runs the commands of a Compose service without Docker.
//
// Where bubblewrap works, they see only the service's mounts and the C library, on a root that cannot be written.
// Elsewhere they run as plain processes, with their paths moved to a directory of links to the mounts.
type Container struct {
	// Confined says that bubblewrap works here.
	Confined bool

	t       testing.TB
	service Service
	// wrapper comes before each command, and root before each path in it.
	wrapper []string
	root    string
}

// NewContainer starts nothing yet. The service's program must have the subcommand `version`.
func NewContainer(t testing.TB, service Service) *Container {
	t.Helper()
	require.Equal(t, "host", service.NetworkMode, "no other network is simulated")
	c := &Container{Confined: true, t: t, service: service, wrapper: bubblewrap(service)}
	if output, err := c.Exec(service.Entrypoint[0], "version"); err != nil {
		t.Logf("bubblewrap does not work here, so the program is not confined: %v: %s", err, output)
		c.Confined, c.root = false, t.TempDir()
		c.linkMounts()
	}
	return c
}

func bubblewrap(service Service) (argv []string) {
	uid, gid, _ := strings.Cut(service.User, ":")
	// Root becomes the service's user for real, so that the files' owners and modes count.
	if os.Geteuid() == 0 {
		argv = []string{"setpriv", "--reuid", uid, "--regid", gid, "--clear-groups"}
	}
	program, _ := exec.LookPath("bwrap") // Without it, the first command fails.
	argv = append(argv, program, "--unshare-user", "--uid", uid, "--gid", gid, "--unshare-pid", "--die-with-parent",
		"--proc", "/proc", "--dev", "/dev", "--ro-bind-try", "/lib", "/lib", "--ro-bind-try", "/lib64", "/lib64")
	for _, mount := range service.Volumes {
		argv = append(argv, map[bool]string{false: "--bind", true: "--ro-bind"}[mount.ReadOnly], mount.Source, mount.Target)
	}
	if service.ReadOnly {
		argv = append(argv, "--remount-ro", "/")
	}
	argv = append(argv, "--chdir", service.WorkingDir, "--clearenv", "--setenv", "HOME", "/")
	for name, value := range service.Environment {
		argv = append(argv, "--setenv", name, value)
	}
	return argv
}

func (c *Container) linkMounts() {
	for _, mount := range c.service.Volumes {
		link := filepath.Join(c.root, mount.Target)
		require.NoError(c.t, os.MkdirAll(filepath.Dir(link), 0o700))
		require.NoError(c.t, os.Symlink(mount.Source, link))
	}
	c.wrapper = []string{"env", "-i", "-C", c.moved(c.service.WorkingDir)}
	for name, value := range c.service.Environment {
		c.wrapper = append(c.wrapper, name+"="+c.moved(value))
	}
}

func (c *Container) moved(word string) string {
	if filepath.IsAbs(word) {
		return c.root + word
	}
	return word
}

func (c *Container) commandLine(argv []string) []string {
	line := slices.Clone(c.wrapper)
	for _, word := range argv {
		line = append(line, c.moved(word))
	}
	return line
}

// Start runs the service's own command.
func (c *Container) Start() *Process {
	c.t.Helper()
	return Start(c.t, nil, c.commandLine(slices.Concat(c.service.Entrypoint, c.service.Command))...)
}

// Exec runs another command to its end, and returns its output.
func (c *Container) Exec(argv ...string) (string, error) {
	line := c.commandLine(argv)
	output, err := exec.Command(line[0], line[1:]...).CombinedOutput()
	return string(output), err
}

// CheckHealth runs the service's health check once.
func (c *Container) CheckHealth() (string, error) {
	require.Equal(c.t, "CMD", c.service.Healthcheck.Test[0], "the image has no shell")
	return c.Exec(c.service.Healthcheck.Test[1:]...)
}
