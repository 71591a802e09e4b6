package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"go.opentelemetry.io/otel"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/omniconn"
)

const (
	// grantTTL is short, because a grant is lost for this long if the adapter dies before it writes.
	grantTTL       = 30 * time.Second
	reserveTimeout = 5 * time.Second
	parallelWrites = 8
)

// ErrSpent means that the names had a grant which has ended, so they must never be written.
var ErrSpent = errors.New("the grant for this name has ended")

// Create makes a machine for as many of the names as fit, and returns the names that
// now exist. It may be repeated with the same names. An error says why there are not
// more, and may wrap a *client.Refusal.
func (c *Cluster) Create(ctx context.Context, spec Spec, names ...string) (existing []string, err error) {
	ctx, span := otel.Tracer(scope).Start(ctx, "fleet.Create")
	defer span.End()
	known := c.fromSets()
	existing = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return known[name] == nil })
	if len(existing) > 0 {
		// The rest belong to the same grant, which may have ended.
		if len(existing) < len(names) {
			err = ErrSpent
		}
		return existing, err
	}
	conn, err := c.writer()
	if err != nil {
		return nil, err
	}
	if spec, err = c.Resolve(spec); err != nil {
		return nil, err
	}
	plans, err := c.plan(spec, names)
	if err != nil {
		return nil, err
	}
	grant, err := c.reserve(ctx, spec, names)
	if err != nil {
		return nil, err
	}
	existing, err = c.write(ctx, conn, grant, plans[:grant.GetCount()])
	c.count(ctx, c.fleet.counters.created, spec.Group, len(existing))
	if len(existing) > 0 {
		c.log.InfoContext(ctx, "added machines", "group", spec.Group, "class", spec.Class, "machines", existing, "reservation", grant.GetId())
	}
	if err != nil {
		c.release(ctx, grant.Reservation)
		return existing, err
	}
	if len(existing) < len(names) {
		return existing, fmt.Errorf("class %s had room for only %d of %d machines", spec.Class, len(existing), len(names))
	}
	return existing, nil
}

// permit is a live grant, and the conditions for writing on it.
type permit struct {
	*headroomv1.Reservation
	// deadline is when writing must stop.
	deadline time.Time
	// mustConfirm says that the oracle would not wait for the deadline if it lost its store.
	mustConfirm bool
}

func (c *Cluster) reserve(ctx context.Context, spec Spec, names []string) (permit, error) {
	sent := time.Now()
	ctx, cancel := context.WithTimeout(ctx, reserveTimeout)
	defer cancel()
	reply, err := c.oracle.Reserve(ctx, &headroomv1.ReserveRequest{
		Class: spec.Class, Cluster: c.name, Names: names, MinCount: 1, Ttl: durationpb.New(grantTTL),
		IdempotencyKey: digest(names...), DryRun: c.fleet.opts.Observe,
	})
	grant, remaining := reply.GetReservation(), reply.GetRemaining().AsDuration()
	switch {
	case err != nil:
		return permit{}, fmt.Errorf("the oracle granted nothing: %w", err)
	case c.fleet.opts.Observe:
		c.log.InfoContext(ctx, "would add machines", "group", spec.Group, "class", spec.Class, "wanted", len(names), "fit", grant.GetCount())
		return permit{}, ErrObserving
	case grant.GetState() == headroomv1.ReservationState_RESERVATION_STATE_FULFILLED:
		return permit{}, errors.New("the oracle has seen these machines in Omni, and this adapter has not yet: try again")
	case grant.GetState() != headroomv1.ReservationState_RESERVATION_STATE_HELD || remaining < writeDeadline:
		c.release(ctx, grant)
		return permit{}, ErrSpent
	}
	return permit{Reservation: grant, deadline: sent.Add(writeDeadline), mustConfirm: reply.GetConfirmBeforeWrite()}, nil
}

// confirm is the last check before a set is created, since it is the set that takes the room.
func (c *Cluster) confirm(ctx context.Context, grant permit) error {
	// The context's deadline is on the monotonic clock, which stands still during a suspend.
	if time.Now().Round(0).After(grant.deadline) {
		return fmt.Errorf("the time to write on the grant has passed: %w", context.DeadlineExceeded)
	}
	if !grant.mustConfirm {
		return nil
	}
	reply, err := c.oracle.GetReservation(ctx, &headroomv1.GetReservationRequest{Id: grant.GetId()})
	if err != nil {
		return fmt.Errorf("the oracle did not confirm the grant: %w", err)
	}
	switch reply.GetReservation().GetState() {
	case headroomv1.ReservationState_RESERVATION_STATE_HELD, headroomv1.ReservationState_RESERVATION_STATE_FULFILLED:
		return nil
	default:
		return ErrSpent
	}
}

// release is a courtesy: a grant that it misses expires.
func (c *Cluster) release(ctx context.Context, grant *headroomv1.Reservation) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reserveTimeout)
	defer cancel()
	if _, err := c.oracle.Release(ctx, &headroomv1.ReleaseRequest{Id: grant.GetId()}); err != nil {
		c.log.WarnContext(ctx, "a grant could not be released, and will expire", "reservation", grant.GetId(), "error", err)
	}
}

// plan is one machine's resources. The layers must exist before the set, or it boots without them.
type plan struct {
	layers []resource.Resource
	set    *omni.MachineSet
}

func (c *Cluster) plan(spec Spec, names []string) ([]plan, error) {
	nodePlan, err := c.planNode(spec)
	if err != nil {
		return nil, err
	}
	// The patches may ask for more CPUs, memory or disks than the class has. A ready-made machine's size is not known yet.
	if room := c.Room(spec.Class); !room.ReadyMade {
		if _, err := nodePlan.Template(c.hardware(spec.Class, room.Size)); err != nil {
			return nil, err
		}
	}
	extensions, hasExtensions := c.baseExtensions(spec)
	plans := make([]plan, len(names))
	for i, name := range names {
		own, err := nodePlan.OwnPatch(c.ProviderID(name))
		if err != nil {
			return nil, err
		}
		// Patches apply in the order of their IDs: the copies keep theirs, and ours comes last.
		patches := map[string]string{"900-" + name: own}
		for _, p := range nodePlan.Copies {
			patches["400-"+name+"-"+p.ID] = p.Data
		}
		p := plan{set: c.newSet(spec, name)}
		for id, data := range patches {
			r := omni.NewConfigPatch(id)
			if err := r.TypedSpec().Value.SetUncompressedData([]byte(data)); err != nil {
				return nil, err
			}
			p.layers = append(p.layers, r)
		}
		if hasExtensions {
			r := omni.NewExtensionsConfiguration("schematic-" + name)
			r.TypedSpec().Value.Extensions = extensions
			p.layers = append(p.layers, r)
		}
		for _, r := range p.layers {
			c.claim(r, spec.Group)
			r.Metadata().Labels().Set(omni.LabelMachineSet, name)
		}
		plans[i] = p
	}
	return plans, nil
}

func (c *Cluster) newSet(spec Spec, name string) *omni.MachineSet {
	r := omni.NewMachineSet(name)
	c.claim(r, spec.Group)
	r.Metadata().Labels().Set(omni.LabelWorkerRole, "")
	for key, value := range spec.Annotations {
		r.Metadata().Annotations().Set(key, value)
	}
	r.TypedSpec().Value.UpdateStrategy = specs.MachineSetSpec_Rolling
	r.TypedSpec().Value.MachineAllocation = &specs.MachineSetSpec_MachineAllocation{Name: spec.Class, MachineCount: 1}
	return r
}

// write carries on if the caller hangs up: the room is granted, and half a machine helps nobody.
func (c *Cluster) write(ctx context.Context, conn *omniconn.Conn, grant permit, plans []plan) ([]string, error) {
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), grant.deadline)
	defer cancel()
	var writers errgroup.Group
	writers.SetLimit(parallelWrites)
	written := make([]string, len(plans))
	for i, p := range plans {
		writers.Go(func() error {
			for _, r := range p.layers {
				if err := createOnce(ctx, conn, r); err != nil {
					return err
				}
			}
			if err := c.confirm(ctx, grant); err != nil {
				return err
			}
			if err := createOnce(ctx, conn, p.set); err != nil {
				return err
			}
			s := set{header: headerOf(p.set), class: omni.GetMachineAllocation(p.set).GetName(), count: 1}
			s.created, written[i] = time.Now(), s.id
			c.mu.Lock()
			defer c.mu.Unlock()
			c.written[s.id] = s
			return nil
		})
	}
	err := writers.Wait()
	c.catchUp()
	return slices.DeleteFunc(written, func(name string) bool { return name == "" }), err
}

// createOnce counts a resource that exists as created. COSI also calls a refusal a conflict.
func createOnce(ctx context.Context, conn *omniconn.Conn, r resource.Resource) error {
	err := conn.State().Create(ctx, r)
	exists := state.IsConflictError(err) && !state.IsOwnerConflictError(err) && !state.IsPhaseConflictError(err)
	if err == nil || exists {
		return nil
	}
	return fmt.Errorf("write to Omni: %w", conn.Explain(err))
}
