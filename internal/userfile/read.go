// Package userfile reads files that people write: text in whatever form an
// editor saved it, secrets, and YAML that is checked against a struct.
package userfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	utf "golang.org/x/text/encoding/unicode"
)

const maxFileSize = 2 << 20

// Read returns a text file of up to 2 MiB as UTF-8, with LF line ends and no
// byte order mark.
func Read(path string) (string, error) { return ReadUpTo(path, maxFileSize) }

// ReadUpTo is Read with another limit, in whole MiB.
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

func decodeText(raw []byte) (string, error) {
	if order, ok := utf16Order(raw); ok {
		decoded, err := utf.UTF16(order, utf.UseBOM).NewDecoder().Bytes(raw)
		if err != nil || len(raw)%2 != 0 {
			return "", errors.New("is damaged UTF-16: save it as UTF-8")
		}
		raw = decoded
	}
	// Joining files with cat leaves byte order marks in the middle.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "").Replace(string(raw))
	number := 0
	for line := range strings.Lines(text) {
		number++
		if strings.ContainsFunc(line, func(r rune) bool { return r < ' ' && !unicode.IsSpace(r) }) {
			return "", fmt.Errorf("is not plain text: line %d has a control character; remove it, or check that this is the right file", number)
		}
		if !utf8.ValidString(line) {
			return "", fmt.Errorf("is not UTF-8 in line %d: save it as UTF-8", number)
		}
	}
	return text, nil
}

// utf16Order knows UTF-16 by its byte order mark or by an ASCII first character.
func utf16Order(raw []byte) (order utf.Endianness, ok bool) {
	switch {
	case len(raw) < 2:
		return order, false
	case bytes.HasPrefix(raw, []byte{0xff, 0xfe}), raw[0] != 0 && raw[1] == 0:
		return utf.LittleEndian, true
	case bytes.HasPrefix(raw, []byte{0xfe, 0xff}), raw[0] == 0 && raw[1] != 0:
		return utf.BigEndian, true
	}
	return order, false
}
