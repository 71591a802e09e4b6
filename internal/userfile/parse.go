package userfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits on a file once its aliases are expanded.
const (
	maxDepth = 32
	maxNodes = 200_000
)

var (
	syntaxError = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?(.*)`)
	oddIndent   = regexp.MustCompile(`(?m)^ *(?:- +)?[\t\x{a0}][\t \x{a0}]*[^\s#]`)
)

// Load decodes a file of one YAML or JSON document into the struct that into
// points to. See Document.Decode.
func Load(path string, into any) (*Document, error) {
	docs, err := LoadAll(path)
	switch {
	case err != nil:
		return nil, err
	case len(docs) == 0:
		return nil, fmt.Errorf("%s is empty: it has no settings, or only comments", path)
	case len(docs) > 1:
		return nil, docs[1].Errorf("", "a second document starts here: remove the --- and keep all settings in one")
	}
	if err := docs[0].Decode(into); err != nil {
		return nil, err
	}
	return docs[0], nil
}

// LoadAll returns the documents of a YAML file, or the values of a JSON file,
// without the empty ones.
func LoadAll(path string) ([]*Document, error) {
	text, err := Read(path)
	if err != nil {
		return nil, err
	}
	var docs []*Document
	budget := maxNodes
	decoder := yaml.NewDecoder(strings.NewReader(separateJSON(text)))
	for {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, explainSyntax(path, text, err)
		}
		if len(node.Content) == 0 || isNull(node.Content[0]) {
			continue
		}
		doc := newDocument(path, node.Content[0])
		if err := doc.checkSize(doc.root, 1, &budget); err != nil {
			return nil, err
		}
		docs = append(docs, doc)
	}
}

// separateJSON turns a run of JSON values into YAML documents. Values that
// start a line stay on it. Any other text is returned as it is.
func separateJSON(text string) string {
	var out strings.Builder
	decoder := json.NewDecoder(strings.NewReader(text))
	for start := 0; ; start = int(decoder.InputOffset()) {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return out.String()
		} else if err != nil {
			return text
		}
		newlines := strings.Count(text[start:int(decoder.InputOffset())-len(value)], "\n")
		if start > 0 {
			newlines = max(newlines, 1)
		}
		out.WriteString(strings.Repeat("\n", newlines) + "--- ")
		out.Write(value)
	}
}

func explainSyntax(path, text string, err error) error {
	if at := oddIndent.FindStringIndex(text); at != nil && !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return fmt.Errorf("%s:%d: this line is indented with a tab or a no-break space: YAML needs plain spaces",
			path, strings.Count(text[:at[0]], "\n")+1)
	}
	parts := syntaxError.FindStringSubmatch(err.Error())
	if parts[1] != "" {
		path += ":" + parts[1]
	}
	return fmt.Errorf("%s: not valid YAML (%s): check the indentation, colons, quotes and brackets here and just below", path, parts[2])
}

func (d *Document) checkSize(node *yaml.Node, depth int, budget *int) error {
	if depth > maxDepth {
		return d.errorAt(node.Line, "", fmt.Errorf("nested more than %d levels deep, or an alias contains itself: flatten it", maxDepth))
	}
	if *budget--; *budget < 0 {
		return d.errorAt(node.Line, "", fmt.Errorf("the file has more than %d values once aliases are expanded: use fewer aliases, or split it", maxNodes))
	}
	for _, child := range target(node).Content {
		if err := d.checkSize(child, depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}

// target follows an alias.
func target(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}
