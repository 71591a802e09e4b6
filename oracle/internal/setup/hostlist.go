package setup

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// appendHost puts an entry at the end of `hosts`. It inserts lines, since writing the YAML anew would move comments and blank lines.
// The entry's dash is indented by two spaces.
func appendHost(text, entry string) (string, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return "", err
	}
	lines := slices.Collect(strings.Lines(strings.TrimSuffix(text, "\n") + "\n"))
	hosts, nextLine := findHosts(&document)
	if hosts == nil || hosts.Kind != yaml.SequenceNode || hosts.Style&yaml.FlowStyle != 0 {
		return "", errors.New("hosts is not a list with a dash before each entry: write it so, or add the host by hand")
	}
	dashLine := slices.IndexFunc(lines[hosts.Line-1:], func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "-") })
	indent, _, _ := strings.Cut(lines[hosts.Line-1+dashLine], "-")

	end := len(lines)
	if nextLine > 0 {
		end = nextLine - 1
	}
	// What stands at the left margin belongs to the next key, or ends the document.
	for isBetweenKeys(lines[end-1]) {
		end--
	}
	var added []string
	for line := range strings.Lines(entry) {
		added = append(added, indent+strings.TrimPrefix(line, "  "))
	}
	return strings.Join(slices.Insert(lines, end, added...), ""), nil
}

// findHosts returns the value of `hosts`, and the line of the key after it, or 0 if there is none.
func findHosts(document *yaml.Node) (hosts *yaml.Node, nextLine int) {
	if len(document.Content) == 0 {
		return nil, 0
	}
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
		if hosts != nil {
			return hosts, pair[0].Line
		}
		if strings.EqualFold(pair[0].Value, "hosts") {
			hosts = pair[len(pair)-1]
		}
	}
	return hosts, 0
}

func isBetweenKeys(line string) bool {
	content := strings.TrimSpace(line)
	return content == "" || content == "---" || content == "..." || strings.HasPrefix(line, "#")
}
