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
	if strings.Contains(key, "\u00a0") {
		return fmt.Errorf("the key %q has a no-break space: YAML needs plain spaces", printable(strings.TrimSpace(key)))
	}
	var known []string
	for _, field := range keyedFields(parent) {
		known = append(known, keyOf(field))
		inner := field.Type
		for inner.Kind() == reflect.Pointer || inner.Kind() == reflect.Slice {
			inner = inner.Elem()
		}
		if _, ok := fieldFor(inner, key); ok {
			return fmt.Errorf("unknown key %q: indent it under %q", printable(key), keyOf(field))
		}
	}
	return fmt.Errorf("unknown key %q: the nearest known key is %q (known here: %s)", printable(key), Nearest(key, known), strings.Join(known, ", "))
}

func fieldFor(parent reflect.Type, key string) (reflect.StructField, bool) {
	for _, field := range keyedFields(parent) {
		if strings.EqualFold(keyOf(field), key) {
			return field, true
		}
	}
	return reflect.StructField{}, false
}

func keyedFields(parent reflect.Type) []reflect.StructField {
	if parent.Kind() != reflect.Struct {
		return nil
	}
	return slices.DeleteFunc(reflect.VisibleFields(parent), func(field reflect.StructField) bool {
		return !field.IsExported() || keyOf(field) == "" || keyOf(field) == "-"
	})
}

func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
	return key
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
