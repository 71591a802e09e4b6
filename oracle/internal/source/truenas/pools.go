package truenas

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// The sector sizes that ZFS supports, as powers of two.
const minAshift, maxAshift = 9, 16

var (
	raidzLayout = regexp.MustCompile(`(?i)raidz([1-3])`)
	draidLayout = regexp.MustCompile(`(?i)draid([1-3]):(\d{1,3})d`)
)

type poolRow struct {
	Name     string `json:"name"`
	Status   string `json:"status"`
	Topology struct {
		Data []vdevRow `json:"data"`
	} `json:"topology"`
}

type vdevRow struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Stats struct {
		Ashift int `json:"configured_ashift"`
	} `json:"stats"`
	Children []struct{} `json:"children"`
}

func (b *builder) addPools(listing rows) {
	for _, text := range listing {
		row, intact := decodeRow[poolRow](text)
		if row.Name == "" {
			b.warn("a pool has no readable name and is left out: check zpool status")
			continue
		}
		pool := model.Pool{Name: row.Name}
		for _, top := range row.Topology.Data {
			vdev, ok := top.geometry()
			intact = intact && ok
			if ok {
				pool.Vdevs = append(pool.Vdevs, vdev)
			}
		}
		switch {
		case row.Status != "ONLINE" && row.Status != "DEGRADED":
			pool.Problem = "its status is " + quote(row.Status)
		case !intact || len(pool.Vdevs) == 0:
			pool.Problem = "its layout is unreadable"
		case row.Status == "DEGRADED":
			b.warn("pool %s is degraded: check zpool status", quote(row.Name))
		}
		b.Pools = append(b.Pools, pool)
	}
}

func (row vdevRow) geometry() (model.Vdev, bool) {
	vdev := model.Vdev{Width: 1}
	if row.Stats.Ashift >= minAshift && row.Stats.Ashift <= maxAshift {
		vdev.Sector = 1 << row.Stats.Ashift
	}
	layout := row.Type + " " + row.Name
	switch {
	case strings.HasPrefix(row.Type, "RAIDZ"):
		match := raidzLayout.FindStringSubmatch(layout)
		if match == nil {
			return vdev, false
		}
		vdev.Parity, vdev.Width = digits(match[1]), int64(len(row.Children))
	case strings.HasPrefix(row.Type, "DRAID"):
		match := draidLayout.FindStringSubmatch(layout)
		if match == nil {
			return vdev, false
		}
		vdev.DRAID, vdev.Parity, vdev.Width = true, digits(match[1]), digits(match[1])+digits(match[2])
	}
	return vdev, row.Type != "" && vdev.Width > vdev.Parity
}

// digits converts a short run of digits that a pattern has matched.
func digits(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
