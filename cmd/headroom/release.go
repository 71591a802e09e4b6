package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/api/restv1"
)

func newReleaseCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "release ID...",
		Short: "Give reserved room back",
		Long: `Release reservations. One that has already ended is shown as it is.

If the oracle refuses an ID the rest are still released, and the first refusal
sets the exit code.`,
		Example: `  id=$(headroom reserve worker -o json | jq -r .id)
  headroom release "$id"`,
		Args: atLeastOne(missingID),
	}
	return asClient(cmd, getenv, func(ctx context.Context, c client, ids []string) error {
		released := restv1.ReservationList{Reservations: []restv1.Reservation{}}
		var failures []error
		for _, id := range ids {
			ended, err := ask[restv1.Reservation](func() (*http.Response, error) { return c.api.Release(ctx, id) })
			if err == nil {
				released.Reservations = append(released.Reservations, ended)
				continue
			}
			failures = append(failures, fmt.Errorf("release %s: %w", id, err))
			if _, refused := errors.AsType[*refusal](err); !refused {
				break // The rest would wait for the same silent server.
			}
		}
		if c.json || len(released.Reservations) > 0 {
			failures = append(failures, show(c.printer, released, drawReservations))
		}
		return errors.Join(failures...)
	})
}
