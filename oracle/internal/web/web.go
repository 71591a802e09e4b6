// Package web holds the oracle's page. Its files carry no data, which comes from the API with the viewer's token.
package web

import (
	"embed"
	"net/http"
	"strings"
)

//go:embed static
var static embed.FS

// Paths lists the routes that Serve answers.
func Paths() []string {
	return []string{"/", "/page/style.css", "/page/main.js", "/page/dom.js", "/page/hosts.js", "/page/tables.js", "/page/time.js"}
}

// Serve lets the page load and call nothing but the oracle, and run no inline script.
func Serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; form-action 'none'; frame-ancestors 'none'; base-uri 'none'")
	name, ok := strings.CutPrefix(r.URL.Path, "/page/")
	if !ok {
		name = "page.html"
	}
	http.ServeFileFS(w, r, static, "static/"+name)
}
