package model

import "time"

// Share is a cluster's standing.
type Share struct {
	Cluster  string
	Reclaim  Reclaim
	Priority int
	Lend     bool
	// Terms are those in force, claims included, but Warm already counts a shift that starts within the lead time.
	Terms
	// Demand is the report that stands, or zero.
	Demand    DemandReport
	Hosts     []HostShare
	ReadyMade []ReadyMadeShare
	Debts     []Debt
}

// HostShare is a cluster's workers and reservations on one host, against its terms there.
type HostShare struct {
	Host                     string
	Use, Guarantee, Borrowed Amount
	// Lent is the part of the guarantee that others may borrow for now.
	Lent Amount
	// Limit is nil where there is none.
	Limit *Amount
}

// ReadyMadeShare counts a cluster's workers and reservations of one ready-made class, against its terms.
type ReadyMadeShare struct {
	Class                          string
	Use, Guarantee, Borrowed, Lent int
	// Limit is nil where there is none.
	Limit *int
}

// Debt is borrowed room that a cluster must give back.
type Debt struct {
	// Host is empty for ready-made machines.
	Host, Cluster string
	Reason        Reason
	// Creditors are the clusters that get the room. A debt to the host or over a limit has none.
	Creditors []string
	// Purpose says for whom and why, in words that can follow "for", such as "the guarantee of cluster dev".
	Purpose string
	// Enforced says that the cluster has opted in to this reason, so that its adapter is to pay.
	Enforced bool
	// By is when the room is needed, in calendar time. Overdue says that this has come, and Remaining is the real time until then.
	By        time.Time
	Overdue   bool
	Remaining time.Duration
	// Amount is what Machines take, which are listed newest first.
	Amount
	Machines []Machine
	// Staying are the cluster's machines on that host which its adapter has been asked for, and keeps. Each says why.
	Staying []Machine
}
