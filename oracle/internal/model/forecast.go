package model

import "time"

// Forecast is the week ahead, in calendar time.
type Forecast struct {
	Timezone string
	Lead     time.Duration
	Periods  []Period
	// Warnings name guarantees that cannot fit, and terms that measure nothing.
	Warnings []Warning
}

// Warning is about a host, a cluster, or a class in a cluster's terms. Its text changes with times and figures.
type Warning struct{ Host, Cluster, Class, Text string }

func (w Warning) String() string { return w.Text }

// Period is a span in which no shift starts or ends.
type Period struct {
	From, To time.Time
	Terms    map[string]Terms
	Hosts    []HostPeriod
}

// HostPeriod sets a host's guarantees against the room that no control plane or other VM takes.
type HostPeriod struct {
	Host             string
	Guaranteed, Room Amount
	// ARCFloor is the floor in force, and Claimed the memory of the claims that name the host. Room leaves out both.
	ARCFloor, Claimed Bytes
	// Problem is empty if the guarantees all fit.
	Problem string
}
