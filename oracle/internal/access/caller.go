// Package access decides who is calling the oracle and what they may do.
package access

import "slices"

// Role is what a token allows.
type Role string

const (
	// RoleReader may only ask.
	RoleReader Role = "reader"
	// RoleScaler may also reserve, renew and release for its own clusters.
	RoleScaler Role = "scaler"
	// RoleAdmin may do anything.
	RoleAdmin Role = "admin"
)

// EveryCluster stands for all clusters in a scaler's list.
const EveryCluster = "*"

// Token is a bearer token and what it allows.
type Token struct {
	Name     string
	Secret   string
	Role     Role
	Clusters []string
}

// Caller is whoever made a call. The zero Caller may change nothing.
type Caller struct {
	// Name is the token's; it is empty where the oracle has no tokens.
	Name     string
	Role     Role
	Clusters []string
}

// MayReserveFor reports whether c may take, renew and release room for a
// cluster. Room for no cluster ("") is for admins alone.
func (c Caller) MayReserveFor(cluster string) bool {
	switch c.Role {
	case RoleAdmin:
		return true
	case RoleScaler:
		return cluster != "" && (slices.Contains(c.Clusters, cluster) || slices.Contains(c.Clusters, EveryCluster))
	default:
		return false
	}
}
