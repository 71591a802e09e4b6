package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/cli"
)

func newReserveCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reserve CLASS",
		Short: "Reserve room for machines",
		Long: `Reserve room for machines of a class: all of them or none, unless --min-count is given.

A plain hold lasts until it is released or expires. With --name the room is for the
one-machine MachineSets of those IDs, and passes to each when it appears in Omni.`,
		Example: `  headroom reserve worker --count 2 --ttl 1h --note "load test"
  headroom reserve worker --count 8 --min-count 1
  headroom reserve worker --cluster batch --name batch-w7 --name batch-w8
  headroom reserve worker --count 2 --dry-run && echo "two fit"`,
		Args: cobra.MatchAll(atLeastOne(missingClass), atMost(1)),
	}
	var request restv1.ReservationRequest
	flags := cmd.Flags()
	count := flags.Int("count", 0, "how many machines (default 1, or one for each --name)")
	minCount := flags.Int("min-count", 0, "take fewer if need be, but at least this many")
	flags.StringVar(&request.TTL, "ttl", "", "`duration` after which the reservation expires (default 5m)")
	flags.StringVar(&request.Cluster, "cluster", "", "`name` of the cluster that the room is for")
	flags.StringSliceVar(&request.Names, "name", nil, "`ID` of a MachineSet that you will create; repeat it for each")
	flags.StringVar(&request.Note, "note", "", "`text` that tells others what the room is for")
	key := flags.String("idempotency-key", "", "a retry with this `key` returns the same reservation (default random)")
	dryRun := flags.Bool("dry-run", false, "say what would be granted, and reserve nothing")

	return asClient(cmd, getenv, func(ctx context.Context, c client, args []string) error {
		request.Class = args[0]
		request.Count = given(cmd, "count", *count)
		request.MinCount = given(cmd, "min-count", *minCount)
		if request.Count == nil && len(request.Names) == 0 {
			request.Count = new(1)
		}
		params := restv1.ReserveParams{IdempotencyKey: given(cmd, "idempotency-key", *key)}
		if params.IdempotencyKey != nil && (strings.TrimSpace(*key) == "" || !isHeaderText(*key)) {
			return cli.Usagef("--idempotency-key must be one line of ASCII, such as a job's ID")
		}
		if *dryRun {
			params.DryRun = dryRun
		} else if params.IdempotencyKey == nil {
			params.IdempotencyKey = new(rand.Text())
		}
		return c.reserve(ctx, params, request)
	})
}

func (c client) reserve(ctx context.Context, params restv1.ReserveParams, request restv1.ReservationRequest) error {
	granted, err := ask[restv1.Reservation](func() (*http.Response, error) { return c.api.Reserve(ctx, &params, request) })
	dryRun := params.DryRun != nil
	switch {
	case errors.Is(err, errNoAnswer) && !dryRun:
		return fmt.Errorf("%w\nThe room may have been reserved. To find out, repeat the command with --idempotency-key %q",
			err, *params.IdempotencyKey)
	case err != nil:
		return c.showRefusal(err)
	case dryRun:
		return show(c.printer, granted, drawDryRun)
	}
	return show(c.printer, granted, drawReservation)
}

func drawDryRun(p *page, r restv1.Reservation) {
	p.linef("%d of class %s would be granted. Nothing was reserved.", r.Count, r.Class)
}
