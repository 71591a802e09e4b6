package model

import "time"

// Explanation says why a number of machines do not fit, and what would change that.
type Explanation struct {
	Fit   Fit
	Count int
	// Shortfall is the room that is missing, others' guarantees included.
	Shortfall Amount
	// Holders are those with room on the host, the largest first.
	Holders []Holder
	// WouldHaveToGo is a small set of machines, none guaranteed, whose room would do. It is empty if there is none.
	WouldHaveToGo []Machine
	// MoreAt is when, within a week, MoreFits machines will fit by what is already known. It is zero for never.
	MoreAt   time.Time
	MoreFits int
	// AllAt is when Count machines will fit, likewise.
	AllAt time.Time
	// Summary is all this in a few sentences.
	Summary string
}

// Holder is a cluster, or a VM or reservation that belongs to none.
type Holder struct {
	Name      string
	IsCluster bool
	Machines  int
	Amount
}

// MemoryOwners divides the three charged lines of a host's memory.
type MemoryOwners struct {
	// Clusters count their control planes, orders and reservations too.
	Clusters map[string]Bytes
	// OtherVMs and OtherHolds belong to no cluster. Claims that are met count as holds.
	OtherVMs, OtherHolds Bytes
}
