package userfile

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxReported bounds the mistakes listed for one document.
const maxReported = 10

// Decode fills the struct that into points to, by its `yaml` tags, which match
// in any letter case. Fields may be strings, booleans, numbers, structs, slices,
// maps with string keys, pointers, Ignored and encoding.TextUnmarshalers. A key
// that is absent or null leaves its field alone. A single value may stand for a
// list of one. Unknown and repeated keys are errors. Only a TextUnmarshaler's
// errors can quote a value.
func (d *Document) Decode(into any) error {
	unknown, mistakes := d.decode(into)
	return joinFirst(append(unknown, mistakes...))
}

// DecodeKnown is Decode for a format that others define: unknown keys are
// returned as warnings. On an error, into still has all that could be read.
func (d *Document) DecodeKnown(into any) (warnings []string, err error) {
	unknown, mistakes := d.decode(into)
	for _, err := range unknown {
		warnings = append(warnings, err.Error())
	}
	return warnings, joinFirst(mistakes)
}

func (d *Document) decode(into any) (unknown, mistakes []error) {
	dec := decoder{doc: d}
	dec.value(d.root, reflect.ValueOf(into).Elem(), "")
	return dec.unknown, dec.mistakes
}

func joinFirst(errs []error) error {
	return errors.Join(errs[:min(len(errs), maxReported)]...)
}

type decoder struct {
	doc               *Document
	unknown, mistakes []error
}

func (d *decoder) fail(node *yaml.Node, setting, format string, args ...any) {
	if len(d.mistakes) < maxReported {
		d.mistakes = append(d.mistakes, d.doc.errorAt(node.Line, setting, fmt.Errorf(format, args...)))
	}
}

func (d *decoder) value(node *yaml.Node, out reflect.Value, setting string) {
	node = target(node)
	_, isText := reflect.TypeAssert[encoding.TextUnmarshaler](out.Addr())
	switch {
	case isNull(node), out.Type() == reflect.TypeFor[Ignored]():
	case out.Kind() == reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		d.value(node, out.Elem(), setting)
	case isText:
		d.scalar(node, out, setting)
	case out.Kind() == reflect.Struct:
		d.structure(node, out, setting)
	case out.Kind() == reflect.Map:
		d.dictionary(node, out, setting)
	case out.Kind() == reflect.Slice:
		d.list(node, out, setting)
	default:
		d.scalar(node, out, setting)
	}
}

func (d *decoder) scalar(node *yaml.Node, out reflect.Value, setting string) {
	if node.Kind != yaml.ScalarNode {
		d.fail(node, setting, "needs a single value, not %s: quote text that has brackets, and put | before a block of text", describe(node))
		return
	}
	if err := setScalar(node.Value, out); err != nil {
		d.fail(node, setting, "%w", err)
	}
}

// setScalar goes by the field's type and not by YAML's, so that a quoted number
// is a number, 010 is ten, and a name such as "no" or "1e3" stays as written.
func setScalar(text string, out reflect.Value) error {
	if field, ok := reflect.TypeAssert[encoding.TextUnmarshaler](out.Addr()); ok {
		return field.UnmarshalText([]byte(text))
	}
	trimmed := strings.TrimSpace(text)
	switch {
	case out.Kind() == reflect.String && strings.Contains(trimmed, "\n"):
		out.SetString(text)
	case out.Kind() == reflect.String:
		out.SetString(trimmed)
	case out.Kind() == reflect.Bool:
		value, err := ParseBool(trimmed)
		out.SetBool(value)
		return err
	case out.CanInt():
		value, err := strconv.ParseInt(trimmed, 10, out.Type().Bits())
		if errors.Is(err, strconv.ErrRange) {
			return errors.New("the number is too large")
		} else if err != nil {
			return errors.New("needs a whole number, such as 4")
		}
		out.SetInt(value)
	case out.CanFloat():
		value, err := strconv.ParseFloat(trimmed, out.Type().Bits())
		if err != nil || strings.ContainsAny(trimmed, "nN") { // NaN and Inf
			return errors.New("needs a number, such as 4 or 1.5")
		}
		out.SetFloat(value)
	default:
		return fmt.Errorf("a field of type %s cannot be read from a file", out.Type())
	}
	return nil
}

func (d *decoder) list(node *yaml.Node, out reflect.Value, setting string) {
	items := node.Content
	if node.Kind != yaml.SequenceNode {
		items = []*yaml.Node{node}
	}
	out.Set(reflect.MakeSlice(out.Type(), len(items), len(items)))
	for i, item := range items {
		name := fmt.Sprintf("%s[%d]", setting, i)
		d.doc.lines[name] = item.Line
		if isNull(target(item)) {
			d.fail(item, name, "the entry is empty: fill it in, or remove its dash")
		}
		d.value(item, out.Index(i), name)
	}
}

func (d *decoder) dictionary(node *yaml.Node, out reflect.Value, setting string) {
	out.Set(reflect.MakeMap(out.Type()))
	for _, e := range d.entries(node, setting, func(key string) string { return key }) {
		name := child(setting, printable(e.key.Value))
		d.doc.lines[name] = e.key.Line
		item := reflect.New(out.Type().Elem()).Elem()
		d.value(e.value, item, name)
		out.SetMapIndex(reflect.ValueOf(e.key.Value).Convert(out.Type().Key()), item)
	}
}

func (d *decoder) structure(node *yaml.Node, out reflect.Value, setting string) {
	for _, e := range d.entries(node, setting, strings.ToLower) {
		field, ok := fieldFor(out.Type(), e.key.Value)
		if !ok {
			if len(d.unknown) < maxReported {
				d.unknown = append(d.unknown, d.doc.errorAt(e.key.Line, setting, unknownKey(out.Type(), e.key.Value)))
			}
			continue
		}
		name := child(setting, keyOf(field))
		d.doc.lines[name] = e.key.Line
		d.value(e.value, out.FieldByIndex(field.Index), name)
	}
}

type entry struct{ key, value *yaml.Node }

// entries returns a mapping's own entries, then those that it merges in with
// "<<". Keys are the same if fold makes them so.
func (d *decoder) entries(node *yaml.Node, setting string, fold func(string) string) []entry {
	if node.Kind != yaml.MappingNode {
		d.fail(node, setting, "needs lines of the form \"key: value\", not %s", describe(node))
		return nil
	}
	var entries []entry
	var merged []*yaml.Node
	seen := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		key, value := target(node.Content[i]), target(node.Content[i+1])
		first, repeated := seen[fold(key.Value)]
		switch {
		case key.Kind != yaml.ScalarNode:
			d.fail(key, setting, "a key must be a name, not %s: is a {{ template }} left unfilled?", describe(key))
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case repeated:
			d.fail(key, setting, "%q is given twice, first in line %d: keep one, or add the dash or --- that should part them", printable(key.Value), first)
		default:
			seen[fold(key.Value)] = key.Line
			entries = append(entries, entry{key, value})
		}
	}
	for _, base := range merged {
		for _, e := range d.entries(target(base), setting, fold) {
			if _, overridden := seen[fold(e.key.Value)]; !overridden {
				seen[fold(e.key.Value)] = e.key.Line
				entries = append(entries, e)
			}
		}
	}
	return entries
}

func child(setting, key string) string {
	if setting == "" {
		return key
	}
	return setting + "." + key
}

func describe(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "a block of keys"
	case yaml.SequenceNode:
		return "a list"
	default:
		return "a single value"
	}
}
