package kubeaccess

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/rounds"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

const (
	// rereadGrace lengthens a token that is kept in a file. client-go reads such a file only
	// every 50 seconds, even if its token is refused.
	rereadGrace      = time.Minute
	longestFileCheck = 10 * time.Second

	fileHeader  = "# Headroom writes this file, and keeps its token fresh. Edits are lost.\n"
	tokenSuffix = ".omni-token"
)

// File is an Access that another program can use too, through a kubeconfig.
// The token lies in a file beside that, because client-go never reads a kubeconfig again.
type File struct {
	*Access
	path string
}

// InFile takes over an Access that has not been used yet. Its tokens then last a minute longer.
func InFile(access *Access, path string) *File {
	access.request.Lifetime += rereadGrace
	return &File{Access: access, path: path}
}

// CheckFile fails if there is something at the path that a File did not write.
func CheckFile(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if start, _ := io.ReadAll(io.LimitReader(file, int64(len(fileHeader)))); string(start) == fileHeader {
			return nil
		}
	}
	return fmt.Errorf("%s exists, and Headroom did not write it: name a new file, or move that one away", path)
}

// Run keeps the files fresh until ctx ends. They then stay, so that their reader outlasts a restart.
func (f *File) Run(ctx context.Context) {
	warning := rounds.Warning{Log: f.warning.Log, Message: "the kubeconfig cannot be written; trying again"}
	for {
		pause := time.Second
		// Access itself logs why Omni gives no token.
		if kubeconfig, err := f.current(ctx); err == nil {
			pause = min(f.renewAfter/2, longestFileCheck)
			warning.Report(ctx, f.write(kubeconfig))
		}
		if !sleep.For(ctx, pause) {
			return
		}
	}
}

func (f *File) write(kubeconfig omniconn.Kubeconfig) error {
	if err := CheckFile(f.path); err != nil {
		return err
	}
	cluster := &clientcmdapi.Cluster{Server: kubeconfig.Server, InsecureSkipTLSVerify: kubeconfig.InsecureSkipVerify}
	if !kubeconfig.InsecureSkipVerify {
		cluster.CertificateAuthorityData = privateAuthorities()
	}
	name := f.request.Cluster
	text, err := clientcmd.Write(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: f.request.User}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: cluster},
		// The path is relative, since the reader may have the directory mounted elsewhere.
		AuthInfos: map[string]*clientcmdapi.AuthInfo{f.request.User: {TokenFile: filepath.Base(f.path) + tokenSuffix}},
	})
	if err != nil {
		return err
	}
	// The token goes first, so that whoever finds the kubeconfig can use it.
	if err = replaceFile(f.path+tokenSuffix, []byte(kubeconfig.Token)); err == nil {
		err = replaceFile(f.path, append([]byte(fileHeader), text...))
	}
	if err != nil {
		return fmt.Errorf("%w: the directory of %s must exist, and be writable for user %d", err, f.path, os.Getuid())
	}
	return nil
}

// privateAuthorities returns the certificates in SSL_CERT_FILE, which the reader may lack, and no key that is among them.
func privateAuthorities() (certificates []byte) {
	// Go too ignores a file that it cannot read.
	text, _ := os.ReadFile(os.Getenv("SSL_CERT_FILE"))
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, pem.EncodeToMemory(block)...)
		}
	}
	return certificates
}

// replaceFile never lets a reader see half a file. Only the owner may read it.
func replaceFile(path string, content []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, content) {
		return nil
	}
	draft := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".new")
	if err := os.WriteFile(draft, content, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
