package model

import "time"

// Snapshot is all that a ledger has been told, from which another gives the same answers.
type Snapshot struct {
	At     time.Time
	Config Config
	Hosts  map[string]HostView
	// Memory and Lasting are by host, and for a node by NodeKey.
	// Memory is what each host's samples have told, the earlier ones included.
	Memory map[string]MemoryUse
	// Lasting is the use of each host's memory that has outlasted its patience.
	Lasting      map[string]LastingUse
	Omni         *OmniView
	Reservations []Reservation
	Freezes      []Freeze
	Claims       []Claim
	// Demands are by cluster.
	Demands   map[string]DemandReport
	OverLimit []OverLimit
}

// NodeKey names a node among the hosts, whose own names have no slash. Without a node it names the host.
func NodeKey(host, node string) string {
	if node == "" {
		return host
	}
	return host + "/" + node
}

// LastingUse is the least memory that was really taken at any time in a host's last Patience. It is zero until that has been seen.
type LastingUse struct {
	// Total is that of the started VMs and the system. Foreign leaves out the VMs that Omni ordered.
	Total, Foreign Bytes
}

// OverLimit says since what calendar time a cluster has used more than its limit on a host.
type OverLimit struct {
	Host, Cluster string
	Since         time.Time
}
