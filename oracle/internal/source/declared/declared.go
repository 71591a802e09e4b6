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
	section Section
	pool    string
	maxAge  time.Duration
}

// view has all the disk in one pool, and no VMs: what is in use comes from Omni alone.
func (h host) view() model.NodeView {
	return model.NodeView{
		Version: "declared", Memory: model.Bytes(h.section.Memory), Cores: h.section.Cores,
		Pools: []model.Pool{{Name: h.pool}}, Datasets: []model.Dataset{{Name: h.pool, Available: model.Bytes(h.section.Disk)}},
	}
}

func (h host) Examine(context.Context) (source.Examination, error) {
	return source.Examination{View: h.view(), Findings: func(string, *model.OmniView) model.Findings { return nil }}, nil
}

func (h host) Open(*slog.Logger) (source.Reader, error) {
	return reader{host: h, cue: make(chan struct{}, 1)}, nil
}

// reader repeats the one view, often enough to keep it younger than maxAge.
type reader struct {
	host
	cue chan struct{}
}

func (r reader) Refresh() {
	select {
	case r.cue <- struct{}{}:
	default:
	}
}

func (r reader) Follow(ctx context.Context, sink source.Sink) {
	for view := r.view(); ; {
		view.Began = time.Now()
		sink.Publish(view)
		select {
		case <-ctx.Done():
			return
		case <-r.cue:
		case <-time.After(r.maxAge / 4):
		}
	}
}
