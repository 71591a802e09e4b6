// Package sourcetest stands in for the configuration file in the tests of a source.
package sourcetest

import (
	"fmt"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/source"
)

// File implements source.File.
type File struct {
	// Content has the other files by their paths.
	Content map[string]string
	// Mistakes has each as "key: message".
	Mistakes  []string
	Addresses []string
}

// Entry is that of a host with a provider ID, and a maxAge of one minute.
func (f *File) Entry() source.Entry {
	return source.Entry{File: f, NamesProvider: true, MaxAge: time.Minute}
}

// Fail implements source.File.
func (f *File) Fail(key, format string, args ...any) {
	f.Mistakes = append(f.Mistakes, key+": "+fmt.Errorf(format, args...).Error())
}

// Secret implements source.File.
func (f *File) Secret(key, path, _ string) (string, bool) {
	content, exists := f.Content[path]
	if !exists {
		f.Fail(key, "is missing")
	}
	return content, exists
}

// PEM implements source.File.
func (f *File) PEM(key, path string) []byte {
	if content, exists := f.Secret(key, path, ""); exists {
		return []byte(content)
	}
	return nil
}

// ClaimAddress implements source.File.
func (f *File) ClaimAddress(_, hostAndPort string) { f.Addresses = append(f.Addresses, hostAndPort) }
