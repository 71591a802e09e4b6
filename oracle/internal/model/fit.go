package model

import "time"

// Limit names what bounds a count. The list is open.
type Limit string

// The limits.
const (
	LimitMemory   Limit = "memory"
	LimitCPU      Limit = "cpu"
	LimitDisk     Limit = "disk"
	LimitMachines Limit = "machines"
	LimitDevice   Limit = "device"
	// LimitNodes means that no node has all that one more machine needs, though each resource alone would allow it.
	LimitNodes    Limit = "nodes"
	LimitShare    Limit = "share"
	LimitFrozen   Limit = "frozen"
	LimitProvider Limit = "provider"
	LimitStale    Limit = "stale"
	// LimitClass means that the class itself is unusable.
	LimitClass Limit = "class"
	// LimitStore appears in FitsBy, beside LimitStale, while the store cannot be written.
	LimitStore Limit = "store"
)

// Fit says how many more machines of a class or shape would be granted now.
type Fit struct {
	// Class is empty for a shape that is no class.
	Class string
	// Host is empty for a ready-made class, or one that lands on no known host.
	Host      string
	ReadyMade bool
	// Shape has its pools resolved. For a ready-made class it is the least
	// that any matching machine has.
	Shape     Shape
	Fits      int
	LimitedBy Limit
	// FitsBy gives the count that each limit in force would allow alone.
	FitsBy map[Limit]int
	Reason string
	// TooLarge says that not even an empty host has the memory or cores for one.
	TooLarge bool
	// IsEstimate says that the count may be off, for a reason that is among the warnings.
	IsEstimate bool
	// LastKnownFits is set while the answer is stale, if there ever was one.
	LastKnownFits *int
	// AsOf is the time of the oldest view behind the answer; zero if one was
	// never read.
	AsOf     time.Time
	Warnings []string
}

// Capacity is the whole picture, sorted by name. Classes share the room, so
// their counts do not add up.
type Capacity struct {
	Classes []Fit
	Hosts   []Budget
	// Omni is nil where Omni is not a source.
	Omni *Freshness
	// Warnings are about the oracle as a whole.
	Warnings []string
}

// Freshness says whether a source's view can be trusted.
type Freshness struct {
	// AsOf is zero if the source was never read.
	AsOf  time.Time
	Stale bool
	// Expired says that it is stale by age, and does not merely wait for a first read.
	Expired bool
	// Reason says why it is stale.
	Reason string
}
