package fleet

import (
	"context"

	"github.com/headroom-oracle/headroom/internal/omniconn"
)

// ReadOnce takes the place of Run for a check: it reads Omni, fills the other tables too, and hangs up.
// The fleet then answers from that one read, and can write nothing. The role is empty if Omni does not give it.
func (f *Fleet) ReadOnce(ctx context.Context, others ...omniconn.AnyTable) (omniconn.Role, error) {
	conn, err := f.opts.Dial()
	if err != nil {
		return "", err
	}
	defer conn.Close()
	watch, err := conn.Watch(ctx, append(f.mirror.tables(), others...)...)
	if err != nil {
		return "", err
	}
	watch.Stop()
	role, _ := conn.Role(ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.gap, f.readOnly, f.everRead = nil, ErrObserving, true
	return role, nil
}

// ClusterNames lists Omni's clusters that are not being deleted.
func (f *Fleet) ClusterNames() (names []string) {
	for _, cluster := range f.mirror.clusters.List() {
		if !cluster.tearingDown {
			names = append(names, cluster.id)
		}
	}
	return names
}
