// Package userfile reads files that people write: text in whatever form an
// editor saved it, secrets, and YAML that is checked against a struct.
package userfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 2 << 20

// Read returns a text file of up to 2 MiB as UTF-8, with LF line ends and no
// byte order mark.
func Read(path string) (string, error) { return ReadUpTo(path, maxFileSize) }

// ReadUpTo is Read with another limit. The limit is in bytes, and a multiple of 1 MiB.
func ReadUpTo(path string, limit int) (string, error) {
	text, err := readText(path, limit)
	if err != nil {
		return "", fmt.Errorf("%s %w", path, err)
	}
	return text, nil
}

// readText's errors continue a sentence that starts with the path.
func readText(path string, limit int) (string, error) {
	raw, err := readAtMost(path, int64(limit)+1)
	if err != nil {
		return "", explainFailure(path, err)
	}
	if len(raw) > limit {
		return "", fmt.Errorf("is larger than %d MiB: check that it is the right file", limit>>20)
	}
	return decodeText(raw)
}

// explainFailure words the system's error for a file, and leaves the path out.
func explainFailure(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("does not exist: check the path")
	}
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("may not be read by user %d: change its owner or mode", os.Getuid())
	}
	if info, statErr := os.Stat(path); statErr == nil && info.IsDir() {
		return errors.New("is a directory: give a file (Docker makes a directory when the file to mount is missing)")
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot be read: %w", err)
}

func readAtMost(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// decodeText reads UTF-8, or UTF-16 with a byte order mark.
func decodeText(raw []byte) (string, error) {
	text, _, err := transform.String(utf.BOMOverride(transform.Nop), string(raw))
	// The library turns an odd byte at the end of UTF-16 into U+FFFD, which would end up in a secret.
	endsInHalf := strings.HasSuffix(text, "\ufffd") && len(raw)%2 != 0 && !utf8.Valid(raw)
	if err != nil || endsInHalf {
		return "", errors.New("is damaged UTF-16: save it as UTF-8")
	}
	// Joining files with cat leaves byte order marks in the middle.
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "").Replace(text)
	for i, line := range strings.Split(text, "\n") {
		if strings.ContainsFunc(line, isControl) {
			return "", fmt.Errorf("is not plain text, or is UTF-16 without a byte order mark: "+
				"line %d has a control character; remove it, or save the file as UTF-8", i+1)
		}
		if !utf8.ValidString(line) {
			return "", fmt.Errorf("is not UTF-8 in line %d: save it as UTF-8", i+1)
		}
	}
	return text, nil
}

func isControl(r rune) bool { return r < ' ' && !unicode.IsSpace(r) }
