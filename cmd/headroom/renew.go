package main

import (
	"context"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/api/restv1"
)

func newRenewCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "renew ID",
		Short:   "Keep a hold for longer",
		Long:    "Give a live hold a new expiry, counted from now.",
		Example: `  headroom renew "$id" --ttl 2h`,
		Args:    cobra.MatchAll(atLeastOne(missingID), atMost(1)),
	}
	var request restv1.RenewRequest
	cmd.Flags().StringVar(&request.TTL, "ttl", "", "`duration` from now after which the hold expires (default 5m)")
	return asClient(cmd, getenv, func(ctx context.Context, c client, args []string) error {
		return fetch(c, drawReservation, func() (*http.Response, error) { return c.api.Renew(ctx, args[0], request) })
	})
}
