package userfile

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

const maxKeyShown = 64

// RepeatedKeyError says that a block has a key twice. Compare it with errors.Is.
type RepeatedKeyError struct{ Key string }

func (e RepeatedKeyError) Error() string { return fmt.Sprintf("%q is given twice", printable(e.Key)) }

// Nearest returns the known name that is most like name, ignoring letter case,
// or "" if none is known.
func Nearest(name string, known []string) string {
	if len(known) == 0 {
		return ""
	}
	name = strings.ToLower(name[:min(len(name), maxKeyShown)])
	distance := func(candidate string) int {
		candidate = strings.ToLower(candidate)
		edits := levenshtein.ComputeDistance(name, candidate)
		if len(name) >= 3 && strings.Contains(candidate, name) {
			return min(edits, 2) // "token" is nearer to "tokenFile" than to "role".
		}
		return edits
	}
	return slices.MinFunc(known, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
}

func unknownKey(parent reflect.Type, key string) error {
	// What follows may be a secret, so it is not shown.
	if end := strings.IndexAny(key, ":="); end >= 0 {
		return fmt.Errorf("%q needs a colon and a space before its value", printable(key[:end]))
	}
	var known []string
	for _, field := range fieldsOf(parent) {
		known = append(known, field.key)
		inner := elementOf(field.value)
		if _, value := lookUp(inner, key); value != nil && inner.Kind() == reflect.Struct {
			return fmt.Errorf("unknown key %q: indent it under %q", printable(key), field.key)
		}
	}
	return fmt.Errorf("unknown key %q: the nearest known key is %q (known here: %s)",
		printable(key), Nearest(key, known), strings.Join(known, ", "))
}

// lookUp returns the one spelling of a key, and the type of its value, which is
// nil for an unknown key. A map takes any key as it is written.
func lookUp(parent reflect.Type, written string) (key string, value reflect.Type) {
	if parent.Kind() == reflect.Map {
		return written, parent.Elem()
	}
	for _, field := range fieldsOf(parent) {
		if strings.EqualFold(field.key, written) {
			return field.key, field.value
		}
	}
	return strings.ToLower(written), nil
}

// field is a key of a struct, and the type of its value.
type field struct {
	key   string
	value reflect.Type
}

// fieldsOf lists the keys of a struct, with those of the structs that it has inline.
func fieldsOf(parent reflect.Type) (fields []field) {
	if parent.Kind() != reflect.Struct {
		return nil
	}
	for f := range parent.Fields() {
		key, option, _ := strings.Cut(f.Tag.Get("yaml"), ",")
		switch {
		case option == "inline":
			fields = append(fields, fieldsOf(elementOf(f.Type))...)
		case f.IsExported() && key != "" && key != "-":
			fields = append(fields, field{key, f.Type})
		}
	}
	return fields
}

// elementOf looks through pointers and slices.
func elementOf(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return t
}

// printable shortens a key and replaces what a terminal would act on.
func printable(key string) string {
	if len(key) > maxKeyShown {
		key = key[:maxKeyShown] + "..."
	}
	return strings.Map(func(r rune) rune {
		if strconv.IsPrint(r) {
			return r
		}
		return '?'
	}, key)
}
