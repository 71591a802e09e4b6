package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/headroom-oracle/headroom/api/headroomv1"
)

const (
	// grantTTL is short, because a grant is lost for this long if the adapter dies before it writes.
	grantTTL       = 30 * time.Second
	reserveTimeout = 5 * time.Second
)

// ErrSpent means that the names had a grant which has ended, so they must never be written.
var ErrSpent = errors.New("the grant for this name has ended")

// grant is room that the oracle holds for some names, and the conditions for writing on it.
type grant struct {
	oracle headroomv1.OracleClient
	id     string
	count  int
	// pins has the node of each machine, if it is up to us to have them built there.
	pins []string
	// deadline is when writing must stop.
	deadline time.Time
	// mustConfirm says that the oracle would not wait for the deadline if it lost its store.
	mustConfirm bool
}

// reserve asks for room for as many of the names as fit. Asking again for the same names finds the same grant.
func reserve(ctx context.Context, c *Cluster, spec Spec, names []string) (grant, error) {
	sent := time.Now()
	ctx, cancel := context.WithTimeout(ctx, reserveTimeout)
	defer cancel()
	reply, err := c.oracle.Reserve(ctx, &headroomv1.ReserveRequest{
		Class:          spec.Class,
		Cluster:        c.name,
		Names:          names,
		MinCount:       1,
		Ttl:            durationpb.New(grantTTL),
		IdempotencyKey: digest(names...),
		DryRun:         c.fleet.Observing(),
	})
	if err != nil {
		return grant{}, fmt.Errorf("the oracle granted nothing: %w", err)
	}
	reservation := reply.GetReservation()
	granted := grant{
		oracle:      c.oracle,
		id:          reservation.GetId(),
		count:       int(reservation.GetCount()),
		deadline:    sent.Add(writeDeadline),
		mustConfirm: reply.GetConfirmBeforeWrite(),
	}
	if reservation.GetMustPin() {
		granted.pins = reservation.GetNodes()
	}
	endsTooSoon := reply.GetRemaining().AsDuration() < writeDeadline
	switch state := reservation.GetState(); {
	case c.fleet.Observing():
		c.log.InfoContext(ctx, "would add machines", "group", spec.Group, "class", spec.Class, "wanted", len(names), "fit", granted.count)
		return grant{}, ErrObserving
	case state == headroomv1.ReservationState_RESERVATION_STATE_FULFILLED:
		return grant{}, errors.New("the oracle has seen these machines in Omni, and this adapter has not yet: try again")
	case state != headroomv1.ReservationState_RESERVATION_STATE_HELD || endsTooSoon:
		granted.release(ctx, c.log)
		return grant{}, ErrSpent
	}
	return granted, nil
}

// confirm is the last check before a set is created, since it is the set that takes the room.
func (g grant) confirm(ctx context.Context) error {
	// The context's deadline is on the monotonic clock, which stands still during a suspend.
	if time.Now().Round(0).After(g.deadline) {
		return fmt.Errorf("the time to write on the grant has passed: %w", context.DeadlineExceeded)
	}
	if !g.mustConfirm {
		return nil
	}
	reply, err := g.oracle.GetReservation(ctx, &headroomv1.GetReservationRequest{Id: g.id})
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

// release gives the room back early. If that fails, the grant expires by itself.
func (g grant) release(ctx context.Context, log *slog.Logger) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reserveTimeout)
	defer cancel()
	if _, err := g.oracle.Release(ctx, &headroomv1.ReleaseRequest{Id: g.id}); err != nil {
		log.WarnContext(ctx, "a grant could not be released, and will expire", "reservation", g.id, "error", err)
	}
}
