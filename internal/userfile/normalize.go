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

// normalizer copies a document into the one spelling that the YAML library
// reads as we mean it: `TAGS: no` becomes `tags: ["no"]`. On the way it notes
// each setting's line. It reports each mistake and leaves it out of the copy.
type normalizer struct {
	doc               *Document
	unknown, mistakes []error
}

func (n *normalizer) fail(node *yaml.Node, setting string, err error) {
	if len(n.mistakes) < maxReported {
		n.mistakes = append(n.mistakes, n.doc.errorAt(node.Line, setting, err))
	}
}

// value returns the copy of node for a field of type want.
func (n *normalizer) value(node *yaml.Node, want reflect.Type, setting string) *yaml.Node {
	node = followAlias(node)
	switch kind := want.Kind(); {
	case isNull(node):
		return emptyNode(want)
	case want == reflect.TypeFor[Ignored]():
		return node
	case kind == reflect.Pointer:
		return n.value(node, want.Elem(), setting)
	case readsText(want):
		return n.scalar(node, want, setting)
	case kind == reflect.Struct, kind == reflect.Map:
		return n.block(node, want, setting, map[string]bool{})
	case kind == reflect.Slice:
		return n.list(node, want.Elem(), setting)
	}
	return n.scalar(node, want, setting)
}

func (n *normalizer) list(node *yaml.Node, want reflect.Type, setting string) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for i, item := range asList(node) {
		name := fmt.Sprintf("%s[%d]", setting, i)
		n.doc.lines[name] = item.Line
		if isNull(followAlias(item)) {
			n.fail(item, name, errors.New("the entry is empty: fill it in, or remove its dash"))
		}
		list.Content = append(list.Content, n.value(item, want, name))
	}
	return list
}

// block copies the keys of a struct or a map, and the blocks that it merges in
// with "<<". The library does the merging. Keys in overridden are not checked,
// because it will not read their values.
func (n *normalizer) block(node *yaml.Node, want reflect.Type, setting string, overridden map[string]bool) *yaml.Node {
	block := &yaml.Node{Kind: yaml.MappingNode}
	entries, bases := n.entries(node, want, setting)
	for _, e := range entries {
		key, valueType, known := lookUp(want, e.key.Value)
		switch {
		case overridden[e.identity]:
		case known:
			name := childSetting(setting, printable(key))
			n.doc.lines[name] = e.key.Line
			block.Content = append(block.Content, scalarNode("!!str", key), n.value(e.value, valueType, name))
		case len(n.unknown) < maxReported:
			n.unknown = append(n.unknown, n.doc.errorAt(e.key.Line, setting, unknownKey(want, e.key.Value)))
		}
		overridden[e.identity] = true
	}
	if len(bases) == 0 {
		return block
	}
	// A file may repeat "<<", but the library takes only one, with a list.
	merged := &yaml.Node{Kind: yaml.SequenceNode}
	for _, base := range bases {
		merged.Content = append(merged.Content, n.block(followAlias(base), want, setting, overridden))
	}
	block.Content = append(block.Content, scalarNode("!!merge", "<<"), merged)
	return block
}

// entry is a key and its value. Two keys are the same if their identities are.
type entry struct {
	key, value *yaml.Node
	identity   string
}

// entries returns a block's own entries, and the blocks that its "<<" keys name.
func (n *normalizer) entries(node *yaml.Node, want reflect.Type, setting string) (own []entry, bases []*yaml.Node) {
	if node.Kind != yaml.MappingNode {
		err := fmt.Errorf(`needs lines of the form "key: value", not %s`, describe(node))
		if strings.Contains(node.Value, "\u00a0") {
			err = fmt.Errorf("%w: it has a no-break space, and YAML needs plain spaces", err)
		}
		n.fail(node, setting, err)
		return nil, nil
	}
	firstLines := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		key, value := followAlias(node.Content[i]), followAlias(node.Content[i+1])
		identity := key.Value
		if want.Kind() == reflect.Struct {
			identity = strings.ToLower(identity)
		}
		switch firstLine, repeated := firstLines[identity]; {
		case key.Kind != yaml.ScalarNode:
			n.fail(key, setting, fmt.Errorf("a key must be a name, not %s: is a {{ template }} left unfilled?", describe(key)))
		case key.ShortTag() == "!!merge":
			bases = append(bases, asList(value)...)
		case repeated:
			n.fail(key, setting, fmt.Errorf("%w, first in line %d: keep one, or add the dash or --- that should part them",
				RepeatedKeyError{Key: key.Value}, firstLine))
		default:
			firstLines[identity] = key.Line
			own = append(own, entry{key, value, identity})
		}
	}
	return own, bases
}

func (n *normalizer) scalar(node *yaml.Node, want reflect.Type, setting string) *yaml.Node {
	if node.Kind != yaml.ScalarNode {
		const advice = "quote text that has brackets, and put | before a block of text"
		n.fail(node, setting, fmt.Errorf("needs a single value, not %s: %s", describe(node), advice))
		return emptyNode(want)
	}
	normal, err := normalScalar(node.Value, want)
	if err != nil {
		n.fail(node, setting, err)
		return emptyNode(want)
	}
	return normal
}

// normalScalar goes by the field's type and not by YAML's, so that a quoted number
// is a number, 010 is ten, and a name such as "no" or "1e3" stays as written.
func normalScalar(text string, want reflect.Type) (*yaml.Node, error) {
	sample, trimmed := reflect.New(want), strings.TrimSpace(text)
	if field, ok := reflect.TypeAssert[encoding.TextUnmarshaler](sample); ok {
		// The library would stop at the first such error, and give no line.
		return scalarNode("!!str", text), field.UnmarshalText([]byte(text))
	}
	switch {
	case want.Kind() == reflect.Bool:
		value, err := ParseBool(trimmed)
		return scalarNode("!!bool", strconv.FormatBool(value)), err
	case sample.Elem().CanInt():
		value, err := parseInt(trimmed, want.Bits())
		return scalarNode("!!int", strconv.FormatInt(value, 10)), err
	case sample.Elem().CanFloat():
		value, err := parseFloat(trimmed, want.Bits())
		return scalarNode("!!float", strconv.FormatFloat(value, 'e', -1, 64)), err
	case strings.Contains(trimmed, "\n"): // A block of text keeps its indentation.
		return scalarNode("!!str", text), nil
	}
	return scalarNode("!!str", trimmed), nil
}

func readsText(field reflect.Type) bool {
	return reflect.PointerTo(field).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}
