package credential

import (
	"slices"

	"github.com/headroom-oracle/headroom/internal/userfile"
)

// FromFiles holds what read returns, and calls read again whenever one of the files has changed.
// The errors of read must not quote a secret.
func FromFiles[T any](kind Kind[T], read func() (T, error), paths ...string) (*Holder[T], error) {
	f := &files[T]{paths: paths, read: read}
	// The states are taken first, so that a change during the read is not missed.
	f.atRead = f.states()
	f.atLook = f.atRead
	first, err := read()
	if err != nil {
		return nil, err
	}
	h := Hold(kind, first)
	h.files = f
	return h, nil
}

// files are those from which one credential is read.
type files[T any] struct {
	paths []string
	read  func() (T, error)
	// atRead and atLook are their states at the last read and at the last look.
	atRead, atLook []string
}

func (f *files[T]) states() (states []string) {
	for _, path := range f.paths {
		states = append(states, userfile.State(path))
	}
	return states
}

// haveChanged tells of each change once. A change must stand for two looks, since a file that is half written can be valid.
func (f *files[T]) haveChanged() bool {
	before := f.atLook
	f.atLook = f.states()
	if !slices.Equal(f.atLook, before) || slices.Equal(f.atLook, f.atRead) {
		return false
	}
	f.atRead = f.atLook
	return true
}
