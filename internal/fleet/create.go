package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/state"
	"go.opentelemetry.io/otel"
	"golang.org/x/sync/errgroup"

	"github.com/headroom-oracle/headroom/internal/omniconn"
)

const parallelWrites = 8

// Creator adds machines to a cluster. It reserves the room before it writes anything.
type Creator struct{ cluster *Cluster }

// Create makes a machine for as many of the names as fit, and returns the names that
// now exist. It may be repeated with the same names. An error says why there are not
// more, and may wrap a *client.Refusal.
func (cr Creator) Create(ctx context.Context, spec Spec, names ...string) ([]string, error) {
	ctx, span := otel.Tracer(scope).Start(ctx, "fleet.Create")
	defer span.End()
	known := cr.cluster.Machines.sets()
	existing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !known[name] })
	switch len(existing) {
	case 0:
		return cr.createNew(ctx, spec, names)
	case len(names):
		return existing, nil
	default:
		// The rest belong to the same grant, which may have ended.
		return existing, ErrSpent
	}
}

func (cr Creator) createNew(ctx context.Context, spec Spec, names []string) ([]string, error) {
	c := cr.cluster
	conn, err := c.writer()
	if err = cmp.Or(err, c.GrowthHalted()); err != nil {
		return nil, err
	}
	if spec, err = c.Blueprints.Resolve(spec); err != nil {
		return nil, err
	}
	orders, err := newOrders(c, spec, names)
	if err != nil {
		return nil, err
	}
	granted, err := reserve(ctx, c, spec, names)
	if err != nil {
		return nil, err
	}
	created, err := cr.writeAll(ctx, conn, granted, orders[:granted.count])
	c.fleet.counters.created.Add(ctx, int64(len(created)), ofGroup(c.name, spec.Group))
	if len(created) > 0 {
		c.log.InfoContext(ctx, "added machines", "group", spec.Group, "class", spec.Class, "machines", created, "reservation", granted.id)
	}
	if err != nil {
		granted.release(ctx, c.log)
		return created, err
	}
	if len(created) < len(names) {
		return created, fmt.Errorf("class %s had room for only %d of %d machines", spec.Class, len(created), len(names))
	}
	return created, nil
}

// writeAll returns the sets that it wrote. It carries on if the caller hangs up:
// the room is granted, and half a machine helps nobody.
func (cr Creator) writeAll(ctx context.Context, conn *omniconn.Conn, granted grant, orders []order) ([]string, error) {
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), granted.deadline)
	defer cancel()
	if err := cr.cluster.pin(ctx, conn, orders, granted.pins); err != nil {
		return nil, err
	}
	var writers errgroup.Group
	writers.SetLimit(parallelWrites)
	written := make([]string, len(orders))
	for i, o := range orders {
		writers.Go(func() error {
			if err := cr.write(ctx, conn, granted, o); err != nil {
				return err
			}
			written[i] = o.set.Metadata().ID()
			return nil
		})
	}
	err := writers.Wait()
	cr.cluster.notes.forgetSettled()
	return slices.DeleteFunc(written, func(name string) bool { return name == "" }), err
}

func (cr Creator) write(ctx context.Context, conn *omniconn.Conn, granted grant, o order) error {
	for _, layer := range o.layers {
		if err := createOnce(ctx, conn, layer); err != nil {
			return err
		}
	}
	if err := granted.confirm(ctx); err != nil {
		return err
	}
	if err := createOnce(ctx, conn, o.set); err != nil {
		return err
	}
	written := toSet(o.set)
	written.created = time.Now()
	cr.cluster.notes.change(written.id, func(n *note) { n.written = &written })
	return nil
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
