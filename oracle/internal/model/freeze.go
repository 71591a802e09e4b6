package model

import (
	"cmp"
	"time"
)

// MaxFreezes bounds the stored freezes.
const MaxFreezes = 1000

// Freeze pauses growth on a host, in a cluster, or with both set, of that cluster on that host.
type Freeze struct {
	ID            string
	Host, Cluster string
	// Until is zero for a freeze that lasts until it is lifted.
	Until time.Time
	Note  string
	// Owner is the name of the token that set it.
	Owner     string
	CreatedAt time.Time
	// FromFile marks a freeze that only the configuration can lift.
	FromFile bool
}

// InForce goes by the wall clock, since that is what the operator was told.
func (f Freeze) InForce(now time.Time) bool { return f.Until.IsZero() || now.Round(0).Before(f.Until) }

// Covers says that the freeze is about this cluster on this host.
func (f Freeze) Covers(host, cluster string) bool {
	return cmp.Or(f.Host, host) == host && cmp.Or(f.Cluster, cluster) == cluster
}
