// Package history keeps a bounded record of what happened, and of how much memory each cluster used.
package history

import "time"

// Kind is what happened. Kinds are stored, and part of the API.
type Kind string

// The kinds of event.
const (
	Granted          Kind = "granted"
	GrowthRefused    Kind = "growth-refused"
	MachineAdded     Kind = "machine-added"
	MachineRemoved   Kind = "machine-removed"
	MachineReclaimed Kind = "machine-reclaimed"
	MachineStuck     Kind = "machine-stuck"
	MachineStays     Kind = "machine-stays"
	DebtArose        Kind = "debt-arose"
	HandoverMissed   Kind = "handover-missed"
	GuaranteeUnfit   Kind = "guarantee-unfit"
	ARCUnderFloor    Kind = "arc-under-floor"
	SourceStale      Kind = "source-stale"
	Frozen           Kind = "frozen"
	Unfrozen         Kind = "unfrozen"
	ClaimMade        Kind = "claim-made"
	ClaimMet         Kind = "claim-met"
	ClaimEnded       Kind = "claim-ended"
	ConfigReloaded   Kind = "config-reloaded"
	ConfigRejected   Kind = "config-rejected"

	CredentialExpiring Kind = "credential-expiring"
	CredentialRefused  Kind = "credential-refused"
	AdapterHeard       Kind = "adapter-heard"
	AdapterSilent      Kind = "adapter-silent"
	AdapterBlocked     Kind = "adapter-blocked"
	AdapterForgotten   Kind = "adapter-forgotten"
)

// Kinds lists them all.
func Kinds() []Kind {
	return []Kind{
		Granted, GrowthRefused, MachineAdded, MachineRemoved, MachineReclaimed, MachineStuck, MachineStays, DebtArose, HandoverMissed,
		GuaranteeUnfit, ARCUnderFloor, SourceStale, Frozen, Unfrozen, ClaimMade, ClaimMet, ClaimEnded, ConfigReloaded, ConfigRejected,
		CredentialExpiring, CredentialRefused, AdapterHeard, AdapterSilent, AdapterBlocked, AdapterForgotten,
	}
}

// Event is one entry. Its JSON is the stored form.
type Event struct {
	// ID rises with each event.
	ID int64 `json:"id"`
	Topic
	At time.Time `json:"at"`
	// Message is that of the last event that was folded into this one.
	Message string `json:"message"`
	// FirstMessage is that of the first. It is empty if all of them had the same.
	FirstMessage string `json:"firstMessage,omitempty"`
	// Repeats counts the events on the same topic that were folded into this one, the last at LastAt.
	Repeats int       `json:"repeats,omitempty"`
	LastAt  time.Time `json:"lastAt"`
	// Count is how many machines were wanted, in a refusal.
	Count int `json:"count,omitempty"`
	// CPUs and Memory are the size of a machine that was added or removed.
	CPUs   int64 `json:"cpus,omitempty"`
	Memory int64 `json:"memory,omitempty"`
}

// fold takes in a later event on the same topic. Its figures may have moved on, so its message is the one to show.
func (e *Event) fold(later Event) {
	if e.FirstMessage == "" && later.Message != e.Message {
		e.FirstMessage = e.Message
	}
	e.Message, e.Count = later.Message, later.Count
	e.LastAt = later.At
	e.Repeats++
}

// Topic is what an event is about.
type Topic struct {
	Kind    Kind   `json:"kind"`
	Host    string `json:"host,omitempty"`
	Cluster string `json:"cluster,omitempty"`
	Class   string `json:"class,omitempty"`
	// Actor is the name of the token that asked.
	Actor string `json:"actor,omitempty"`
	// Subject is the machine, freeze, claim or limit concerned, or a debt's purpose.
	Subject string `json:"subject,omitempty"`
	// Reason is that of the debt concerned.
	Reason string `json:"reason,omitempty"`
	// Intended marks a refusal that the terms intend. As part of the topic, it keeps any other refusal from being folded into one.
	Intended bool `json:"intended,omitempty"`
}

// Sample is the memory of each cluster's workers at one time. Its JSON is the stored form.
type Sample struct {
	At     time.Time        `json:"at"`
	Memory map[string]int64 `json:"memory"`
	// Caches has the hosts whose ARC was measured.
	Caches map[string]Cache `json:"caches,omitempty"`
}

// Cache is a host's ARC at its lowest against its floor, within the interval of a sample.
type Cache struct {
	ARC   int64 `json:"arc"`
	Floor int64 `json:"floor"`
}
