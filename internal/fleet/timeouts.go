package fleet

import (
	"cmp"
	"time"

	"github.com/headroom-oracle/headroom/internal/userfile"
)

// Timeouts is the `timeouts` key of an adapter's file. Zero means the default. Waits says what each is.
type Timeouts struct {
	Join          userfile.Duration `yaml:"join"`
	GiveUp        userfile.Duration `yaml:"giveUp"`
	Orphan        userfile.Duration `yaml:"orphan"`
	Disconnect    userfile.Duration `yaml:"disconnect"`
	Removal       userfile.Duration `yaml:"removal"`
	Leftover      userfile.Duration `yaml:"leftover"`
	Debt          userfile.Duration `yaml:"debt"`
	DebtCheck     userfile.Duration `yaml:"debtCheck"`
	CallOff       userfile.Duration `yaml:"callOff"`
	DrainRetry    userfile.Duration `yaml:"drainRetry"`
	DrainPatience userfile.Duration `yaml:"drainPatience"`
	WarmRetry     userfile.Duration `yaml:"warmRetry"`
	WarmGrace     userfile.Duration `yaml:"warmGrace"`
	NodeCheck     userfile.Duration `yaml:"nodeCheck"`
	PodCheck      userfile.Duration `yaml:"podCheck"`
}

// Waits are the timeouts in force.
type Waits struct {
	// Join is how long a machine may be without a Node.
	Join time.Duration
	// GiveUp is how long one that did not join is then left for its autoscaler to remove.
	GiveUp time.Duration
	// Orphan is how long its autoscaler must have disowned a machine before anything is done about it.
	Orphan time.Duration
	// Disconnect is how long the removal of a VM waits for Omni to reset it.
	Disconnect time.Duration
	// Removal is how long a removal may take before it is reported as stuck.
	Removal time.Duration
	// Leftover is how long a patch, class or Link must look abandoned before it is swept up.
	Leftover time.Duration

	// Debt is how long a machine must be owed before it is drained.
	Debt time.Duration
	// DebtCheck is the time between two looks at whether owed machines can be drained.
	DebtCheck time.Duration
	// CallOff is how long a machine must not be owed before its drain is undone.
	CallOff time.Duration
	// DrainRetry is how long a machine stays after its drain has failed.
	DrainRetry time.Duration
	// DrainPatience is how long a drain that keeps failing is tried again, while no pod leaves.
	DrainPatience time.Duration

	// WarmRetry is the time between two tries to start warm machines.
	WarmRetry time.Duration
	// WarmGrace is how long machines are kept warm while the oracle is away.
	WarmGrace time.Duration

	// NodeCheck and PodCheck are the times between two lists of the Nodes, and of the waiting pods.
	NodeCheck, PodCheck time.Duration
}

// waits fills in the defaults.
//
// Files that set only a short `leftover` rely on it to speed up everything, so it still shortens the
// other defaults in proportion. A long one lengthens only the waits before something abandoned goes.
func (t Timeouts) waits() Waits {
	or := func(given userfile.Duration, usual time.Duration) time.Duration {
		return cmp.Or(time.Duration(given), usual)
	}
	leftover := or(t.Leftover, time.Minute)
	pace := min(leftover.Minutes(), 1)
	paced := func(usual time.Duration) time.Duration {
		return time.Duration(float64(usual) * pace).Round(time.Millisecond)
	}
	return Waits{
		Join:          or(t.Join, 15*time.Minute),
		GiveUp:        or(t.GiveUp, leftover),
		Orphan:        or(t.Orphan, leftover),
		Disconnect:    or(t.Disconnect, 5*time.Minute),
		Removal:       or(t.Removal, 15*time.Minute),
		Leftover:      leftover,
		Debt:          or(t.Debt, paced(time.Minute)),
		DebtCheck:     or(t.DebtCheck, paced(6*time.Second)),
		CallOff:       or(t.CallOff, 6*time.Second),
		DrainRetry:    or(t.DrainRetry, paced(10*time.Minute)),
		DrainPatience: or(t.DrainPatience, paced(2*time.Minute)),
		WarmRetry:     or(t.WarmRetry, paced(time.Minute)),
		WarmGrace:     or(t.WarmGrace, paced(10*time.Minute)),
		// Kubernetes is never asked more than once a second.
		NodeCheck: max(or(t.NodeCheck, paced(10*time.Second)), time.Second),
		PodCheck:  max(or(t.PodCheck, paced(30*time.Second)), time.Second),
	}
}

// Waits returns the timeouts in force.
func (f *Fleet) Waits() Waits { return f.waits }
