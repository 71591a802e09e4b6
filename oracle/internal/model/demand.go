package model

import "time"

// Limits on demand.
const (
	// DemandTTL is how long a report of demand stands.
	DemandTTL = 2 * time.Minute
	// MaxDemandEntries bounds the classes and shapes of one report.
	MaxDemandEntries = 100
	// MaxDemandSets bounds the sets whose pods one report counts.
	MaxDemandSets = 5000
	// MaxDemands bounds the clusters whose reports stand at one time.
	MaxDemands = 1000
)

// Demand is what a cluster's waiting pods need and cannot get, beyond the machines that are on their way.
type Demand struct {
	// Machines are counted by class.
	Machines map[string]int
	Shapes   []ShapeDemand
	// Pods counts, by set, the pods that a drain of that machine would evict. One that is left out has no Node yet.
	// If there is no entry at all, nothing is known.
	Pods map[string]int
	// Replacement is nil unless a machine is being replaced.
	Replacement *Replacement
}

// Replacement is a machine that is to start in the room of one that goes. It has a Class, or a Host and a Shape.
type Replacement struct {
	// Set is that of the machine that goes, or has gone.
	Set, Class, Host string
	Shape            Shape
}

// ShapeDemand is for machines of a size that is no class yet.
type ShapeDemand struct {
	// Host may be empty in a report where there is only one.
	Host  string
	Shape Shape
	Count int
}

// IsWaiting says that the cluster needs some machine.
func (d Demand) IsWaiting() bool { return len(d.Machines) > 0 || len(d.Shapes) > 0 }

// DemandReport is a Demand as the ledger keeps it, without its entries of 0 machines.
type DemandReport struct {
	Demand
	// Since is when the cluster began to wait for its newest class, and is zero while it does not wait. Ends is when the report lapses.
	Since, Ends time.Time
	// Use is the room that the cluster had when it reported, by host. Ready-made machines are under the empty name.
	// What the cluster gains afterwards counts as demand that is met.
	Use map[string]Room
	// ReplacementObstacle says why no room is kept for the replacement.
	ReplacementObstacle string
	// ReplacementFitAt is when the replacement was last found to fit.
	ReplacementFitAt time.Time
}

// KeptReplacement is the replacement for which room is kept, or nil.
func (r DemandReport) KeptReplacement() *Replacement {
	if r.ReplacementObstacle != "" {
		return nil
	}
	return r.Replacement
}
