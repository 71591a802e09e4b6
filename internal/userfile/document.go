package userfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Document is one YAML document. Once decoded it knows the line of each
// setting, by names such as "hosts[0].truenas.url".
type Document struct {
	path  string
	root  *yaml.Node
	lines map[string]int
}

func newDocument(path string, root *yaml.Node) *Document {
	return &Document{path: path, root: root, lines: map[string]int{"": root.Line}}
}

// Items returns the entries of a document that is a list, or else the document itself.
func (d *Document) Items() []*Document {
	var items []*Document
	for _, node := range asList(d.root) {
		items = append(items, newDocument(d.path, node))
	}
	return items
}

// Errorf returns an error that starts with the file, the line and the setting.
// A setting that the file lacks gets the line of what should contain it.
func (d *Document) Errorf(setting, format string, args ...any) error {
	return d.errorAt(d.line(setting), setting, fmt.Errorf(format, args...))
}

// Position returns "file:line" for a setting.
func (d *Document) Position(setting string) string {
	return fmt.Sprintf("%s:%d", d.path, d.line(setting))
}

// Resolve makes a path that the document gives relative to its file, and
// expands a leading "~/".
func (d *Document) Resolve(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(d.path), path)
}

// line returns the line of a setting, or else of the nearest setting that contains it.
func (d *Document) line(setting string) int {
	for {
		if line, ok := d.lines[setting]; ok {
			return line
		}
		setting = setting[:max(strings.LastIndexAny(setting, ".["), 0)]
	}
}

// errorIn is errorAt for a key or value that could not be read.
func (d *Document) errorIn(node *yaml.Node, setting string, err error) error {
	if strings.Contains(node.Value, noBreakSpace) {
		err = fmt.Errorf("%w; it has a no-break space, and YAML needs plain spaces", err)
	}
	return d.errorAt(node.Line, setting, err)
}

func (d *Document) errorAt(line int, setting string, err error) error {
	if setting == "" {
		return fmt.Errorf("%s:%d: %w", d.path, line, err)
	}
	return fmt.Errorf("%s:%d: %s: %w", d.path, line, setting, err)
}
