package talosnode

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// tree is a YAML value that remembers which patch it came from. A nil tree is null or absent, and can be read like any other.
type tree struct {
	origin string
	// Exactly one of these is not nil.
	scalar *yaml.Node
	items  []*tree
	fields map[string]*tree
}

func (t *tree) UnmarshalYAML(node *yaml.Node) error {
	switch node.Kind {
	case yaml.MappingNode:
		t.fields = map[string]*tree{}
		return node.Decode(&t.fields)
	case yaml.SequenceNode:
		t.items = []*tree{}
		return node.Decode(&t.items)
	}
	t.scalar = &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value}
	return nil
}

func (t *tree) MarshalYAML() (any, error) {
	switch {
	case t.fields != nil:
		return t.fields, nil
	case t.items != nil:
		return t.items, nil
	}
	return t.scalar, nil
}

func (t *tree) setOrigin(patchID string) {
	if t == nil {
		return
	}
	t.origin = patchID
	for _, child := range slices.AppendSeq(slices.Clone(t.items), maps.Values(t.fields)) {
		child.setOrigin(patchID)
	}
}

// field returns the value of one key.
func (t *tree) field(key string) *tree {
	if t == nil {
		return nil
	}
	return t.fields[key]
}

// has is also true for a key whose value is null.
func (t *tree) has(key string) bool { return slices.Contains(t.keys(), key) }

// keys are sorted.
func (t *tree) keys() []string {
	if t == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(t.fields))
}

// at follows keys that are joined by dots.
func (t *tree) at(path string) *tree {
	for key := range strings.SplitSeq(path, ".") {
		t = t.field(key)
	}
	return t
}

// each returns the items of a list, and any other value by itself.
func (t *tree) each() []*tree {
	switch {
	case t == nil:
		return nil
	case t.items != nil:
		return t.items
	}
	return []*tree{t}
}

// all is like at, but goes into every item of the lists that it meets.
func (t *tree) all(path string) []*tree {
	found := t.each()
	for key := range strings.SplitSeq(path, ".") {
		var children []*tree
		for _, parent := range found {
			children = append(children, parent.field(key).each()...)
		}
		found = children
	}
	return found
}

// text is empty for anything but a scalar.
func (t *tree) text() string {
	if t == nil || t.scalar == nil {
		return ""
	}
	return t.scalar.Value
}

// is says whether the value is the given boolean, in any of YAML's spellings.
func (t *tree) is(want bool) bool {
	var value bool
	return t.text() != "" && yaml.Unmarshal([]byte(t.text()), &value) == nil && value == want
}

// texts returns a mapping of scalars.
func (t *tree) texts() map[string]string {
	texts := map[string]string{}
	for _, key := range t.keys() {
		texts[key] = t.field(key).text()
	}
	return texts
}

// originOf names the patch that set a key of the mapping.
func (t *tree) originOf(key string) string {
	if value := t.field(key); value != nil {
		return value.origin
	}
	return t.origin
}

// replaced returns a copy that has value at the path.
func (t *tree) replaced(path string, value *tree) *tree {
	key, rest, isNested := strings.Cut(path, ".")
	if isNested {
		value = t.field(key).replaced(rest, value)
	}
	result := &tree{fields: map[string]*tree{}}
	if t != nil {
		result.origin = t.origin
		maps.Copy(result.fields, t.fields)
	}
	result.fields[key] = value
	return result
}

func (t *tree) isDelete() bool { return t.field("$patch").text() == "delete" }

// merged lays a patch over a mapping as Talos does, and changes neither. name is the mapping's own key.
func merged(base, patch *tree, name string) *tree {
	result := &tree{origin: patch.origin, fields: map[string]*tree{}}
	if base != nil {
		maps.Copy(result.fields, base.fields)
	}
	for key, value := range patch.fields {
		old := result.fields[key]
		switch {
		case value.isDelete():
			delete(result.fields, key)
		case name == "extraArgs":
			// An argument is replaced whole, even by a list or by nothing.
			result.fields[key] = value
		case value != nil && value.fields != nil:
			result.fields[key] = merged(old, value, key)
		case value != nil && value.items != nil:
			result.fields[key] = appended(old, value)
		case old == nil || replaces(key, old.text(), value.text()):
			result.fields[key] = value
		}
	}
	return result
}

// replaces says whether a later scalar takes the place of an earlier one.
func replaces(key, earlier, later string) bool {
	// Talos keeps a volume's size in bytes beside a later percentage, and then uses the bytes.
	losesToBytes := key == "maxSize" && strings.HasSuffix(later, "%") && !strings.HasSuffix(earlier, "%")
	return later != "" && !losesToBytes
}

// appended grows a list. An item with `$patch: delete` removes those that have the same value under its other key.
func appended(base, patch *tree) *tree {
	items := append([]*tree{}, base.each()...)
	for _, item := range patch.items {
		if !item.isDelete() {
			items = append(items, item)
			continue
		}
		items = slices.DeleteFunc(items, func(old *tree) bool {
			return slices.ContainsFunc(item.keys(), func(key string) bool {
				return old.has(key) && old.field(key).text() == item.field(key).text()
			})
		})
	}
	return &tree{origin: patch.origin, items: items}
}
