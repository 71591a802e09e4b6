package share

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Quota is one cluster's terms on one node, turned from counts of machines into room.
type Quota struct {
	Cluster string
	// Guarantee is the room of Batches. It is nil if the terms guarantee no class of this node.
	Guarantee model.Room
	Batches   []model.Batch
	// Limit is nil if the terms limit no class of this node.
	Limit model.Room
	// Unmeasured says that the guarantee also names a class whose size is not known.
	// Any of the cluster's machines may then be a guaranteed one, so GiveWay takes none.
	Unmeasured bool
}

// Moment is the quotas on one node from one calendar time on, in the order of their clusters.
type Moment struct {
	From   time.Time
	Quotas []Quota
}

// HasTerms says that some cluster has a guarantee or a limit here.
func (m Moment) HasTerms() bool {
	return slices.ContainsFunc(m.Quotas, func(q Quota) bool { return q.Guarantee != nil || q.Limit != nil })
}

// Entitlement sets one cluster's use against its quota.
type Entitlement struct {
	*Quota
	// Use is the room of its workers and reservations.
	Use model.Room
	// Unused is the part of its guarantee that it does not use. No other cluster may take that.
	Unused model.Room
}

// Borrowed is what the cluster uses beyond its guarantee. Only this can be asked back.
func (e Entitlement) Borrowed() model.Room { return e.Use.Beyond(e.Guarantee) }

// FitsUnderLimit says how many more machines of a size the cluster's limit allows.
// A limit bounds memory and vCPUs, and not disk.
func (e Entitlement) FitsUnderLimit(size model.Room) int {
	if e.Limit == nil {
		return model.NoBound
	}
	return e.Limit.Beyond(e.Use).Fits(size.Only(model.LimitMemory, model.LimitCPU))
}

// Table holds the entitlements on one node.
type Table struct {
	// Rows has those of the clusters with a quota, in their order.
	Rows []Entitlement
	use  map[string]model.Room
}

// Entitlements says what each cluster is entitled to, given the room that each uses.
func Entitlements(quotas []Quota, use map[string]model.Room) Table {
	table := Table{Rows: make([]Entitlement, len(quotas)), use: use}
	for i := range quotas {
		table.Rows[i] = entitlement(&quotas[i], use[quotas[i].Cluster])
	}
	return table
}

func entitlement(quota *Quota, use model.Room) Entitlement {
	return Entitlement{Quota: quota, Use: use, Unused: quota.Guarantee.Beyond(use)}
}

// Entitlement is Entitlements for one cluster alone.
func (m Moment) Entitlement(cluster string, use map[string]model.Room) Entitlement {
	i, found := slices.BinarySearchFunc(m.Quotas, cluster, func(q Quota, name string) int { return cmp.Compare(q.Cluster, name) })
	if !found {
		return Entitlements(nil, use).Of(cluster)
	}
	return Entitlements(m.Quotas[i:i+1], use).Of(cluster)
}

// Of answers for any cluster. One without a quota has no limit, and borrows all that it uses.
func (t Table) Of(cluster string) Entitlement {
	i, found := slices.BinarySearchFunc(t.Rows, cluster, func(e Entitlement, name string) int { return cmp.Compare(e.Cluster, name) })
	if found {
		return t.Rows[i]
	}
	return entitlement(&Quota{Cluster: cluster}, t.use[cluster])
}

// KeptFrom yields the other clusters that have unused guarantees, which this cluster must leave alone.
func (t Table) KeptFrom(cluster string) iter.Seq[*Entitlement] {
	return func(yield func(*Entitlement) bool) {
		for i := range t.Rows {
			other := &t.Rows[i]
			if other.Cluster != cluster && len(other.Unused) > 0 && !yield(other) {
				return
			}
		}
	}
}
