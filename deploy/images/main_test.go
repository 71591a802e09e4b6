package main

import (
	"bufio"
	"crypto/x509"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheDemoRunsOutOfTheImage(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("SKIPPED, NOT PASSED: only Linux can run the image's program")
	}
	dir, root := t.TempDir(), t.TempDir()
	output, err := exec.Command("make", "-C", "../..", "images", "PROGRAMS=cmd/headroom", "ARCH="+runtime.GOARCH, "IMAGES="+dir).CombinedOutput()
	require.NoError(t, err, "%s", output)
	image, err := tarball.ImageFromPath(filepath.Join(dir, "headroom.tar"), nil)
	require.NoError(t, err)
	require.NoError(t, validate.Image(image))
	config, err := image.ConfigFile()
	require.NoError(t, err)
	assert.Equal(t, []string{"65532:65532", runtime.GOARCH}, []string{config.Config.User, config.Architecture})

	unpack := exec.Command("tar", "-xpf", "-", "-C", root)
	unpack.Stdin = mutate.Extract(image)
	require.NoError(t, unpack.Run())
	require.NoError(t, os.Chmod(root, 0o755))
	roots, err := os.ReadFile(filepath.Join(root, "etc/ssl/cert.pem"))
	require.NoError(t, err)
	assert.True(t, x509.NewCertPool().AppendCertsFromPEM(roots))

	demo := exec.CommandContext(t.Context(), filepath.Join(root, config.Config.Entrypoint[0]), "demo", "--listen=127.0.0.1:0", "--grpc-listen=127.0.0.1:0")
	demo.Env, demo.Stderr = config.Config.Env, t.Output()
	if os.Geteuid() == 0 {
		demo.Path, demo.Dir = config.Config.Entrypoint[0], config.Config.WorkingDir
		demo.SysProcAttr = &syscall.SysProcAttr{Chroot: root, Credential: &syscall.Credential{Uid: user, Gid: user}}
	}
	printed, err := demo.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, demo.Start())
	lines := bufio.NewScanner(printed)
	for lines.Scan() && !strings.Contains(lines.Text(), "curl") {
		continue
	}
	assert.Contains(t, lines.Text(), "curl")
	require.NoError(t, demo.Process.Signal(syscall.SIGTERM))
	assert.NoError(t, demo.Wait())
}

func TestOnlyALinuxProgramIsPacked(t *testing.T) {
	assert.ErrorContains(t, write("main.go", "a:b", filepath.Join(t.TempDir(), "a.tar")), "GOOS=linux")
}
