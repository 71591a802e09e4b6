package userfile

import (
	"errors"
	"reflect"
)

// maxReported bounds the mistakes listed for one document.
const maxReported = 10

// Decode fills the empty struct that into points to, by its `yaml` tags.
//
// Fields may be strings, booleans, numbers, structs (also ",inline"), slices,
// maps with string keys, pointers, Ignored and encoding.TextUnmarshalers. Keys
// match in any letter case, and a key without a value counts as absent. A single
// value may stand for a list of one. Unknown and repeated keys are errors. Only
// a TextUnmarshaler's errors can quote a value.
func (d *Document) Decode(into any) error {
	unknown, mistakes := d.decode(into)
	return errors.Join(firstFew(append(unknown, mistakes...))...)
}

// DecodeKnown is Decode for a format that others define: unknown keys are
// returned as warnings. On an error, into still has all that could be read.
func (d *Document) DecodeKnown(into any) (warnings []string, err error) {
	unknown, mistakes := d.decode(into)
	for _, err := range firstFew(unknown) {
		warnings = append(warnings, err.Error())
	}
	return warnings, errors.Join(firstFew(mistakes)...)
}

func (d *Document) decode(into any) (unknown, mistakes []error) {
	n := normalizer{doc: d}
	normal := n.value(d.root, reflect.TypeOf(into), "")
	if normal.Decode(into) != nil {
		// The library's own error may quote a value, which may be a secret.
		n.fail(d.root, "", errors.New("a value here does not fit its key: compare the file with the manual"))
	}
	return n.unknown, n.mistakes
}

func firstFew(errs []error) []error {
	return errs[:min(len(errs), maxReported)]
}
