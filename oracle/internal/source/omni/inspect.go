package omni

import (
	"context"
	"time"

	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Inspection is one read of Omni. Role and Version are empty if it did not say.
type Inspection struct {
	View    model.OmniView
	Role    omniconn.Role
	Version string
	// Misannotated says, by cluster, why its annotation for the adapter is not understood.
	Misannotated map[string]string
}

// Inspect connects, reads once and hangs up.
func (s *Source) Inspect(ctx context.Context) (in Inspection, err error) {
	conn, err := omniconn.Dial(s.cfg, omniconn.Reader)
	if err != nil {
		return in, err
	}
	defer conn.Close()
	began, mirror := time.Now(), newMirror(s.platforms)
	watch, err := conn.Watch(ctx, mirror.tables()...)
	if err != nil {
		return in, err
	}
	watch.Stop()
	in.View, _ = s.view(mirror)
	in.View.Bootstrapped, in.View.AsOf = began, began
	in.Misannotated = map[string]string{}
	for _, c := range mirror.clusters.List() {
		if c.mistake != "" {
			in.Misannotated[c.name] = c.mistake
		}
	}
	in.Role, _ = conn.Role(ctx)
	in.Version, _ = conn.Version(ctx)
	return in, nil
}
