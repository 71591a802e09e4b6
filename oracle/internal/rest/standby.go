package rest

import (
	"log/slog"
	"net/http"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// NewStandbyHandler serves an oracle that waits for its store: it is alive, and answers nothing else.
func NewStandbyHandler(log *slog.Logger) http.Handler {
	s := &server{log: log}
	return setCommonHeaders(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == healthPath {
			serveHealth(w, r)
			return
		}
		s.refuse(w, r, model.Refuse(model.CodeStandby, "this oracle stands by, because another leads or its store cannot be opened: ask the others, or see its log"))
	}))
}
