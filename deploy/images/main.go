// Command images packs a static Linux program into a container image, without a container engine.
package main

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	user    = 65532
	binDir  = "/usr/local/bin"
	dataDir = "/data"
)

func main() {
	if len(os.Args) != 4 {
		fmt.Fprintln(os.Stderr, "usage: images PROGRAM NAME:TAG OUTPUT.tar")
		os.Exit(2)
	}
	if err := write(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, "images:", err)
		os.Exit(1)
	}
}

// write saves the image as `docker save` would. The same program gives the same bytes.
func write(program, reference, output string) error {
	tag, err := name.NewTag(reference)
	if err != nil {
		return err
	}
	binary, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	arch, err := architecture(binary)
	if err != nil {
		return fmt.Errorf("%s %w: build it with CGO_ENABLED=0 GOOS=linux, for amd64 or arm64", program, err)
	}
	entrypoint := path.Join(binDir, filepath.Base(program))
	files, err := filesystem(entrypoint, binary)
	if err != nil {
		return err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files)), nil }, tarball.WithCompressedCaching)
	if err != nil {
		return err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{
		Entrypoint: []string{entrypoint}, User: fmt.Sprintf("%d:%[1]d", user), WorkingDir: dataDir, Env: []string{"PATH=" + binDir},
	}})
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return err
	}
	return tarball.WriteToFile(output, tag, image)
}

func architecture(binary []byte) (string, error) {
	file, err := elf.NewFile(bytes.NewReader(binary))
	if err != nil {
		return "", fmt.Errorf("is no Linux program (%w)", err)
	}
	arch := map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}[file.Machine]
	if arch == "" || slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return "", fmt.Errorf("is for %s, and needs libraries or a machine that the image lacks", file.Machine)
	}
	return arch, nil
}

// filesystem holds the program, Mozilla's root certificates, and two directories to write in.
func filesystem(entrypoint string, binary []byte) ([]byte, error) {
	var roots, files bytes.Buffer
	for root := range bundle.Roots() {
		// A PEM file cannot carry a constraint.
		if root.Constraint == nil {
			roots.Write(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate}))
		}
	}
	archive := tar.NewWriter(&files)
	for _, entry := range []struct {
		path    string
		mode    int64
		owner   int
		content []byte
	}{
		{dataDir + "/", 0o755, user, nil}, {"/tmp/", 0o1777, 0, nil},
		{"/etc/", 0o755, 0, nil}, {"/etc/ssl/", 0o755, 0, nil}, {"/etc/ssl/cert.pem", 0o644, 0, roots.Bytes()},
		{"/usr/", 0o755, 0, nil}, {"/usr/local/", 0o755, 0, nil}, {binDir + "/", 0o755, 0, nil}, {entrypoint, 0o755, 0, binary},
	} {
		header := &tar.Header{Name: strings.TrimPrefix(entry.path, "/"), Mode: entry.mode, Uid: entry.owner, Gid: entry.owner, Size: int64(len(entry.content))}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(entry.content); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return files.Bytes(), err
}
