package userfile

import (
	"reflect"

	"go.yaml.in/yaml/v3"
)

func followAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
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

func scalarNode(tag, text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Value: text}
}

// emptyNode sets nothing. A string gets "", because the library drops a null from a list.
func emptyNode(want reflect.Type) *yaml.Node {
	if want == reflect.TypeFor[string]() {
		return scalarNode("!!str", "")
	}
	return scalarNode("!!null", "")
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
