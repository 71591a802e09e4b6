package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/cli"
)

func newReservationsCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reservations",
		Short: "List reservations, newest first",
		Example: `  headroom reservations
  headroom reservations --state held --cluster batch`,
		Args: atMost(0),
	}
	state := cli.NewChoice("",
		string(restv1.StateHeld), string(restv1.StateFulfilled), string(restv1.StateReleased), string(restv1.StateExpired))
	state.AddTo(cmd, "state", "", "only those in this state")
	cluster := cmd.Flags().String("cluster", "", "only those of the cluster of this `name`")
	limit := cmd.Flags().Int("limit", 0, "at most this many")
	return asClient(cmd, getenv, func(ctx context.Context, c client, _ []string) error {
		return fetch(c, drawReservations, func() (*http.Response, error) {
			return c.api.ListReservations(ctx, &restv1.ListReservationsParams{
				State:   given(cmd, "state", restv1.ReservationState(state.String())),
				Cluster: given(cmd, "cluster", *cluster),
				Limit:   given(cmd, "limit", *limit),
			})
		})
	})
}

func drawReservation(p *page, r restv1.Reservation) {
	drawReservations(p, restv1.ReservationList{Reservations: []restv1.Reservation{r}})
}

func drawReservations(p *page, list restv1.ReservationList) {
	if len(list.Reservations) == 0 {
		p.linef("No reservations.")
		return
	}
	var rows [][]string
	for _, r := range list.Reservations {
		var expiresIn string
		if r.State == restv1.StateHeld {
			expiresIn = formatSpan(r.ExpiresAt.Sub(p.now))
		}
		rows = append(rows, []string{
			r.ID, string(r.State), r.Class, fmt.Sprint(r.Count), r.Cluster, r.Owner,
			p.age(&r.CreatedAt), expiresIn, strings.Join(r.Names, ","), strings.Join(r.Nodes, ","), r.Note,
		})
	}
	p.table([]string{"ID", "STATE", "CLASS", "COUNT", "CLUSTER", "OWNER", "AGE", "EXPIRES IN", "NAMES", "NODES", "NOTE"}, rows)
}
