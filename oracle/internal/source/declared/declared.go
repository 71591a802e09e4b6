// Package declared is the source for a host that cannot be read, and whose size is written in the configuration.
package declared

import (
	"context"
	"log/slog"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
)

// host implements source.Host.
type host struct {
	view   model.HostView
	maxAge time.Duration
}

func (h host) Examine(context.Context) (source.Examination, error) {
	return source.Examination{View: h.view, Findings: func(string, *model.OmniView) model.Findings { return nil }}, nil
}

// Open repeats the one view, often enough to keep it younger than maxAge.
func (h host) Open(*slog.Logger) (source.Reader, error) {
	return source.NewPoller(h.maxAge/4, func(context.Context) (model.HostView, error) { return h.view, nil }), nil
}
