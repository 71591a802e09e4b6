package userfile

import (
	"crypto/sha256"
	"fmt"
	"os"
)

// State returns a text that changes whenever reading the file would give
// another result: when its content changes, or it comes, goes or becomes
// readable. It follows links, and ignores the file's times.
func State(path string) string {
	// A pipe can be read only once, and opening one may block.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "not a regular file"
	}
	content, err := readAtMost(path, maxFileSize+1)
	if err != nil {
		return explainFailure(path, err).Error()
	}
	return fmt.Sprintf("%x", sha256.Sum256(content))
}
