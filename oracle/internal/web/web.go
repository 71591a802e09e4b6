// Package web holds the oracle's page. Its files carry no data, which the page fetches with the viewer's token.
package web

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/http"
	"strings"
	"sync"
)

// policy lets the page load and call nothing but the oracle, run no inline script, and appear in no other site's frame.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
	"form-action 'none'; frame-ancestors 'none'; base-uri 'none'"

//go:embed static/*.* static/vendor/lit-html.js static/vendor/LICENSE
var static embed.FS

// files lists the page's files by their names under static.
var files = sync.OnceValue(func() (names []string) {
	// The files are built into the program, so the walk cannot fail.
	_ = fs.WalkDir(static, "static", func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			names = append(names, strings.TrimPrefix(path, "static/"))
		}
		return nil
	})
	return names
})

// Paths lists the routes that Serve answers.
func Paths() []string {
	paths := []string{"/"}
	for _, name := range files() {
		if name != "page.html" {
			paths = append(paths, "/page/"+name)
		}
	}
	return paths
}

// Build changes whenever any of the page's files does.
var Build = sync.OnceValue(func() string {
	digest := sha256.New()
	for _, name := range files() {
		content, _ := static.ReadFile("static/" + name)
		digest.Write(content)
	}
	return hex.EncodeToString(digest.Sum(nil))
})

// Serve answers one of Paths.
func Serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", policy)
	name, ok := strings.CutPrefix(r.URL.Path, "/page/")
	if !ok {
		name = "page.html"
	}
	http.ServeFileFS(w, r, static, "static/"+name)
}
