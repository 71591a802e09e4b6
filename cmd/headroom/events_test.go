package main

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/internal/cli"
)

func TestEventsPagesOnAndMarksAFigureThatMoved(t *testing.T) {
	user := pointAt(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "0", r.URL.Query().Get("after"))
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"more": true, "events": [{"id": 7, "kind": "growth-refused", "repeats": 461,
			"at": "2027-03-01T12:00:00Z", "lastAt": "2027-03-01T12:10:00Z", "message": "1 GiB is free", "firstMessage": "3 GiB is free"}]}`)
	})
	shown := user.want(t, cli.ExitOK, "events", "--after", "0").stdout
	assert.Contains(t, shown, "the last time: 1 GiB is free")
	assert.Contains(t, shown, "--after 7")
}
