package model

import "time"

// Limits on claims. One lasts from MinTTL to MaxTTL.
const (
	// MaxClaims bounds the claims that have not ended.
	MaxClaims = 100
	// MaxClaimNotice is how far ahead a claim may start.
	MaxClaimNotice = 366 * 24 * time.Hour
)

// Claim is a one-off need, made by an admin. It has either Cluster, Class and Count, or Host and Memory.
type Claim struct {
	ID string
	// A cluster's claim raises its guarantee and limit to Count machines of Class.
	Cluster, Class string
	Count          int
	// A host's claim frees Memory for something that Omni does not make.
	Host   string
	Memory Bytes
	// Node is where that memory is, on a host that is counted node by node.
	Node string
	// From and Until go by the wall clock, since that is what the admin was told.
	From, Until time.Time
	Note        string
	// Owner is the name of the token that made it.
	Owner     string
	CreatedAt time.Time
	// MetAt is when the room was first there, or zero.
	MetAt time.Time
	// Baseline is the host's memory that was spoken for outside Omni when a host's claim was met.
	// What comes on top of that is taken to be what the claim was for.
	Baseline Bytes
}

// IsForHost says that the claim names no cluster.
func (c Claim) IsForHost() bool { return c.Cluster == "" }

// IsMet says that the room has been there. A host's claim takes nothing more from then on.
func (c Claim) IsMet() bool { return !c.MetAt.IsZero() }

// HasEnded goes by the wall clock.
func (c Claim) HasEnded(now time.Time) bool { return !now.Round(0).Before(c.Until) }

// ClaimStatus is a claim, and how far it has come.
type ClaimStatus struct {
	Claim
	// Waiting says what a claim that is not met waits for.
	Waiting string
	// Drains are the machines that have still to go for it, if it starts with the host as it is now.
	Drains []Machine
	// Warnings say what its owner should know, such as when it and the guarantees will not all fit.
	Warnings []string
}
