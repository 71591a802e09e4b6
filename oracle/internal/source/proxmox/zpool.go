package proxmox

import (
	"context"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// layoutInterval is the time between two looks at a pool's layout, which seldom changes.
const layoutInterval = 10 * time.Minute

var (
	raidzName = regexp.MustCompile(`^raidz([1-3])-`)
	draidName = regexp.MustCompile(`^draid([1-3]):(\d{1,3})d`)
)

// zpool is the layout of a ZFS pool, which decides what a zvol costs.
type zpool struct {
	vdevs  []model.Vdev
	readAt time.Time
}

// vdevRow is a line of `zpool status`, with those that are indented under it.
type vdevRow struct {
	Name     string
	Children []vdevRow
}

// readLayout keeps the old layout after a failure. A storage without any gets a Problem.
func (s *session) readLayout(ctx context.Context, n *node, pool string) {
	if s.now().Sub(n.zpools[pool].readAt) < layoutInterval {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, s.greetingPatience)
	defer cancel()
	status, err := get[vdevRow](ctx, s.client, n.path("/disks/zfs/"+url.PathEscape(pool)))
	if err != nil {
		return
	}
	// Logs, caches and spares stand beside the line of the pool itself.
	for _, top := range status.Children {
		if top.Name != pool || len(top.Children) == 0 {
			continue
		}
		layout := zpool{readAt: s.now()}
		for _, row := range top.Children {
			layout.vdevs = append(layout.vdevs, row.vdev())
		}
		n.zpools[pool] = layout
	}
}

func (row vdevRow) vdev() model.Vdev {
	digits := func(text string) int64 {
		n, _ := strconv.ParseInt(text, 10, 64)
		return n
	}
	if match := raidzName.FindStringSubmatch(row.Name); match != nil {
		return model.Vdev{Parity: digits(match[1]), Width: int64(len(row.Children))}
	}
	if match := draidName.FindStringSubmatch(row.Name); match != nil {
		return model.Vdev{DRAID: true, Parity: digits(match[1]), Width: digits(match[1]) + digits(match[2])}
	}
	return model.Vdev{Width: 1}
}
