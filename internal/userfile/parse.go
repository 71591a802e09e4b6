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

const noBreakSpace = "\u00a0"

// jsonEscape matches an escaped backslash or slash, or a surrogate pair.
var jsonEscape = regexp.MustCompile(`\\[\\/]|(?i:\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})`)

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
		if err := doc.expandAliases(doc.root, 1, &budget); err != nil {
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
		out.Write(jsonEscape.ReplaceAllFunc(value, unescape))
	}
}

// unescape rewrites the JSON escapes that the YAML parser lacks.
func unescape(escape []byte) []byte {
	var char string
	if err := json.Unmarshal([]byte(`"`+string(escape)+`"`), &char); err != nil || char == `\` {
		return escape
	}
	return []byte(char)
}

func explainSyntax(path, text string, err error) error {
	isJSON := strings.HasPrefix(strings.TrimSpace(text), "{")
	for i, line := range strings.Split(text, "\n") {
		if cause := likelyCause(line, isJSON); cause != "" {
			return fmt.Errorf("%s:%d: %s (%w)", path, i+1, cause, err)
		}
	}
	return fmt.Errorf("%s is not valid YAML (%w): check the indentation, colons, quotes and brackets there and just below", path, err)
}

// likelyCause names a mistake that pasting from a web page or a chat leaves in a line, or returns "".
func likelyCause(line string, isJSON bool) string {
	content := strings.TrimSpace(line)
	switch {
	case content == "" || content[0] == '#':
	case strings.HasPrefix(content, "```"):
		return "this line is a Markdown fence: remove it, and its twin"
	case strings.HasPrefix(content, "//"), strings.HasPrefix(content, "/*"):
		return "a comment must start with #"
	case strings.Contains(line, noBreakSpace):
		return "this line has a no-break space: YAML needs plain spaces"
	case !isJSON && strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return "this line is indented with a tab: YAML needs spaces"
	}
	return ""
}

// expandAliases replaces each alias with what it names, within maxDepth and
// maxNodes. The budget is how many nodes the file may still have.
func (d *Document) expandAliases(node *yaml.Node, depth int, budget *int) error {
	if depth > maxDepth {
		err := fmt.Errorf("nested more than %d levels deep, or an alias contains itself: flatten it", maxDepth)
		return d.errorAt(node.Line, "", err)
	}
	if *budget--; *budget < 0 {
		err := fmt.Errorf("the file has more than %d values once aliases are expanded: use fewer aliases, or split it", maxNodes)
		return d.errorAt(node.Line, "", err)
	}
	if node.Kind == yaml.AliasNode {
		line := node.Line // Errors point to where the alias is used.
		*node = *node.Alias
		node.Line = line
	}
	for _, child := range node.Content {
		if err := d.expandAliases(child, depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}
