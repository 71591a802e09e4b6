package supervisor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
)

// longestLine bounds what is held of a line that does not end.
const longestLine = 64 << 10

// relay puts what a child prints into the supervisor's log. So all has one format, and names the cluster.
// A child prints our JSON and Karpenter's, and plain text when it crashes.
type relay struct {
	log     *slog.Logger
	partial []byte
	// lastWords is the line that best says why the child ended.
	lastWords string
}

func (r *relay) Write(data []byte) (int, error) {
	r.partial = append(r.partial, data...)
	for {
		line, rest, complete := bytes.Cut(r.partial, []byte("\n"))
		if !complete && len(line) < longestLine {
			return len(data), nil
		}
		r.pass(line)
		r.partial = rest
	}
}

func (r *relay) pass(line []byte) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(line, &fields) != nil {
		r.passText(strings.TrimSpace(string(line)))
		return
	}
	var level slog.Level
	if level.UnmarshalJSON(fields["level"]) != nil {
		level = slog.LevelError
	}
	message := cmp.Or(textOf(fields["msg"]), textOf(fields["message"]))
	var attrs []slog.Attr
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		switch value := fields[key]; {
		case slices.Contains([]string{"time", "level", "msg", "message", "cluster", "commit"}, key):
		case value[0] == '"':
			attrs = append(attrs, slog.String(key, textOf(value)))
		default:
			attrs = append(attrs, slog.Any(key, value))
		}
	}
	r.log.LogAttrs(context.Background(), level, message, attrs...)
}

func (r *relay) passText(line string) {
	if line == "" {
		return
	}
	for _, opening := range []string{"panic: ", "fatal error: ", "headroom-karpenter: "} {
		if strings.HasPrefix(line, opening) {
			r.lastWords = fmt.Sprintf("%.500s", line)
		}
	}
	r.log.Error("the cluster's process printed", "text", line)
}

// textOf is empty for anything but a string.
func textOf(value json.RawMessage) (text string) {
	_ = json.Unmarshal(value, &text)
	return text
}
