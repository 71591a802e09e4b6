package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

const (
	privateFile fs.FileMode = 0o600
	privateDir              = 0o700 | fs.ModeDir
	publicFile  fs.FileMode = 0o644
	publicDir               = 0o755 | fs.ModeDir
	program     fs.FileMode = 0o755
)

// folder is a plan of files and directories. A directory comes before its files.
type folder []entry

type entry struct {
	name    string
	mode    fs.FileMode
	content []byte
}

func (e entry) isPrivate() bool { return e.mode&0o077 == 0 }

// owner is a user and a group.
type owner struct{ uid, gid int }

func (f *folder) add(name string, mode fs.FileMode, content []byte) {
	*f = append(*f, entry{name, mode, content})
}

func (f *folder) addPrivate(name, content string) { f.add(name, privateFile, []byte(content)) }

func (f *folder) addSecret(name, secret string) { f.addPrivate(name, secret+"\n") }

// write writes all of the folder or nothing. A file that is there already with the same content counts as written.
// With an owner, the private entries become that user's.
func (f folder) write(dir string, user *owner) error {
	missing, err := f.missing(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, privateDir); err != nil {
		return explainWrite(err)
	}
	for i, e := range missing {
		if err := e.create(dir); err != nil {
			missing[:i].remove(dir)
			return explainWrite(err)
		}
	}
	for _, e := range f {
		if err := e.grant(dir, user); err != nil {
			missing.remove(dir)
			return explainWrite(err)
		}
	}
	return nil
}

// missing returns the entries that are still to be made, or an error if one is in the way.
func (f folder) missing(dir string) (missing folder, err error) {
	for _, e := range f {
		path := filepath.Join(dir, e.name)
		switch _, err := os.Lstat(path); {
		case errors.Is(err, fs.ErrNotExist):
			missing = append(missing, e)
		case errors.Is(err, fs.ErrPermission):
			return nil, explainWrite(err)
		case !e.isAt(path):
			return nil, fmt.Errorf("%s is in the way: name another directory, or move it", path)
		}
	}
	return missing, nil
}

// isAt says that the entry is there already. A private directory must be empty, since a container will see all that it holds.
func (e entry) isAt(path string) bool {
	if e.mode.IsDir() {
		inside, err := os.ReadDir(path)
		return err == nil && (len(inside) == 0 || !e.isPrivate())
	}
	old, err := os.ReadFile(path)
	return err == nil && bytes.Equal(bytes.TrimSpace(old), bytes.TrimSpace(e.content))
}

func (e entry) create(dir string) error {
	path := filepath.Join(dir, e.name)
	if e.mode.IsDir() {
		return os.Mkdir(path, e.mode)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, e.mode)
	if err != nil {
		return err
	}
	_, err = file.Write(e.content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}

// grant gives a private entry to its user, and a public one the rights that a umask took from it.
// It changes no mode that is enough, since a dataset with an ACL may refuse that.
func (e entry) grant(dir string, user *owner) error {
	path := filepath.Join(dir, e.name)
	if e.isPrivate() {
		if user == nil {
			return nil
		}
		return os.Chown(path, user.uid, user.gid)
	}
	info, err := os.Stat(path)
	if err != nil || info.Mode()&e.mode == e.mode {
		return err
	}
	return os.Chmod(path, info.Mode()|e.mode)
}

func (f folder) remove(dir string) {
	for _, e := range slices.Backward(f) {
		_ = os.Remove(filepath.Join(dir, e.name))
	}
}

// ownerOf is who must own the files beside this one. It is nil unless this process can see to that.
func ownerOf(info fs.FileInfo) *owner {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 {
		return &owner{int(stat.Uid), int(stat.Gid)}
	}
	return nil
}

func explainWrite(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w: run this with sudo, or name another directory; nothing was written", err)
	}
	return fmt.Errorf("%w: name another directory; nothing was written", err)
}
