package model

import "time"

// Share is a cluster's standing.
type Share struct {
	Cluster string
	Reclaim bool
	// Terms are those in force, but Warm already counts a shift that starts within the lead time.
	Terms
	Hosts []HostShare
	Debts []Debt
}

// HostShare is a cluster's workers and reservations on one host, against its terms there.
type HostShare struct {
	Host                     string
	Use, Guarantee, Borrowed Amount
	// Limit is nil where there is none.
	Limit *Amount
}

// Debt is borrowed room that a cluster must give back, so that the guarantees of others fit.
type Debt struct {
	Host, Cluster string
	// Creditors are the clusters whose guarantees are short.
	Creditors []string
	// By is when those guarantees start, in calendar time. Overdue says that they have.
	By      time.Time
	Overdue bool
	// Amount is what Machines take, which are listed newest first.
	Amount
	Machines []Machine
}
