package replace

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/internal/demand"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/handover"
	"github.com/headroom-oracle/headroom/internal/oraclefeed"
)

// Autoscaler is what only an adapter knows and can do, for one round.
type Autoscaler struct {
	Plans handover.Autoscaler
	// Machines holds a Standing for each machine, by its name.
	Machines map[string]Standing
	// SwapsWithRoom says that the autoscaler itself swaps an underused node if the smaller one fits beside it.
	SwapsWithRoom bool
	// SwapsAcrossPools lets the smaller node be of another pool.
	SwapsAcrossPools bool

	// Offer is called only when it is needed, since there may be hundreds of kinds.
	// Where the kinds that are listed vary, it must include the planned one for as long as that can be made.
	Offer func(ctx context.Context, planned KindID) (Offer, error)
	// Start orders a machine whose Standing will have the ticket. It may be called again until that machine shows.
	Start func(ctx context.Context, kind Kind, ticket string) error
}

// Standing is how one machine stands with its autoscaler.
type Standing struct {
	Difference fleet.Difference
	Ticket     string
	// Opening says that the autoscaler does not count its Node as ready yet.
	Opening bool
	// Disrupted says that the autoscaler has begun to replace or remove it.
	Disrupted bool

	// The rest decide whether a replacement may begin. Each string is a reason against, or empty.

	Keeps string
	// AtFloor says why its pool cannot do with one machine less, even for a while.
	AtFloor string
	// NoRenewal and NoSwap apply only to the replacement of an outdated machine, or of an underused one.
	NoRenewal, NoSwap string
}

// Offer is what the autoscaler could add.
type Offer struct {
	Kinds  []Kind
	Limits demand.Limits
}

// Kind is a kind of machine that a pool could get.
type Kind struct {
	KindID
	Node *corev1.Node
	Room oraclefeed.Room
	// Recipe changes whenever a new machine would be made otherwise.
	Recipe string
	// Machines are the sets of those that the cluster has.
	Machines []string
}

// KindID is what a plan keeps of a Kind.
type KindID struct {
	Pool string `json:"pool"`
	// Name tells the kinds of one pool apart.
	Name  string `json:"name"`
	Class string `json:"class"`
	// Resized, if set, is the shape that is made from the class.
	Resized oraclefeed.Resized `json:"resized,omitzero"`
}

func (o Offer) find(id KindID) (Kind, bool) {
	return first(o.Kinds, func(k Kind) bool { return k.Pool == id.Pool && k.Name == id.Name })
}

func (o Offer) kindOf(m fleet.Machine) (Kind, bool) {
	return first(o.Kinds, func(k Kind) bool { return slices.Contains(k.Machines, m.Name) })
}

// situation is what one round knows.
type situation struct {
	Autoscaler
	machines []fleet.Machine
	report   oraclefeed.Report
	policy   policy
	// calm says that a plan may begin.
	calm bool
}

func (s situation) machine(name string) (fleet.Machine, bool) {
	return first(s.machines, func(m fleet.Machine) bool { return m.Name == name })
}

func (s situation) isLeaving(m fleet.Machine) bool { return m.Removing || s.Plans.Removes[m.Name] }

// staying finds a machine unless it is leaving or gone.
func (s situation) staying(name string) (fleet.Machine, bool) {
	m, exists := s.machine(name)
	return m, exists && !s.isLeaving(m)
}

func (s situation) isOwed(m fleet.Machine) bool {
	_, owed := s.report.Debt(m.Name)
	return owed
}

func (s situation) owesAny() bool { return slices.ContainsFunc(s.machines, s.isOwed) }

func first[T any](all []T, matches func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(all, matches); i >= 0 {
		return all[i], true
	}
	return found, false
}
