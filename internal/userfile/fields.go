package userfile

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/headroom-oracle/headroom/internal/quantity"
)

// Ignored is a field that takes any value and keeps none.
type Ignored struct{}

// UnmarshalYAML implements yaml.Unmarshaler.
func (*Ignored) UnmarshalYAML(*yaml.Node) error { return nil }

// Size is a field for a number of bytes, written like "4Gi".
type Size int64

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	bytes, err := quantity.ParseSize(string(text))
	*s = Size(bytes)
	return err
}

// Duration is a field for a length of time that is not negative, written like "1m30s".
type Duration time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	value, err := time.ParseDuration(strings.ToLower(strings.TrimSpace(string(text))))
	if err != nil || value < 0 {
		return fmt.Errorf("%q is not a length of time: write a number and a unit (ms, s, m or h), such as 30s or 1m30s",
			printable(string(text)))
	}
	*d = Duration(value)
	return nil
}

// ParseBool reads true or false in the ways that files and variables spell them.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, errors.New("needs true or false")
}
