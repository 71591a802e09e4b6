package adapter

import (
	"cmp"
	"time"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/handover"
	"github.com/headroom-oracle/headroom/internal/kubeaccess"
	"github.com/headroom-oracle/headroom/internal/replace"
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
	Handover      userfile.Duration `yaml:"handover"`
	BudgetWait    userfile.Duration `yaml:"budgetWait"`
	CallOff       userfile.Duration `yaml:"callOff"`
	DrainRetry    userfile.Duration `yaml:"drainRetry"`
	DrainPatience userfile.Duration `yaml:"drainPatience"`
	WarmRetry     userfile.Duration `yaml:"warmRetry"`
	WarmGrace     userfile.Duration `yaml:"warmGrace"`
	NodeCheck     userfile.Duration `yaml:"nodeCheck"`
	PodCheck      userfile.Duration `yaml:"podCheck"`
	DemandCheck   userfile.Duration `yaml:"demandCheck"`
	Underused     userfile.Duration `yaml:"underused"`
	Kubeconfig    userfile.Duration `yaml:"kubeconfig"`
}

// Waits are the timeouts in force.
type Waits struct {
	Fleet    fleet.Waits
	Handover handover.Waits
	Replace  replace.Waits

	// WarmRetry is the time between two tries to start warm machines.
	WarmRetry time.Duration
	// WarmGrace is how long machines are kept warm while the oracle is away.
	WarmGrace time.Duration
	// PodCheck is the time between two looks at the waiting pods.
	PodCheck time.Duration
	// DemandCheck is the time between two counts of the machines that they need.
	DemandCheck time.Duration
}

// KubeconfigLifetime is how long a token lasts that Omni gives for a cluster's Kubernetes.
func (t Timeouts) KubeconfigLifetime() time.Duration {
	return cmp.Or(time.Duration(t.Kubeconfig), kubeaccess.DefaultLifetime)
}

// LeftoverWait is how long something in Omni must look abandoned before it is swept up.
func (t Timeouts) LeftoverWait() time.Duration { return t.waits().Fleet.Leftover }

// waits fills in the defaults.
//
// Files that set only a short `leftover` rely on it to speed up everything, so it still shortens the
// other defaults in proportion. A long one lengthens only the waits before something abandoned goes.
// It leaves `handover` alone: machines boot no faster for it, and a shorter one would make their room come late.
func (t Timeouts) waits() Waits {
	or := func(given userfile.Duration, usual time.Duration) time.Duration {
		return cmp.Or(time.Duration(given), usual)
	}
	leftover := or(t.Leftover, time.Minute)
	pace := min(leftover.Minutes(), 1)
	paced := func(usual time.Duration) time.Duration {
		return time.Duration(float64(usual) * pace).Round(time.Millisecond)
	}
	// An adapter that may not watch asks Kubernetes at each look.
	const shortestCheck = time.Second
	// A storage operator takes a few seconds to answer a cordon, whatever the adapter's pace.
	const shortestBudgetWait = 5 * time.Second
	w := Waits{
		Fleet: fleet.Waits{
			Join:       or(t.Join, 15*time.Minute),
			GiveUp:     or(t.GiveUp, leftover),
			Orphan:     or(t.Orphan, leftover),
			Disconnect: or(t.Disconnect, 5*time.Minute),
			Removal:    or(t.Removal, 15*time.Minute),
			Leftover:   leftover,
			NodeCheck:  max(or(t.NodeCheck, paced(10*time.Second)), shortestCheck),
		},
		Handover: handover.Waits{
			Debt:          or(t.Debt, paced(time.Minute)),
			DebtCheck:     or(t.DebtCheck, paced(6*time.Second)),
			Handover:      or(t.Handover, 10*time.Minute),
			BudgetWait:    or(t.BudgetWait, max(paced(time.Minute), shortestBudgetWait)),
			CallOff:       or(t.CallOff, 6*time.Second),
			DrainRetry:    or(t.DrainRetry, paced(10*time.Minute)),
			DrainPatience: or(t.DrainPatience, paced(2*time.Minute)),
		},
		WarmRetry: or(t.WarmRetry, paced(time.Minute)),
		WarmGrace: or(t.WarmGrace, paced(10*time.Minute)),
		PodCheck:  max(or(t.PodCheck, paced(30*time.Second)), shortestCheck),

		// A report must be renewed well before it lapses.
		DemandCheck: min(max(or(t.DemandCheck, paced(5*time.Second)), shortestCheck), demandRefresh),
	}
	w.Replace = replace.Waits{
		Settle: w.Handover.Debt, Look: w.PodCheck, Underused: or(t.Underused, paced(10*time.Minute)),
		Retry: w.Handover.DrainRetry, Patience: w.Handover.DrainPatience, Join: w.Fleet.Join, Removal: w.Fleet.Removal,
	}
	return w
}
