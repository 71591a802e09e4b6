package model

import (
	"fmt"
	"time"
)

// OmniView is everything that the watches of Omni have delivered so far. Each
// kind may lag on its own, but none may go back in time from one view to the
// next: a source stops its old watches before it starts new ones. The ledger
// keeps the slices, so a source must not change them afterwards.
type OmniView struct {
	// Bootstrapped is when the running watches were asked for: every write that
	// landed before it is in the view.
	Bootstrapped time.Time
	// AfterGap says that these watches follow a start or a failure, not a
	// planned restart. It is the same in every view of one bootstrap.
	AfterGap bool
	// AsOf is when Omni was last known to be answering.
	AsOf time.Time

	Classes     []Class
	Sets        []Set
	RequestSets []RequestSet
	Requests    []MachineRequest
	// ReadyMade holds the machines that some ready-made class matches.
	ReadyMade []ReadyMadeMachine
	// Providers maps each provider that Omni knows to whether it is online.
	Providers map[string]bool
	// Clusters maps each cluster to the Talos version that it runs.
	Clusters map[string]TalosVersion
	// Autoscaled lists the clusters whose annotation asks for an adapter. It has no part in any answer, or in a snapshot.
	Autoscaled []string
}

// OfflineProvider says what it means that Omni reports a provider offline, and what to do.
func OfflineProvider(id string) string {
	return fmt.Sprintf("Omni reports provider %q offline: start it, or check its log; "+
		"if it runs, its clock is over 30 seconds behind Omni's: set both clocks by NTP", id)
}

// Set is a MachineSet.
type Set struct {
	ID      string
	Cluster string
	// Class is empty for a set whose machines are picked by hand.
	Class string
	Count int
	// Unlimited marks a set that takes every machine its class matches.
	Unlimited bool
	// Nodes counts its MachineSetNodes.
	Nodes int
	// Removable says that an adapter made it, and knows no reason to keep it.
	Removable bool
	// Stays, Outdated and Handover are what its adapter has noted, as in a Machine.
	Stays    string
	Outdated string
	Handover Handover
	// ByAdapter says that an adapter made it.
	ByAdapter    bool
	ControlPlane bool
	TearingDown  bool
	Created      time.Time
}

// RequestSet is a MachineRequestSet. One that Omni derives has its Set's ID.
type RequestSet struct {
	ID         string
	ProviderID string
	Count      int
	// Shape is zero where the provider data cannot be read.
	Shape       Shape
	TearingDown bool
	Created     time.Time
}

// MachineRequest is Omni's order for one VM, joined with its status.
type MachineRequest struct {
	ID string
	// Set is the ID of its RequestSet, if it has one.
	Set        string
	ProviderID string
	// Shape comes from the request's own provider data. It is zero where that
	// cannot be read, and Error then says why.
	Shape Shape
	// UUID is the VM's, in lower case, once the provider has reported it.
	UUID   string
	Failed bool
	// Error is the provider's last error.
	Error       string
	TearingDown bool
	Created     time.Time
}

// ReadyMadeMachine is an existing machine that classes can pick by its labels.
type ReadyMadeMachine struct {
	ID string
	// Classes are the ready-made classes that match it.
	Classes []string
	// Available says that Omni would give it to a set now: it is labelled
	// available and ready, and has no MachineSetNode.
	Available bool
	// Set is the ID of the set that has it, if one does.
	Set string
	// Shape is its hardware, with one disk: the one that Talos would install to.
	Shape Shape
	Talos TalosVersion
	// Uninstalled says that it runs from an ISO or the network.
	Uninstalled bool
}

// TalosVersion is a minor release of Talos. Zero means unknown.
type TalosVersion struct{ Major, Minor uint64 }

// Known says whether there is a version.
func (v TalosVersion) Known() bool { return v != TalosVersion{} }
