package fleet

import "time"

// Machine is a MachineSet that this adapter made.
type Machine struct {
	// Name is the set's ID.
	Name        string
	Group       string
	Class       string
	Created     time.Time
	Annotations map[string]string
	// NodeName is empty until the machine has its configuration.
	NodeName string
	// Joined says that it has had a Node at some time. A replacement that Omni orders must join anew.
	Joined bool
	// Removing says that its set is being torn down.
	Removing bool
	// Failure is the provider's error or Talos's refusal of its config, until the machine has joined.
	Failure string
	// Overdue says that it has not joined within Waits.Join.
	Overdue bool
	// Pinned, if set, says why it must not be removed.
	Pinned string

	// request is the set's oldest running MachineRequest. Ready-made machines have none.
	request header
	// ready and configError are what Omni says of it now.
	ready       bool
	configError string
	// unlabelled says that its set lacks a label of ours.
	unlabelled bool
	// stuck says that it has been reported as needing a person.
	stuck bool
}

// State is one word for where a machine is in its life.
type State string

// The states, as the metrics name them.
const (
	Starting State = "starting"
	Joined   State = "joined"
	Removing State = "removing"
	Stuck    State = "stuck"
)

// State sums the machine up.
func (m Machine) State() State {
	switch {
	case m.stuck:
		return Stuck
	case m.Removing:
		return Removing
	case m.Joined:
		return Joined
	case m.Failure != "" || m.Overdue:
		return Stuck
	default:
		return Starting
	}
}

// isOfRequest says whether a note about the set was made for this machine, and not for one that Omni has replaced.
// Where either request is not known, it is taken to be.
func (m Machine) isOfRequest(id string) bool {
	return id == "" || m.request.id == "" || id == m.request.id
}
