package setup

import (
	"embed"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/headroom-oracle/headroom/internal/cli"
)

//go:embed templates
var templateFiles embed.FS

// render fills in a template. Outside text must pass through the function for its place.
// It panics at a mistake in a template, which no input can cause.
func render[T any](name string, data T) string {
	templates := template.Must(template.New("").Funcs(template.FuncMap{
		"text":    cli.Printable,
		"yaml":    strconv.Quote,
		"compose": composeValue,
		"shell":   shellWord,
	}).ParseFS(templateFiles, "templates/*"))
	var text strings.Builder
	if err := templates.ExecuteTemplate(&text, name+".tmpl", data); err != nil {
		panic(err)
	}
	return text.String()
}

// composeValue also keeps Compose from taking a $ for a variable.
func composeValue(text string) string { return strconv.Quote(strings.ReplaceAll(text, "$", "$$")) }

var plainWord = regexp.MustCompile(`^[\w./:@+-]+$`)

// shellWord quotes a path for a command that the user will paste.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(cli.Printable(text), "'", `'\''`) + "'"
}
