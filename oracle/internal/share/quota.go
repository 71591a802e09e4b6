package share

import (
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Quota is one cluster's terms on one host, turned from counts of machines into room.
type Quota struct {
	Cluster string
	// Guarantee is the room of Batches. It is nil if the terms guarantee no class of this host.
	Guarantee model.Room
	Batches   []model.Batch
	// Limit is nil if the terms limit no class of this host.
	Limit model.Room
	// Unmeasured says that the guarantee also names a class whose size is not known.
	// Any of the cluster's machines may then be a guaranteed one, so GiveWay takes none.
	Unmeasured bool
	// LimitUnmeasured says the same of the limit. The cluster is then never over it.
	LimitUnmeasured bool
	// Claimed says that a claim has raised the guarantee.
	Claimed bool

	// Lends says that the guarantee is in force only as far as the cluster's use, its demand and Unlent reach.
	Lends bool
	// Unlent are the machines that it keeps warm or has claimed.
	Unlent []model.Batch
	// Demand is nil unless the cluster's pods wait for machines of this host.
	Demand *Demand

	// Successor is the machine that is to replace one of the cluster's. It lacks what the old one does not take at present.
	Successor Creditor

	Priority int
	// Yields are the machines that its adapter would remove for a higher priority, if they were borrowed. The smallest come first.
	Yields []model.Batch
}

// Demand is what a cluster's waiting pods need on one host.
type Demand struct {
	Batches []model.Batch
	// Use is the room that the cluster had when it said so.
	Use model.Room
	// Outranks says that some cluster gives way to it.
	Outranks bool
}

// Moment is the terms on one host from one calendar time on.
type Moment struct {
	From time.Time
	// Quotas are in the order of their clusters.
	Quotas []Quota
	// Claims are those of the host that are not met.
	Claims []Creditor
	// Floor is the host's ARC floor. FloorRise is how far that is above the floor of now, and may be negative.
	Floor, FloorRise model.Bytes
	// NodeRises has the FloorRise of each node, where the host has several.
	NodeRises model.Room
}

// Rise is the room that the moment's ARC floor takes beyond that of now.
func (m Moment) Rise() model.Room {
	if m.FloorRise == 0 {
		return m.NodeRises
	}
	return append(model.MemoryRoom(m.FloorRise), m.NodeRises...)
}

// HasTerms says that something but free room decides what fits here.
func (m Moment) HasTerms() bool {
	hasTerms := func(q Quota) bool {
		return q.Guarantee != nil || q.Limit != nil || q.Demand != nil || q.Successor.Lacks != nil
	}
	return len(m.Claims) > 0 || m.FloorRise > 0 || slices.ContainsFunc(m.Quotas, hasTerms)
}

// RoomOf adds up batches. It is nil for none.
func RoomOf(batches []model.Batch) (room model.Room) {
	for _, batch := range batches {
		room.Add(batch.Size.Times(batch.Count))
	}
	return room
}
