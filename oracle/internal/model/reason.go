package model

import "slices"

// Reason says why borrowed room must go back. The list is open.
type Reason string

// The reasons for a debt.
const (
	// ReasonGuarantee: another cluster's guarantee or claim does not fit.
	ReasonGuarantee Reason = "guarantee"
	// ReasonLimit: the cluster uses more than its limit.
	ReasonLimit Reason = "limit"
	// ReasonHost: the host is short of memory, its ARC floor rises, or a claim needs its memory.
	ReasonHost Reason = "host"
	// ReasonPriority: a cluster of higher priority has pods waiting.
	ReasonPriority Reason = "priority"
)

// Reasons lists them all.
func Reasons() []Reason { return []Reason{ReasonGuarantee, ReasonLimit, ReasonHost, ReasonPriority} }

// Reclaim says when a cluster's adapter may remove the machines that the cluster owes.
type Reclaim struct {
	// Reasons are in the order of [Reasons].
	Reasons []Reason
	// KeepsReadyMade exempts the cluster's ready-made machines.
	KeepsReadyMade bool
}

// ReclaimTrue is what `reclaim: true` stands for. Files that say so were written for
// releases that never asked for a ready-made machine, and an upgrade must drain nothing new.
func ReclaimTrue() Reclaim { return Reclaim{Reasons: []Reason{ReasonGuarantee}, KeepsReadyMade: true} }

// ReclaimAll is what `reclaim: all` stands for.
func ReclaimAll() Reclaim { return Reclaim{Reasons: Reasons()} }

// For says that the cluster gives way for a reason.
func (r Reclaim) For(reason Reason) bool { return slices.Contains(r.Reasons, reason) }

// On is For on one host, or with an empty name for the ready-made machines.
func (r Reclaim) On(host string, reason Reason) bool {
	return r.For(reason) && (host != "" || !r.KeepsReadyMade)
}

// Any says that the cluster gives way for some reason.
func (r Reclaim) Any() bool { return len(r.Reasons) > 0 }
