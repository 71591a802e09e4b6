package userfile

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// normalizer copies a document into the one spelling that the YAML library
// reads as we mean it: `TAGS: no` becomes `tags: ["no"]`. On the way it notes
// each setting's line. It reports each mistake and leaves it out of the copy.
type normalizer struct {
	doc               *Document
	unknown, mistakes []error
}

func (n *normalizer) fail(node *yaml.Node, setting string, err error) {
	n.mistakes = append(n.mistakes, n.doc.errorIn(node, setting, err))
}

// value returns the copy of node for a field of type want.
func (n *normalizer) value(node *yaml.Node, want reflect.Type, setting string) *yaml.Node {
	readsText := reflect.PointerTo(want).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
	switch kind := want.Kind(); {
	case isNull(node):
		return emptyNode(want)
	case want == reflect.TypeFor[Ignored]():
		return node
	case kind == reflect.Pointer:
		return n.value(node, want.Elem(), setting)
	case kind == reflect.Slice && !readsText:
		return n.list(node, want.Elem(), setting)
	case kind == reflect.Map && !readsText, kind == reflect.Struct && !readsText:
		return n.block(node, want, setting)
	}
	normal, err := normalScalar(node, want)
	if err != nil {
		n.fail(node, setting, err)
		return emptyNode(want)
	}
	return normal
}

func (n *normalizer) list(node *yaml.Node, want reflect.Type, setting string) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for i, item := range asList(node) {
		name := fmt.Sprintf("%s[%d]", setting, i)
		n.doc.lines[name] = item.Line
		if isNull(item) {
			n.fail(item, name, errors.New("the entry is empty: fill it in, or remove its dash"))
		}
		list.Content = append(list.Content, n.value(item, want, name))
	}
	return list
}

// block copies the keys of a struct or a map.
func (n *normalizer) block(node *yaml.Node, want reflect.Type, setting string) *yaml.Node {
	block := &yaml.Node{Kind: yaml.MappingNode}
	copied := map[string]bool{}
	for _, e := range n.entries(node, want, setting) {
		key, valueType := lookUp(want, e.key.Value)
		switch {
		case copied[key]: // It overrides this entry, which "<<" brought in.
		case valueType == nil:
			n.unknown = append(n.unknown, n.doc.errorIn(e.key, setting, unknownKey(want, e.key.Value)))
		default:
			name := strings.TrimPrefix(setting+"."+printable(key), ".")
			n.doc.lines[name] = e.key.Line
			block.Content = append(block.Content, scalarNode("!!str", key), n.value(e.value, valueType, name))
		}
		copied[key] = true
	}
	return block
}

type entry struct{ key, value *yaml.Node }

// entries returns a block's own entries, and then those that "<<" brings in.
// The library's merge would take only one "<<", and only keys in one letter case.
func (n *normalizer) entries(node *yaml.Node, want reflect.Type, setting string) []entry {
	if node.Kind != yaml.MappingNode {
		n.fail(node, setting, errors.New(`needs lines of the form "key: value", not a list or a single value`))
		return nil
	}
	var own, merged []entry
	firstLines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		e := entry{key: pair[0], value: pair[1]}
		key, _ := lookUp(want, e.key.Value)
		switch firstLine, repeated := firstLines[key]; {
		case e.key.Kind != yaml.ScalarNode:
			n.fail(e.key, setting, errors.New("a key must be a name: is a {{ template }} left unfilled?"))
		case e.key.ShortTag() == "!!merge":
			for _, base := range asList(e.value) {
				merged = append(merged, n.entries(base, want, setting)...)
			}
		case repeated:
			n.fail(e.key, setting, fmt.Errorf("%w, first in line %d: keep one, or add the dash or --- that should part them",
				RepeatedKeyError{Key: e.key.Value}, firstLine))
		default:
			firstLines[key] = e.key.Line
			own = append(own, e)
		}
	}
	return append(own, merged...)
}

// normalScalar goes by the field's type and not by YAML's, so that a quoted number
// is a number, 010 is ten, and a name such as "no" or "1e3" stays as written.
func normalScalar(node *yaml.Node, want reflect.Type) (*yaml.Node, error) {
	if node.Kind != yaml.ScalarNode {
		return nil, errors.New("needs a single value, not a list or a block of keys: " +
			"quote text that has brackets, and put | before a block of text")
	}
	sample, text := reflect.New(want), strings.TrimSpace(node.Value)
	if field, ok := reflect.TypeAssert[encoding.TextUnmarshaler](sample); ok {
		// The library would stop at the first such error, and give no line.
		return scalarNode("!!str", node.Value), field.UnmarshalText([]byte(node.Value))
	}
	switch {
	case want.Kind() == reflect.Bool:
		value, err := ParseBool(text)
		return scalarNode("!!bool", strconv.FormatBool(value)), err
	case sample.Elem().CanInt():
		value, err := strconv.ParseInt(text, 10, want.Bits())
		if err != nil {
			return nil, fmt.Errorf("needs a whole number, such as 4 (%w)", errors.Unwrap(err))
		}
		return scalarNode("!!int", strconv.FormatInt(value, 10)), nil
	case sample.Elem().CanFloat():
		value, err := strconv.ParseFloat(text, want.Bits())
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, errors.New("needs a number, such as 4 or 1.5")
		}
		return scalarNode("!!float", strconv.FormatFloat(value, 'e', -1, 64)), nil
	case strings.Contains(text, "\n"): // A block of text keeps its indentation.
		return scalarNode("!!str", node.Value), nil
	}
	return scalarNode("!!str", text), nil
}

// emptyNode sets nothing. A string gets "", because the library drops a null from a list.
func emptyNode(want reflect.Type) *yaml.Node {
	if want == reflect.TypeFor[string]() {
		return scalarNode("!!str", "")
	}
	return scalarNode("!!null", "")
}

func scalarNode(tag, text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Value: text}
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

// asList takes a single value for a list of one.
func asList(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return node.Content
	}
	return []*yaml.Node{node}
}
